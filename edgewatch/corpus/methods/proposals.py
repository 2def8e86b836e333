"""A second opinion on a set's boxes: general detectors' proposals, scored as the set's own labels teach.

A general detector does not know what the set's authors call a forklift, or how small a person they still box. A
linear model learns that from the labels of other pictures, so no label vouches for itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from edgewatch.core.geometry import box_areas, intersections, iou
from edgewatch.core.types import Detections, Floats
from edgewatch.datasets.arrays import Mask, Rows
from edgewatch.datasets.box_mistakes import BoxMistakes, find_box_mistakes, ramp
from edgewatch.inference.joined import narrowed, together, with_classes
from edgewatch.inference.merging import vote

_FOLDS = 4
_FEWEST_OF_A_CLASS = 10
"""A class has a model of its own once this many proposals fit its labels. The others share one."""
_EMBEDDING_WEIGHT = 1.5
_WRONG_IOU, _RIGHT_IOU = 0.3, 0.8
_LOWEST_CHANCE, _SAME_OBJECT_IOU = 0.05, 0.5
_PART_DISCOUNT = 0.7


@dataclass(frozen=True, eq=False)
class Proposals:
    """The boxes in one picture that may show a class. An object usually has several."""

    class_ids: Rows
    xyxy: Floats
    evidence: Floats
    """(boxes, measures): what the detectors made of each, in measures that mean the same for every class."""
    embeddings: Floats

    @classmethod
    def joined(cls, parts: Sequence["Proposals"]) -> "Proposals":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, chosen: Mask) -> "Proposals":
        return Proposals(*(column[chosen] for column in vars(self).values()))


def score_out_of_fold(
    proposals: Sequence[Proposals], labels: Sequence[Detections], classes: Sequence[str]
) -> list[Detections] | None:
    """Each picture's proposals, with the chance that its authors would draw that box. None if too few fit a label."""
    every, counts = Proposals.joined(proposals), [len(some.xyxy) for some in proposals]
    fits = np.concatenate([_fits(some, truth, classes) for some, truth in zip(proposals, labels, strict=True)])
    folds = np.repeat(np.arange(len(proposals)) % _FOLDS, counts)
    if not all(_can_teach(fits[folds != fold]) for fold in range(_FOLDS)):
        return None
    evidence = (every.evidence - every.evidence.mean(axis=0)) / (every.evidence.std(axis=0) + 1e-6)
    embeddings = every.embeddings - every.embeddings.mean(axis=0, dtype=np.float32)
    embeddings *= _EMBEDDING_WEIGHT / (np.linalg.norm(embeddings) / np.sqrt(len(embeddings)) + 1e-6)

    scores = np.zeros((len(fits), len(classes)), np.float32)
    for fold in range(_FOLDS):
        shared = _log_odds(evidence, fits, folds != fold)
        for class_id in range(len(classes)):
            rows = np.flatnonzero(every.class_ids == class_id)
            log_odds, held_out = shared[rows], folds[rows] == fold
            if _can_teach(fits[rows[~held_out]]):
                log_odds = _log_odds(np.c_[log_odds, evidence[rows], embeddings[rows]], fits[rows], ~held_out)
            scores[rows[held_out], class_id] = expit(log_odds[held_out])
    by_picture = np.split(scores, np.cumsum(counts)[:-1])
    return [Detections(some.xyxy, own, tuple(classes)) for some, own in zip(proposals, by_picture, strict=True)]


def find_mistakes_by_proposals(
    labels: Sequence[Detections], scored: Sequence[Detections]
) -> tuple[list[Detections], list[BoxMistakes]]:
    """The objects that each picture's scored proposals agree on, and the mistakes that those show in its labels."""
    objects = [_objects(proposed) for proposed in scored]
    mistakes = zip(find_box_mistakes(labels, objects), labels, objects, scored, strict=True)
    return objects, [_with_benefit_of_doubt(*picture) for picture in mistakes]


def _fits(proposals: Proposals, truth: Detections, classes: Sequence[str]) -> Floats:
    """From 0 to 1, how well each proposal fits a label of its class."""
    of_its_class = with_classes(truth, classes).scores.T[proposals.class_ids]
    return ramp((iou(proposals.xyxy, truth.xyxy) * of_its_class).max(axis=1, initial=0), _WRONG_IOU, _RIGHT_IOU)


def _can_teach(fits: Floats) -> bool:
    return bool(min(fits.sum(), (1 - fits).sum()) >= _FEWEST_OF_A_CLASS)


def _log_odds(features: Floats, fits: Floats, training: Mask) -> Floats:
    """A logistic regression's answer for every row. A row that half fits counts as half right and half wrong."""
    from sklearn.linear_model import LogisticRegression

    right, wrong = np.flatnonzero(training & (fits > 0)), np.flatnonzero(training & (fits < 1))
    answers, weights = np.repeat([1, 0], [len(right), len(wrong)]), np.r_[fits[right], 1 - fits[wrong]]
    model = LogisticRegression(solver="newton-cholesky").fit(features[np.r_[right, wrong]], answers, weights)
    return np.asarray(model.decision_function(features), np.float32)


def _objects(scored: Detections) -> Detections:
    likely = sorted(set(scored[scored.confidence >= _LOWEST_CHANCE].labels))
    by_class = (vote(narrowed(scored, [name], _LOWEST_CHANCE), _LOWEST_CHANCE, _SAME_OBJECT_IOU) for name in likely)
    return together(Detections.empty(scored.classes), *by_class)


def _with_benefit_of_doubt(
    mistakes: BoxMistakes, truth: Detections, objects: Detections, scored: Detections
) -> BoxMistakes:
    """Where a thing ends is a matter of opinion, as with a forklift's load, and the label's may be as good."""
    if not len(truth) or not len(objects):
        return mistakes
    chances = with_classes(scored, truth.labels).scores.T
    support = (chances * ramp(iou(truth.xyxy, scored.xyxy), 0.6, _RIGHT_IOU)).max(axis=1)
    badly_placed = mistakes.badly_placed * (1 - support / objects.confidence[mistakes.paired]).clip(0)

    smaller = np.minimum.outer(box_areas(objects.xyxy), box_areas(truth.xyxy)).clip(1e-9)
    same_class = np.array(objects.labels)[:, None] == np.array(truth.labels)
    part_of_a_label = (same_class * intersections(objects.xyxy, truth.xyxy) / smaller).max(axis=1)
    missed = mistakes.missed * (1 - _PART_DISCOUNT * ramp(part_of_a_label, 0.5, 0.9))
    return replace(mistakes, badly_placed=badly_placed, missed=missed)
