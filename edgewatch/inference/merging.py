"""Many answers about one object become one box."""

import numpy as np

from edgewatch.core.geometry import box_areas, iou
from edgewatch.core.types import Detections

MAX_BOXES = 1000
_MAX_ANSWERS = 10_000


def suppress_duplicates(answers: Detections, floor: float, same_object_iou: float) -> Detections:
    """The most confident box of each object, most confident first, with the best score that each class got for it.

    Boxes of different classes are one object only if they all but coincide: a rider is not their bicycle.
    """
    answers = _ranked(answers, floor)
    winners = answers.scores.argmax(axis=1) if len(answers) else np.empty(0, np.intp)
    kept: list[int] = []
    waiting, scores = np.arange(len(answers)), []
    while len(waiting) and len(kept) < MAX_BOXES:
        best = waiting[0]
        bar = np.where(winners[waiting] == winners[best], same_object_iou, 0.9)
        same = iou(answers.xyxy[best], answers.xyxy[waiting])[0] >= bar
        kept.append(best)
        scores.append(answers.scores[waiting[same]].max(axis=0))
        waiting = waiting[~same]
    return Detections(answers.xyxy[kept], np.array(scores, np.float32), answers.classes) if kept else answers


def vote(answers: Detections, floor: float, same_object_iou: float) -> Detections:
    """For a taught model, where each cell near an object's centre answers: their weighted mean is tighter than any."""
    answers = _ranked(answers, floor / 2)
    confidence = answers.confidence
    kept: list[int] = []
    waiting, boxes = np.arange(len(answers)), []
    while len(waiting) and confidence[waiting[0]] >= floor and len(kept) < MAX_BOXES:
        overlap = iou(answers.xyxy[waiting[0]], answers.xyxy[waiting])[0]
        voters = waiting[overlap >= 0.6]
        kept.append(waiting[0])
        boxes.append(np.average(answers.xyxy[voters], axis=0, weights=confidence[voters] ** 2))
        waiting = waiting[overlap < same_object_iou]
    return Detections(np.array(boxes, np.float32).reshape(-1, 4), answers.scores[kept], answers.classes)


def _ranked(answers: Detections, floor: float) -> Detections:
    answers = answers[answers.confidence >= floor]
    answers = Detections(answers.xyxy.clip(0, 1), answers.scores, answers.classes)
    answers = answers[box_areas(answers.xyxy) > 1e-8]
    return answers[np.argsort(-answers.confidence, kind="stable")[:_MAX_ANSWERS]]
