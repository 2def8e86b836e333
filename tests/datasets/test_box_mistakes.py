import pytest

from edgewatch.core.types import Detections
from edgewatch.datasets.box_mistakes import find_box_mistakes

LEFT, BESIDE, RIGHT, LOOSE = (0.1, 0.1, 0.3, 0.3), (0.2, 0.1, 0.4, 0.3), (0.6, 0.6, 0.8, 0.8), (0.1, 0.1, 0.3, 0.55)


def boxes(*xyxy, label="car", confidence=1.0):
    return Detections.from_labels(xyxy, [label] * len(xyxy), confidence)


def test_no_images():
    assert find_box_mistakes([], []) == []


@pytest.mark.parametrize(
    ("labels", "predictions", "expected"),
    [
        (boxes(), boxes(), {}),
        (boxes(LEFT, RIGHT), boxes(RIGHT, LEFT, confidence=0.9), {}),
        (boxes(LEFT), boxes(LEFT, LEFT, confidence=0.9), {}),
        (boxes(LEFT), boxes(LEFT, RIGHT, confidence=[0.9, 0.2]), {}),
        (boxes(LEFT), boxes(LEFT, RIGHT, confidence=0.9), {"missed": 1}),
        (boxes(LEFT), boxes(LEFT, BESIDE, confidence=0.9), {"missed": 1}),
        (boxes(RIGHT, LEFT), boxes(LEFT, confidence=0.9), {"spurious": 0}),
        (boxes(LOOSE), boxes(LEFT, confidence=0.9), {"badly_placed": 0}),
        (boxes(LEFT), boxes(LEFT, label="van", confidence=0.9), {"wrong_class": 0}),
    ],
)
def test_each_mistake_is_named_and_points_at_its_box(labels, predictions, expected):
    [found] = find_box_mistakes([labels], [predictions])
    by_kind = {kind: scores for kind, scores in vars(found).items() if kind != "paired"}
    assert {kind: scores.argmax() for kind, scores in by_kind.items() if (scores >= 0.5).any()} == expected
    assert (found.mistakenness >= 0.5) == bool(expected)


def test_a_class_that_the_detector_never_finds_is_not_called_spurious():
    labels = [boxes(LEFT, label="cone")] * 30 + [boxes(LEFT)] * 30
    found = find_box_mistakes(labels, [boxes()] * 31 + [boxes(LEFT, confidence=0.9)] * 29)
    assert found[0].mistakenness < 0.1 < 0.5 < found[30].mistakenness
