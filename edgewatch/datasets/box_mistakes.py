"""Which boxes are likely wrong, judged by a detector that was not trained on them.

A disagreement between the labels and the detector is suspect to the degree that the two usually agree on boxes
like it: of that size, and found with that confidence. This puts the four kinds of mistake on one scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, logit

from edgewatch.core.geometry import box_areas, iou
from edgewatch.core.types import Detections, Floats
from edgewatch.datasets.arrays import Rows

_SAME_OBJECT_IOU = 0.15
_PRIOR_BOXES = 5
_EVEN_ODDS = 2.0
"""A disagreement scores 0.5 where the two agree twice as often as they differ."""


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
    paired: Rows
    """(labels,): the prediction of the same object, whose class or box would mend the label. -1 for none."""

    @property
    def mistakenness(self) -> float:
        """The image's worst suspect."""
        return float(np.concatenate([self.missed, self.spurious, self.badly_placed, self.wrong_class]).max(initial=0))


def find_box_mistakes(labels: Sequence[Detections], predictions: Sequence[Detections]) -> list[BoxMistakes]:
    """One answer an image. Give the whole set at once: how far the detector can be trusted is learnt from it."""
    if not labels:
        return []
    by_label, by_prediction = zip(*(_pair_up(*pair) for pair in zip(labels, predictions, strict=True)), strict=True)
    fit, confidence, agreement, partner = np.concatenate(by_label, axis=1)
    unlabelled, sureness = np.concatenate(by_prediction, axis=1)
    _, classes = np.unique(np.array([name for truth in labels for name in truth.labels], str), return_inverse=True)
    sizes, paired = _size_steps(labels), fit > 0

    missed = unlabelled * _trust(1 - unlabelled, sureness, _size_steps(predictions))
    found = ramp(confidence, 0, 0.5)
    spurious = (1 - found) * _suspicion(_usual(found, 0.85, sizes * 0, sizes, classes * 16 + sizes))
    badly_placed, wrong_class = np.zeros((2, len(fit)))
    fit, confidence, agreement, sizes = fit[paired], confidence[paired], agreement[paired], sizes[paired]
    other_class = 1 - agreement / confidence.clip(1e-9)
    wrong_class[paired] = other_class * ramp(fit, 0.2, 0.6) * _trust(1 - other_class, confidence, sizes)
    slack = (1 - fit).clip(0.02)
    usual_slack = np.exp(
        _usual(np.log(slack), np.log(0.15), sizes * 0, sizes, _sureness_steps(confidence) * 16 + sizes)
    )
    # Twice the usual slack is as likely the label's fault as the detector's.
    looseness = 1 / (1 + (2 * usual_slack / slack) ** 5)
    badly_placed[paired] = looseness * ramp(agreement, 0, 0.7) * ramp(slack, 0.1, 0.3)

    label_ends, prediction_ends = (np.cumsum([len(boxes) for boxes in of])[:-1] for of in (labels, predictions))
    per_label = (
        np.split(scores, label_ends) for scores in (spurious, badly_placed, wrong_class, partner.astype(np.intp) - 1)
    )
    return [BoxMistakes(*image) for image in zip(np.split(missed, prediction_ends), *per_label, strict=True)]


def _pair_up(labels: Detections, predictions: Detections) -> tuple[Floats, Floats]:
    """Rows over the labels, then rows over the predictions.

    A label has its prediction's IoU, confidence, score for the label's class and number from 1, or zeros. A
    prediction has how far it is from any label, from 0 to 1, and its confidence.
    """
    overlap, confidence = iou(labels.xyxy, predictions.xyxy), predictions.confidence
    agreement = np.zeros_like(overlap)
    for row, name in enumerate(labels.labels):
        if name in predictions.classes:
            agreement[row] = predictions.scores[:, predictions.classes.index(name)]

    # One prediction vouches for one label, so that in a crowd a neighbour's box does not hide a missing one.
    near = overlap >= np.where(agreement > 0, _SAME_OBJECT_IOU, 0.5)
    affinity = near * overlap * (confidence + agreement)
    rows, columns = linear_sum_assignment(affinity, maximize=True)
    paired = affinity[rows, columns] > 0
    rows, columns = rows[paired], columns[paired]

    by_label = np.zeros((4, len(labels)))
    by_label[:, rows] = overlap[rows, columns], confidence[columns], agreement[rows, columns], columns + 1
    unlabelled = 1 - ramp(overlap.max(axis=0, initial=0), 0.3, 0.7)
    unlabelled[columns] = 0
    return by_label, np.stack([unlabelled, confidence])


def _trust(right: Floats, confidence: Floats, sizes: Rows) -> Floats:
    """How much a prediction's word counts: mostly the record of others as sure and as large, partly its own claim."""
    steps = _sureness_steps(confidence)
    record = _usual(right, confidence.clip(0, 0.97), steps, steps * 16 + sizes)
    return _suspicion(expit(0.75 * _log_odds(record) + 0.25 * _log_odds(confidence)))


def _usual(values: Floats, prior: Floats | float, *groupings: Rows) -> Floats:
    """For each box, the mean of the others in its group. A small group leans on the coarser grouping before it."""
    usual = np.broadcast_to(prior, values.shape)
    for groups in groupings:
        others, total = np.bincount(groups)[groups] - 1, np.bincount(groups, values)[groups] - values
        usual = (total + _PRIOR_BOXES * usual) / (others + _PRIOR_BOXES)
    return usual


def _suspicion(usually_right: Floats) -> Floats:
    return expit(_log_odds(usually_right) - np.log(_EVEN_ODDS))


def _log_odds(share: Floats) -> Floats:
    return logit(share.clip(1e-3, 1 - 1e-3))


def _size_steps(images: Sequence[Detections]) -> Rows:
    areas = box_areas(np.concatenate([boxes.xyxy for boxes in images]))
    return (-np.log2(areas.clip(1e-6, 1)) / 2).astype(np.intp)


def _sureness_steps(confidence: Floats) -> Rows:
    return (_log_odds(confidence) + 7).astype(np.intp)


def ramp(values: Floats, zero_at: float, one_at: float) -> Floats:
    """The values on a straight line from 0 to 1, and level beyond its ends."""
    return ((values - zero_at) / (one_at - zero_at)).clip(0, 1)
