"""Confident learning (Northcutt, Jiang and Chuang, 2021): which labels to change, and which rows to drop."""

from dataclasses import dataclass

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.uncertainty import own_probability
from edgewatch.datasets.arrays import Mask, Rows, rank_within


@dataclass(frozen=True, eq=False)
class ProposedLabels:
    """The class that confident learning gives each row."""

    classes: Rows
    """The label each row should have; mostly the one it has."""
    ambiguous: Mask
    """No class has a majority."""


def propose_labels(probabilities: Floats, classes: Rows) -> ProposedLabels:
    """`probabilities` must be out of fold.

    A row is confidently of a class if the model is as sure of it as it is on average of the rows labelled so. That
    bar, set class by class, stops a common or easy class from swallowing the others. The confident rows tell how
    many of each label are wrong; at most that many are changed, and only where another class has the majority.
    """
    count, own = probabilities.shape[1], own_probability(probabilities, classes)
    sizes = np.bincount(classes, minlength=count)
    bars = np.bincount(classes, own, count) / sizes.clip(1)
    best, belief = probabilities.argmax(axis=1), probabilities.max(axis=1)
    ambiguous, confident = belief <= 0.5 + 1e-4, belief >= bars[best] - 1e-4
    disputed = (best != classes) & ~ambiguous
    wrong = sizes * np.bincount(classes, confident & disputed, count) / np.bincount(classes, confident, count).clip(1)
    # It is a count from a sample, so it is given one standard error of room.
    within = rank_within(classes, belief - own + confident * disputed) < (wrong + wrong**0.5)[classes]
    return ProposedLabels(np.where(disputed & within, best, classes), ambiguous)
