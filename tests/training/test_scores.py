import pytest

from edgewatch.review.matching import match
from edgewatch.training.scores import mark, score
from tests.support.examples import bay, boxes, cars, example


@pytest.mark.parametrize(
    ("truth", "found", "ap", "precision", "recall", "count_error", "mistakes"),
    [
        ([], [], None, None, None, 0, 0),
        ([], cars(1), None, 0, None, 1, 1),
        (cars(2), [], 0, None, 0, 2, 2),
        (cars(2), cars(2), 1, 1, 1, 0, 0),
        (cars(2), cars(2, 0.4), 1, None, 0, 2, 2),
        (cars(1), [("car", 0, 0.9), ("car", 0, 0.8)], 1, 0.5, 1, 1, 1),
        (cars(2), [("car", 0, 0.9), ("car", 5, 0.8), ("car", 1, 0.7)], 5 / 6, 2 / 3, 1, 1, 1),
        ([*cars(1), ("van", 1)], cars(2), 0.5, 0.5, 0.5, 2, 2),
    ],
)
def test_scores(truth, found, ap, precision, recall, count_error, mistakes):
    scores = score([mark(example(*truth, classes=("car", "van")), boxes(*found), 0.5)])
    assert list(scores.model_dump().values()) == pytest.approx([ap, precision, recall, count_error, mistakes])


def test_only_checked_classes_and_areas_count():
    frame = example(("car", 0), ("car", 1), ("car", 9), areas=((0, 0, 0.5, 1),), left_out=(bay(1), bay(2)))
    found = boxes(("car", 0), ("car", 2), ("car", 3), ("car", 8), ("person", 4))
    marked = mark(frame, found, 0.5)
    assert (marked.truth, marked.right.tolist()) == (["car"], [True, False])


def test_the_most_confident_box_claims_first():
    assert match(boxes(("car", 0, 0.6), ("car", 0, 0.9), ("van", 1)), boxes(*cars(2))).tolist() == [-1, 0, -1]
