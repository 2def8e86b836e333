from types import SimpleNamespace

import pytest

from edgewatch.core.types import Detections
from edgewatch.inference.joined import JoinedDetector

HERE, THERE = (0.1, 0.1, 0.3, 0.5), (0.6, 0.1, 0.8, 0.5)


def answering(classes, threshold, boxes, also_stock=()):
    found = Detections.from_rows([{"label": name, "xyxy": box, "confidence": score} for name, box, score in boxes])
    card = SimpleNamespace(teaching=SimpleNamespace(also_stock=also_stock))
    return SimpleNamespace(
        name="v1", classes=classes, confidence_threshold=threshold, card=card, detect=lambda *_: found
    )


@pytest.mark.parametrize(
    ("own", "stock", "expected"),
    [
        ([], [], []),
        ([], [("car", HERE, 1), ("dog", THERE, 1)], []),
        ([("plough", HERE, 0.9)], [("truck", HERE, 1), ("truck", THERE, 0.7)], [("plough", 0.9), ("truck", 0.5)]),
        ([("plough", HERE, 0.3)], [("truck", HERE, 1)], [("truck", 1), ("plough", 0.3)]),
        ([("van", HERE, 0.6)], [("van", HERE, 1)], [("van", 0.6)]),
        ([("van", HERE, 0.3)], [("van", HERE, 1)], [("van", 1)]),
        ([("car", HERE, 0.9)], [("person", HERE, 0.85)], [("car", 0.9), ("person", 0.75)]),
        ([("car", HERE, 0.9)], [("bicycle", HERE, 0.85)], [("car", 0.9), ("bicycle", 0.75)]),
    ],
)
def test_own_boxes_hide_stock_ones_but_never_a_person_or_a_guarded_class(own, stock, expected):
    joined = JoinedDetector(
        answering(("car", "plough", "van"), 0.5, own, also_stock=("van",)),
        lambda: answering(("car", "truck", "van", "person", "bicycle", "dog"), 0.7, stock),
        wanted=["car", "truck", "person", "bicycle"],
        guarded=["bicycle"],
    )
    found = joined.detect(None)
    assert found.labels == [label for label, _ in expected]
    assert found.confidence.tolist() == pytest.approx([confidence for _, confidence in expected])


def test_the_stock_detector_is_not_loaded_when_no_wanted_class_needs_it():
    joined = JoinedDetector(answering(("car",), 0.5, [("car", HERE, 0.9)]), pytest.fail, wanted=["car"])
    assert joined.detect(None).labels == ["car"]


def test_nor_is_it_run_for_a_class_that_it_lacks_too():
    stock = SimpleNamespace(classes=("car",), detect=pytest.fail)
    assert not len(JoinedDetector(answering(("car",), 0.5, []), lambda: stock, wanted=["car", "plough"]).detect(None))
