"""A linear projection trained with SimCLR's loss (Chen et al., 2020), so that twins of one image lie together."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.neighbours import search
from edgewatch.datasets.arrays import Rows, unit_rows

_TEMPERATURE = 0.1
_BATCH = 256
_STEPS = 300
_LEARNING_RATE = 2e-3
_PULL_TO_IDENTITY = 2e-3


@dataclass(frozen=True, eq=False)
class Projection:
    """`(unit - centre) @ matrix`, for the frozen embedder's vectors scaled to length 1."""

    centre: Floats
    matrix: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return (unit_rows(vectors) - self.centre) @ self.matrix


def train_projection(views: Floats, seed: int = 0) -> Projection:
    """`views` is (images, views, dims): each image's own vector and those of its perturbed twins."""
    images, per_image, dims = views.shape
    unit = unit_rows(views.reshape(-1, dims))
    centre = unit.mean(axis=0)
    centred = (unit - centre).reshape(views.shape)
    rng, identity = np.random.default_rng(seed), np.eye(dims, dtype=np.float32)
    matrix, momentum, energy = identity.copy(), np.zeros_like(identity), 0.0
    for step in range(1, _STEPS + 1):
        batch = rng.choice(images, min(_BATCH, images), replace=False)
        first = rng.integers(per_image, size=len(batch))
        second = (first + rng.integers(1, per_image, size=len(batch))) % per_image
        pairs = np.concatenate([centred[batch, first], centred[batch, second]])
        # Starting from the identity and staying near it keeps what the embedder already knows.
        gradient = contrastive_gradient(pairs, matrix) + _PULL_TO_IDENTITY * (matrix - identity)
        momentum = 0.9 * momentum + 0.1 * gradient
        energy = 0.99 * energy + 0.01 * float((gradient**2).mean())
        matrix -= _LEARNING_RATE * momentum / (1 - 0.9**step) / ((energy / (1 - 0.99**step)) ** 0.5 + 1e-12)
    return Projection(centre, matrix)


def contrastive_gradient(pairs: Floats, matrix: Floats) -> Floats:
    """Of the mean cross-entropy of picking each row's twin, which lies half of `pairs` away, from all other rows."""
    projected = pairs @ matrix
    lengths = np.linalg.norm(projected, axis=1, keepdims=True).clip(1e-9)
    unit, rows = projected / lengths, np.arange(len(pairs))
    logits = unit @ unit.T / _TEMPERATURE
    logits[rows, rows] = -np.inf
    error = softmax(logits, axis=1)
    error[rows, np.roll(rows, len(rows) // 2)] -= 1
    towards = (error + error.T) @ unit / (_TEMPERATURE * len(rows))
    return pairs.T @ ((towards - unit * (towards * unit).sum(axis=1, keepdims=True)) / lengths)


def retrieval(twins: Floats, gallery: Floats, answers: Rows) -> float:
    """The share of twins whose nearest row of the gallery is the image they were made from."""
    return float((search(unit_rows(twins), unit_rows(gallery), 1).rows[:, 0] == answers).mean())
