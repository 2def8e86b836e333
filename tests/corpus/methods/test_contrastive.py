import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

from edgewatch.corpus.methods.contrastive import contrastive_gradient, retrieval, train_projection


def test_the_gradient_is_that_of_simclrs_loss():
    rng = np.random.default_rng(0)
    pairs, matrix = rng.normal(size=(6, 4)), rng.normal(size=(4, 4))

    def loss(flat):
        unit = pairs @ flat.reshape(4, 4)
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
        logits = np.where(np.eye(6, dtype=bool), -np.inf, unit @ unit.T / 0.1)
        return -log_softmax(logits, axis=1)[range(6), [3, 4, 5, 0, 1, 2]].mean()

    assert contrastive_gradient(pairs, matrix).ravel() == pytest.approx(approx_fprime(matrix.ravel(), loss), abs=1e-4)


def test_directions_in_which_twins_differ_are_learnt_away():
    rng = np.random.default_rng(0)
    identity, nuisance = np.repeat(rng.normal(size=(200, 1, 8)), 3, axis=1), rng.normal(0, 1.5, (200, 3, 4))
    views = np.concatenate([identity, nuisance], axis=2).astype(np.float32)
    project, (gallery, twins) = train_projection(views[:100]), (views[100:, 0], views[100:, 1])
    assert retrieval(twins, gallery, np.arange(100)) < 0.5
    assert retrieval(project(twins), project(gallery), np.arange(100)) > 0.9
