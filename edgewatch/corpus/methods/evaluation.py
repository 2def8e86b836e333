"""How good a classifier's answers are."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score, confusion_matrix, precision_recall_fscore_support

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.uncertainty import own_probability
from edgewatch.datasets.arrays import Rows


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The arrays have one value a class, and NaN where it is undefined, as recall is for a class with no rows."""

    accuracy: float
    expected_accuracy: float
    """The mean probability of the true class."""
    precision: Floats
    recall: Floats
    average_precision: Floats
    confusion: Rows
    """(true class, predicted class)"""


def evaluate(probabilities: Floats, classes: Rows) -> Evaluation:
    every, predicted = np.arange(probabilities.shape[1]), probabilities.argmax(axis=1)
    precision, recall, _, sizes = precision_recall_fscore_support(
        classes, predicted, labels=every, zero_division=np.nan
    )
    areas = [average_precision_score(classes == c, probabilities[:, c]) if sizes[c] else np.nan for c in every]
    return Evaluation(
        float((predicted == classes).mean()),
        float(own_probability(probabilities, classes).mean()),
        precision,
        recall,
        np.array(areas),
        confusion_matrix(classes, predicted, labels=every),
    )
