"""What a model's own answers say about hard rows and wrong labels. Scores run from 0 to 1."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr, softmax

from edgewatch.corpus.methods.arrays import Rows
from edgewatch.types import Detections, Floats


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
    """The strongest other class against the label: above 0.5 the model disagrees, and near 1 it is sure."""
    own, others = own_probability(probabilities, classes), probabilities.astype(np.float64)
    others[np.arange(len(classes)), classes] = 0
    rival = others.max(axis=1, initial=0)
    return (rival + 1e-9) / (rival + own + 2e-9)
