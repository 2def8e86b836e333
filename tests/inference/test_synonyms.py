from types import SimpleNamespace

import numpy as np
import pytest

from edgewatch.core.types import Detections
from edgewatch.inference.coco import COCO_CLASSES
from edgewatch.inference.joined import narrowed
from edgewatch.inference.synonyms import classes_meant, with_synonyms

BOXES = np.float32([[0, 0, 0.1, 0.1], [0.2, 0.2, 0.5, 0.5]])
FOUND = Detections(BOXES, np.float32([[0.95, 0, 0], [0, 0.6, 0.3]]), ("person", "car", "truck"), ("a", "b"))
STOCK = SimpleNamespace(
    name="stock", confidence_threshold=0.7, classes=FOUND.classes, detect=lambda picture, shared: FOUND
)


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("", ""),
        ("People", "person"),
        (" a  Person. ", "person"),
        ("lorries", "truck"),
        ("buses", "bus"),
        ("traffic_lights", "traffic light"),
        ("cell\N{NO-BREAK SPACE}phones", "cell phone"),
        ("vehicles", "car,truck,bus,motorcycle"),
        ("red car", ""),
        ("van", ""),
        ("cares", ""),
        ("forklift", ""),
    ],
)
def test_what_a_word_means(word, meant):
    assert ",".join(classes_meant(word)) == meant


def test_every_stock_class_means_itself_in_any_case():
    assert [classes_meant(name.upper()) for name in COCO_CLASSES] == [(name,) for name in COCO_CLASSES]


def test_a_detectors_own_class_comes_before_a_synonym():
    assert classes_meant("lorries", ("truck", "Lorry")) == ("Lorry",)


@pytest.mark.parametrize(
    ("words", "labels", "confidence"),
    [
        (["people"], ["people"], [0.95]),
        (["people", "person"], ["person", "people"], [0.95, 0.95]),
        (["cars", "lorry"], ["cars"], [0.6]),
        (["vehicle", "car"], ["vehicle", "car"], [0.9, 0.6]),
    ],
)
def test_boxes_carry_the_users_word(words, labels, confidence):
    detector = with_synonyms(STOCK, [*words, "forklift"])
    assert set(words) <= set(detector.classes) - {"forklift"}
    found = narrowed(detector.detect(None), words, detector.confidence_threshold)
    assert found.labels == labels
    assert found.confidence == pytest.approx(confidence)
    assert {"a", "b"} & set(found.track_ids)


def test_exact_names_need_no_wrapper():
    assert with_synonyms(STOCK, ["car", "forklift"]) is STOCK
