"""Out-of-fold class probabilities for a set that comes with no predictions of its own."""

from functools import partial

import numpy as np
from scipy.special import softmax

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.classifiers import Labelled, fit_logits, fit_temperature, out_of_fold, votes
from edgewatch.corpus.methods.neighbours import nearest_others
from edgewatch.datasets.arrays import unit_rows


def second_opinion(rows: Labelled) -> Floats:
    """A softmax and each row's ten neighbours, blended as best predicts the labels.

    The softmax sees past single wrong labels; the neighbours follow classes that no plane divides.
    """
    # Stopped early, it has learnt the classes and not yet the wrong labels.
    logits = out_of_fold(partial(fit_logits, steps=12), rows)
    linear = softmax(logits / fit_temperature(logits, rows.classes), axis=1)
    local = votes(rows, nearest_others(unit_rows(rows.vectors), 10).rows)
    own = np.arange(len(rows)), rows.classes
    share = max(np.linspace(0, 0.9, 10), key=lambda s: np.log(s * local[own] + (1 - s) * linear[own] + 1e-6).sum())
    return share * local + (1 - share) * linear
