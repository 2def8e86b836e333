import pytest

from edgewatch.cli.setup.sizing import Cost, Plan, plan

CPU, GPU = Cost(0.03), Cost(0.002, 0.004)


@pytest.mark.parametrize(
    ("cameras", "wanting", "cores", "embedding", "detector", "expected"),
    [
        (1, 0, 1, CPU, {}, Plan(2)),
        (25, 0, 1, CPU, {}, Plan(3)),
        (12, 12, 1, Cost(0.25), {}, Plan(10)),
        (500, 0, 0.5, CPU, {}, Plan(60, overloaded=True)),
        (2, 2, 4, CPU, {800: Cost(2)}, Plan(2, 2, 800)),
        (2, 2, 1, CPU, {800: Cost(3), 480: Cost(1)}, Plan(3, 2, 480)),
        (8, 8, 1, CPU, {800: Cost(3), 480: Cost(1)}, Plan(5, 4, 480)),
        (4, 4, 1, CPU, {800: Cost(20), 480: Cost(8)}, Plan(2)),
        (30, 30, 8, GPU, {800: Cost(0.01, 0.06)}, Plan(3, 30, 800)),
    ],
)
def test_only_what_fits_is_turned_on_and_the_detector_is_timed_only_if_it_might(
    cameras, wanting, cores, embedding, detector, expected
):
    assert plan(cameras, wanting, cores, embedding, detector.__getitem__) == expected
