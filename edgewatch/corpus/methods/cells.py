"""A set cut into k-means cells, so that a search can pass over the cells that lie far away."""

import faiss
import numpy as np

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.threads import blocks, on_all_cores
from edgewatch.datasets.arrays import Rows

BLOCK = 2048


class Cells:
    """The k-means cells of a set, with the rows in each."""

    def __init__(self, unit: Floats) -> None:
        count = max(1, min(round(1.5 * len(unit) ** 0.5), len(unit) // 32))
        means = faiss.Kmeans(
            unit.shape[1], count, niter=6, spherical=True, min_points_per_centroid=1, max_points_per_centroid=32
        )
        means.train(unit[np.random.default_rng(0).permutation(len(unit))[: 32 * count]])
        self._centres: Floats = np.asarray(means.centroids)
        self._spacing = chord(1 - self._centres @ self._centres.T).clip(1e-6)
        self.of_row: Rows = np.concatenate(
            on_all_cores(lambda rows: (unit[rows] @ self._centres.T).argmax(axis=1), blocks(len(unit), BLOCK))
        )
        self.sizes = np.bincount(self.of_row, minlength=count)
        self.members: list[Rows] = np.split(np.argsort(self.of_row, kind="stable"), np.cumsum(self.sizes)[:-1])

    def __len__(self) -> int:
        return len(self._centres)

    def gaps(self, unit: Floats) -> Floats:
        """(rows, cells): the way to the wall between a row's own cell and each other. No member can be nearer."""
        likeness = unit @ self._centres.T
        own = likeness.argmax(axis=1)
        return (likeness[np.arange(len(unit)), own, None] - likeness) / self._spacing[own]


def chord(cosine_distance: Floats) -> Floats:
    """The straight-line distance between unit vectors."""
    return np.sqrt(2 * cosine_distance.clip(0, 2))
