"""A camera's own model together with the stock detector, so that teaching one class loses no other."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from edgewatch.core.geometry import iou
from edgewatch.core.types import Detections, Picture
from edgewatch.inference.detector import FLOOR_OF_THRESHOLD, CardDetector, Detector, SharedPass
from edgewatch.inference.synonyms import classes_meant, with_synonyms

_SAME_OBJECT_IOU = 0.5


class JoinedDetector:
    """Finds the camera's own classes, and with the stock detector the `wanted` ones that it has not mastered.

    A confident own box hides a stock box on the same object, but never a person or a `guarded` class under
    another name: a false car must not silence a rule about people.
    """

    def __init__(
        self,
        own: CardDetector,
        load_stock: Callable[[], Detector],
        wanted: Sequence[str],
        guarded: Collection[str] = (),
    ) -> None:
        self.own, self.name, self.confidence_threshold = own, own.name, own.confidence_threshold
        self.wanted, self.guarded = wanted, guarded
        also_stock = own.card.teaching.also_stock if own.card.teaching else ()
        lacking = [
            name for name in dict.fromkeys((*wanted, *also_stock)) if name not in own.classes or name in also_stock
        ]
        stock = with_synonyms(load_stock(), lacking) if lacking else None
        self.stock_classes = tuple(name for name in lacking if stock and name in stock.classes)
        self.stock = stock if self.stock_classes else None
        self.classes = tuple(dict.fromkeys((*own.classes, *self.stock_classes)))

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        own = self.own.detect(picture, shared)
        if self.stock is None:
            return own
        stock = narrowed(self.stock.detect(picture), self.stock_classes, self.stock.confidence_threshold)
        return join(own, self.confidence_threshold, stock, self.stock.confidence_threshold, self.guarded)


def with_classes(detections: Detections, classes: Sequence[str]) -> Detections:
    """The same boxes, scored for exactly these classes."""
    scores = np.zeros((len(detections), len(classes)), np.float32)
    for column, name in enumerate(classes):
        if name in detections.classes:
            scores[:, column] = detections.scores[:, detections.classes.index(name)]
    return replace(detections, scores=scores, classes=tuple(classes))


def narrowed(detections: Detections, classes: Sequence[str], threshold: float) -> Detections:
    """Only these classes, and only the boxes that one of them still makes worth giving."""
    kept = with_classes(detections, classes)
    return kept[kept.confidence >= threshold * FLOOR_OF_THRESHOLD]


def join(
    own: Detections, own_threshold: float, stock: Detections, stock_threshold: float, guarded: Collection[str]
) -> Detections:
    """One set of boxes, the most confident first, with the stock scores moved onto the scale of `own_threshold`."""
    classes = tuple(dict.fromkeys((*own.classes, *stock.classes)))
    own, stock = with_classes(own, classes), with_classes(on_scale(stock, stock_threshold, own_threshold), classes)

    same_object = iou(own.xyxy, stock.xyxy) >= _SAME_OBJECT_IOU
    same_class = np.array(own.labels, str)[:, None] == np.array(stock.labels, str)
    people = [name for name in set(stock.labels) if classes_meant(name, ["person"])]
    may_hide = same_class | ~np.isin(np.array(stock.labels, str), [*people, *guarded])
    own_wins = (own.confidence >= own_threshold)[:, None] | (own.confidence[:, None] >= stock.confidence)
    stock_kept = ~(same_object & may_hide & own_wins).any(axis=0)
    own_kept = ~(same_object & same_class & stock_kept).any(axis=1)

    return together(own[own_kept], stock[stock_kept])


def together(*parts: Detections) -> Detections:
    """All their boxes, the most confident first. None hides another: a red car is also a car."""
    classes = tuple(dict.fromkeys(name for part in parts for name in part.classes))
    ids = tuple(track for part in parts for track in part.track_ids or [None] * len(part))
    scores = np.vstack([with_classes(part, classes).scores for part in parts])
    both = Detections(np.vstack([part.xyxy for part in parts]), scores, classes, ids if any(ids) else None)
    return both[np.argsort(-both.confidence, kind="stable")]


def on_scale(detections: Detections, threshold: float, new_threshold: float) -> Detections:
    """The same boxes, with their scores stretched so that those which reached `threshold` reach `new_threshold`."""
    return replace(
        detections, scores=np.interp(detections.scores, [0, threshold, 1], [0, new_threshold, 1]).astype(np.float32)
    )
