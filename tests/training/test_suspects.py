import pytest

from edgewatch.training.suspects import Predictions, find_suspects, without
from tests.support.examples import bay, boxes, cars, example

SURE = cars(10, 0.95)


def opinions(truth, held_out=SURE, live=SURE, **more):
    return Predictions(example(*truth, classes=("car", "van"), **more), boxes(*held_out), boxes(*live))


def suspects_among(*frames):
    return find_suspects([*(opinions(cars(10)) for _ in range(5)), *frames])


@pytest.mark.parametrize(
    ("frames", "messages"),
    [
        ([], []),
        ([opinions(cars(11))], ["This car may be a box around nothing."]),
        ([opinions(cars(9))], ["An unlabelled car may be here."]),
        ([opinions(cars(11), trusted=True)], []),
        ([opinions(cars(11), live=cars(11))], []),
        ([opinions(cars(9), live=cars(9))], []),
        ([opinions([], areas=(bay(0),))], []),
        ([opinions(cars(9)), opinions(cars(9))], []),
        ([opinions(cars(20))], []),
    ],
    ids=["none", "spurious", "missed", "rechecked", "live agrees", "live is silent", "nothing", "repeated", "drift"],
)
def test_a_slip_is_suspect_and_a_correction_is_not(frames, messages):
    assert [suspect.message for suspect in suspects_among(*frames)] == messages


def test_no_frames_have_no_suspects():
    assert find_suspects([]) == []


def test_a_suspect_becomes_unknown_and_the_rest_of_its_frame_stays():
    frame = opinions(cars(11))
    cleaned = without(frame.example, suspects_among(frame))
    assert len(cleaned.truth) == 10
    assert cleaned.can_judge(boxes(("car", 10), ("car", 11))).tolist() == [False, True]
