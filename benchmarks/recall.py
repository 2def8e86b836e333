"""The share of campus.mp4's people that the plain build's detector finds, and the stock one at each of its sizes."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from benchmarks.cameras import BUSY, as_filmed, campus
from benchmarks.plain import DETECTOR_WH, model
from benchmarks.settled import campus_people
from edgewatch.config.inference import InferenceSettings
from edgewatch.core.geometry import iou
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Floats
from edgewatch.inference.builtin import BUILT_INS, built_in_graph
from edgewatch.inference.detector import STOCK_DETECTOR, load_detector

_EVERY = 40
_SAME_PERSON_IOU = 0.5


def recall(find: Callable[[np.ndarray], Floats]) -> float:
    """`find` gives the boxes of a picture's people."""
    frames = as_filmed(islice(campus(), 0, None, _EVERY), BUSY)
    overlaps = [iou(truth.xyxy, find(image)) for truth, image in zip(campus_people()[::_EVERY], frames, strict=True)]
    return float(np.mean(np.concatenate([each.max(axis=1, initial=0) for each in overlaps]) >= _SAME_PERSON_IOU))


def stock_recall(size: int) -> float:
    detector = load_detector(STOCK_DETECTOR, InferenceSettings(detector_size=size))
    person = detector.classes.index("person")

    def find(image: np.ndarray) -> Floats:
        found = detector.detect(ArrayPicture(image))
        return found.xyxy[found.scores[:, person] >= detector.confidence_threshold]

    return recall(find)


def plain_recall() -> float:
    """At the stock detector's confidence threshold."""
    stock = load_detector(STOCK_DETECTOR, InferenceSettings())
    detect = model(built_in_graph(BUILT_INS[STOCK_DETECTOR], None), DETECTOR_WH)

    def find(image: np.ndarray) -> Floats:
        [boxes], [scores] = detect(image)
        return boxes[scores[:, stock.classes.index("person")] >= stock.confidence_threshold]

    return recall(find)
