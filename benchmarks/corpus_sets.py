"""Made-up embeddings for the corpus benchmarks, with known duplicates and outliers."""

import sys
from dataclasses import dataclass

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.datasets.arrays import Rows, unit_rows

DIMS = 384


@dataclass(frozen=True, eq=False)
class PlantedSet:
    vectors: Floats
    outliers: Rows
    twins: Rows
    """(pairs, 2): exact and near duplicates, the lonely ones among them."""
    lonely_twins: Rows
    """(pairs, 2): exact duplicates far from everything else."""


def clustered(count: int, seed: int = 0) -> Floats:
    """Like a vision model's output: 200 clusters of unequal size, each spread along its own few directions."""
    rng = np.random.default_rng(seed)
    spectrum = (np.arange(1, DIMS + 1) ** -0.4).astype(np.float32)

    def directions(number: int) -> Floats:
        return unit_rows(rng.standard_normal((number, DIMS), np.float32) * spectrum)

    shares = 1 / np.arange(5, 205)
    cluster = rng.choice(200, count, p=shares / shares.sum())
    centres = 0.5 * directions(1) + 0.6 * directions(20)[rng.integers(20, size=200)] + 0.6 * directions(200)
    vectors = np.empty((count, DIMS), np.float32)
    for number, centre in enumerate(centres):
        rows = np.flatnonzero(cluster == number)
        spread = rng.standard_normal((len(rows), 32), np.float32) * 0.35 * np.arange(1, 33, dtype=np.float32) ** -0.5
        vectors[rows] = unit_rows(centre + spread @ directions(32) + 0.3 * directions(len(rows)))
    return vectors


def planted(count: int, seed: int = 0) -> PlantedSet:
    """One row in 500 is an outlier, and one in 50 has a twin."""
    rng, vectors = np.random.default_rng(seed + 1), clustered(count, seed)
    order, pairs, strays = rng.permutation(count), count // 100, count // 500
    twins, outliers = order[: 2 * pairs].reshape(-1, 2), order[2 * pairs :][:strays]
    far = np.concatenate([outliers, twins[:5, 0]])
    vectors[far] = unit_rows(rng.standard_normal((len(far), DIMS)))
    vectors[twins[:, 1]] = vectors[twins[:, 0]]
    near = twins[pairs // 2 :, 1]
    vectors[near] = unit_rows(vectors[near] + 0.1 * unit_rows(rng.standard_normal((len(near), DIMS))))
    return PlantedSet(vectors, outliers, twins, twins[:5])


def structureless(count: int, seed: int = 0) -> Floats:
    """The worst case for any index: every row is about as far from every other."""
    return unit_rows(np.random.default_rng(seed).standard_normal((count, DIMS), np.float32))


def blobs(count: int, seed: int = 0) -> Floats:
    """Fifty round clusters, with no structure inside them."""
    rng = np.random.default_rng(seed + 1)
    return unit_rows(structureless(50, seed + 2)[rng.integers(50, size=count)] + structureless(count, seed))


def footage(count: int, seed: int = 0) -> Floats:
    """A fixed camera: one scene that drifts slowly, so nearly every row has near duplicates."""
    rng = np.random.default_rng(seed + 1)
    drift = np.sin(np.arange(count)[:, None] * rng.uniform(1e-4, 1e-2, 16) + rng.uniform(0, 6, 16)).astype(np.float32)
    scene = structureless(17, seed + 2)
    return unit_rows(scene[0] + 0.1 * drift @ scene[1:] + 0.05 * structureless(count, seed))


if __name__ == "__main__":
    np.save(sys.argv[2], planted(int(sys.argv[1])).vectors)
