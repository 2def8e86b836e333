import numpy as np
import pytest

from edgewatch.core.types import Detections
from edgewatch.corpus.methods import uncertainty


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0, 0], [0.5, 0.5]),
        ([0.2, 0.8], [0.2, 0.8]),
        ([0.1, 0.3], [0.25, 0.75]),
        ([-np.log(3), 0], [0.25, 0.75]),
        ([900, 0], [1, 0]),
    ],
)
def test_logits_and_confidences_become_probabilities(scores, expected):
    assert uncertainty.as_probabilities(np.array([scores], float))[0] == pytest.approx(expected)


def test_hardness_runs_from_certain_to_even():
    table = np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0.25] * 4])
    assert uncertainty.hardness(table) == pytest.approx([0, 0.5, 1])


def test_an_image_is_hard_when_a_box_is_a_close_call():
    def image(*scores):
        return Detections(np.zeros((len(scores), 4)), np.array(scores).reshape(-1, 2), ("car", "van"))

    empty, sure, faint, unsure, torn, twice = uncertainty.detection_hardness(
        [image(), image([0.99, 0]), image([0.02, 0]), image([0.5, 0]), image([0.8, 0.8]), image([0.5, 0], [0.5, 0])]
    )
    assert empty == 0
    assert max(sure, faint) < 0.1 < unsure == torn < twice


def test_sure_disagreement_is_most_mistaken_and_sure_agreement_least():
    table = np.array([[0.99, 0.01], [0.6, 0.4], [0.4, 0.6], [0.01, 0.99]])
    scores = uncertainty.mistakenness(table, np.zeros(4, int))
    assert 0 <= scores[0] < scores[1] < 0.5 < scores[2] < scores[3] <= 1


def test_a_swap_that_the_set_often_makes_outranks_one_that_it_never_does():
    truth = np.arange(600) % 3
    labels = np.where((truth == 1) & (np.arange(600) % 5 == 0), 0, truth)
    table = np.vstack([np.eye(3)[truth] * 0.97 + 0.01, [0.2, 0.8, 0], [0.2, 0, 0.8]])
    usual, unheard_of = uncertainty.mistakenness(table, np.append(labels, [0, 0]))[-2:]
    assert usual > 0.8 >= unheard_of
