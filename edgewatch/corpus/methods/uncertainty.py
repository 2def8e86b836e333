"""What a model's own answers say about hard rows and wrong labels. Scores run from 0 to 1."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr, softmax

from edgewatch.core.types import Detections, Floats
from edgewatch.datasets.arrays import Rows, rank_within

_SUREST_SHARE = 0.3
_FAINTEST_PATTERN = 0.08


def as_probabilities(scores: Floats) -> Floats:
    """(rows, classes) of confidences or, if any lies outside 0 to 1, of logits."""
    if ((scores < 0) | (scores > 1.001)).any():
        return softmax(scores, axis=1)
    floored = scores + 1e-12
    return floored / floored.sum(axis=1, keepdims=True)


def spread_confidence(classes: Rows, confidence: Floats, class_count: int) -> Floats:
    """Probabilities where only the winner's is known: the other classes share the rest."""
    probabilities = np.repeat((1 - confidence[:, None]) / max(1, class_count - 1), class_count, axis=1)
    probabilities[np.arange(len(classes)), classes] = confidence
    return probabilities


def hardness(probabilities: Floats) -> Floats:
    """Entropy, as a share of the most there can be."""
    return (entr(probabilities).sum(axis=1) / np.log(max(2, probabilities.shape[1]))).clip(0, 1)


def detection_hardness(predictions: Sequence[Detections]) -> Floats:
    """For each image, how close the call was on its three closest boxes, between two classes or a class and nothing."""
    scores = np.zeros(len(predictions), np.float32)
    for row, boxes in enumerate(predictions):
        if len(boxes):
            answers = np.sort(np.column_stack([boxes.scores, 1 - boxes.confidence]), axis=1)
            closest = np.sort(1 - (answers[:, -1] - answers[:, -2]))[::-1][:3]
            scores[row] = closest @ np.array([0.6, 0.3, 0.1])[: len(closest)]
    return scores


def own_probability(probabilities: Floats, classes: Rows) -> Floats:
    return probabilities[np.arange(len(classes)), classes]


def log_loss(probabilities: Floats, classes: Rows) -> Floats:
    return -np.log(own_probability(probabilities, classes).clip(1e-6, 1))


def mistakenness(probabilities: Floats, classes: Rows) -> Floats:
    """The model's belief in the other classes against its belief in the label.

    Each other class counts by how often this set gives it that label, so a 9 labelled 4 ranks above a 9 labelled 0.
    """
    rival = np.einsum("rc,rc->r", probabilities, _swap_weights(probabilities, classes)[classes])
    return rival / (rival + own_probability(probabilities, classes)).clip(1e-30)


def _swap_weights(probabilities: Floats, classes: Rows) -> Floats:
    """(label, true class): how many times more often than by chance, among the rows that the model is surest of."""
    count = probabilities.shape[1]
    weights = 1 - np.eye(count, dtype=np.float32)
    if count < 3:
        return weights
    best, lead = probabilities.argmax(axis=1), np.ptp(np.partition(probabilities, -2, axis=1)[:, -2:], axis=1)
    sure = np.flatnonzero(rank_within(best, lead) < _SUREST_SHARE * np.bincount(best)[best])
    swaps = np.zeros_like(weights)
    np.add.at(swaps, (classes[sure], best[sure]), classes[sure] != best[sure])
    totals = swaps.sum(axis=0)
    # Pairs of errors in one class that got the same label: as seen, and as if labels went astray at random.
    alike, by_chance = (swaps * (swaps - 1)).sum(), (totals * (totals - 1)).sum() / (count - 1)
    unevenness = (alike - 2 * (2 * by_chance) ** 0.5) / max(by_chance, 1e-9) - 1
    # The model's own confusions make a faint pattern even when the labels have none.
    if unevenness < _FAINTEST_PATTERN * (count - 2):
        return weights
    return weights * (swaps + 1 / unevenness) / (totals / (count - 1) + 1 / unevenness)
