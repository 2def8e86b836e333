import numpy as np

from edgewatch.corpus.methods.classifiers import Labelled
from edgewatch.corpus.methods.confident import propose_labels
from edgewatch.corpus.methods.second_opinion import second_opinion
from tests.support.corpus import clusters


def test_only_a_label_with_confident_errors_is_changed():
    table = np.array([[0.99, 0.01], [0.45, 0.55], [0.95, 0.05], [0.01, 0.99], [0.5, 0.5], [0.01, 0.99], [0.0, 1.0]])
    proposals = propose_labels(table, np.array([0, 0, 1, 1, 1, 1, 1]))
    assert proposals.classes.tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert np.flatnonzero(proposals.ambiguous).tolist() == [4]


def test_planted_errors_are_put_right_and_nothing_else_changes():
    vectors, truth = clusters(300, spread=0.1)
    labels = np.where(np.arange(300) < 20, (truth + 1) % 3, truth)
    assert (propose_labels(second_opinion(Labelled.of(vectors, labels, 3)), labels).classes == truth).all()
