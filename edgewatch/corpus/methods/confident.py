"""Confident learning (Northcutt, Jiang and Chuang, 2021): which labels to change, and which rows to drop."""

from dataclasses import dataclass

import numpy as np

from edgewatch.corpus.methods.arrays import Mask, Rows
from edgewatch.corpus.methods.uncertainty import own_probability
from edgewatch.types import Floats


@dataclass(frozen=True, eq=False)
class Proposals:
    classes: Rows
    """The label each row should have; mostly the one it has."""
    ambiguous: Mask
    """No class has a majority."""


def propose_labels(probabilities: Floats, classes: Rows) -> Proposals:
    """`probabilities` must be out of fold.

    Another class is proposed where it has the majority, and the model is as sure of it as it is on average of the
    rows labelled so. That bar, set class by class, stops a common or easy class from swallowing the others.
    """
    count = probabilities.shape[1]
    sizes = np.bincount(classes, minlength=count)
    bars = np.bincount(classes, own_probability(probabilities, classes), count) / sizes.clip(1)
    best, belief = probabilities.argmax(axis=1), probabilities.max(axis=1)
    ambiguous = belief <= 0.5 + 1e-4
    return Proposals(np.where((belief >= bars[best] - 1e-4) & ~ambiguous, best, classes), ambiguous)
