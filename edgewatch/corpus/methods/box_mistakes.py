"""Which boxes are likely wrong, judged by a detector that was not trained on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgewatch.geometry import box_areas, iou
from edgewatch.types import Detections, Floats

_SAME_OBJECT_IOU = 0.15


@dataclass(frozen=True, eq=False)
class BoxMistakes:
    """One image's suspects. Scores run from 0 to 1, and higher is more likely a mistake in the labels."""

    missed: Floats
    """(predictions,): an object that nobody labelled."""
    spurious: Floats
    """(labels,): a box around nothing."""
    badly_placed: Floats
    """(labels,)"""
    wrong_class: Floats
    """(labels,)"""

    @property
    def mistakenness(self) -> float:
        """The image's worst suspect."""
        return float(np.concatenate([self.missed, self.spurious, self.badly_placed, self.wrong_class]).max(initial=0))


def find_box_mistakes(labels: Sequence[Detections], predictions: Sequence[Detections]) -> list[BoxMistakes]:
    """One answer an image. Give the whole set at once: how far the detector can be trusted is learnt from it."""
    found = [_compare(truth, guess) for truth, guess in zip(labels, predictions, strict=True)]
    if not found:
        return []
    trust = _usual_support(labels, 1 - np.concatenate([image.spurious for image in found]))
    trust_by_image = np.split(trust, np.cumsum([len(truth) for truth in labels])[:-1])
    return [
        BoxMistakes(image.missed, image.spurious * weight, image.badly_placed, image.wrong_class)
        for image, weight in zip(found, trust_by_image, strict=True)
    ]


def _compare(labels: Detections, predictions: Detections) -> BoxMistakes:
    overlap, confidence = iou(labels.xyxy, predictions.xyxy), predictions.confidence
    agreement = np.zeros_like(overlap)
    for row, name in enumerate(labels.labels):
        if name in predictions.classes:
            agreement[row] = predictions.scores[:, predictions.classes.index(name)]

    # One prediction vouches for one label, so that in a crowd a neighbour's box does not hide a missing one.
    affinity = np.where(overlap >= np.where(agreement > 0, _SAME_OBJECT_IOU, 0.5), overlap, 0) * (
        confidence + agreement
    )
    rows, columns = linear_sum_assignment(affinity, maximize=True)
    paired = affinity[rows, columns] > 0
    rows, columns = rows[paired], columns[paired]
    fit = overlap[rows, columns]

    missed = confidence * (1 - _ramp(overlap.max(axis=0, initial=0), 0.3, 0.7))
    missed[columns] = 0
    spurious, badly_placed, wrong_class = np.zeros((3, len(labels)), np.float32)
    spurious += 1
    spurious[rows] = 1 - _ramp(confidence[columns], 0, 0.5)
    badly_placed[rows] = agreement[rows, columns] * (1 - _ramp(fit, 0.35, 0.8))
    wrong_class[rows] = (confidence[columns] - agreement[rows, columns]) * _ramp(fit, 0.3, 0.7)
    return BoxMistakes(missed.astype(np.float32), spurious, badly_placed, wrong_class)


def _usual_support(labels: Sequence[Detections], support: Floats) -> Floats:
    """For each label, how surely the detector finds others of its class and size. Only then does silence count."""
    _, classes = np.unique(np.array([name for truth in labels for name in truth.labels], str), return_inverse=True)
    areas = np.concatenate([box_areas(truth.xyxy) for truth in labels])
    sizes = (-np.log2(areas.clip(1e-6, 1)) / 2).astype(np.intp)
    usual = np.full(len(support), 0.8)
    for groups in (np.zeros_like(sizes), sizes, classes * 16 + sizes):
        others, others_support = np.bincount(groups)[groups] - 1, np.bincount(groups, support)[groups] - support
        usual = (others_support + 5 * usual) / (others + 5)
    return (usual**2).astype(np.float32)


def _ramp(values: Floats, zero_at: float, one_at: float) -> Floats:
    return ((values - zero_at) / (one_at - zero_at)).clip(0, 1)
