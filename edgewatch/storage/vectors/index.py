"""The interface of a vector index, and the index of an array in memory."""

from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from edgewatch.core.types import Floats

Among_contra = TypeVar("Among_contra", contravariant=True)
Ids = NDArray[np.int64]
Matches = tuple[Ids, Floats]
"""Ids and their inner products with the query, the highest first."""


class VectorIndex(Protocol[Among_contra]):
    def search(self, query: Floats, count: int, among: Among_contra | None = None) -> Matches:
        """The `count` best matches of one vector. `among` narrows the search, in the index's own terms."""


class ArrayIndex:
    """An exact index of (vectors, dimensions). Its ids are row numbers, and `among` is a mask of rows."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors

    def search(self, query: Floats, count: int, among: NDArray[np.bool_] | None = None) -> Matches:
        ids = np.arange(len(self._vectors)) if among is None else np.flatnonzero(among)
        return best_matches(ids, (self._vectors @ query.astype(np.float32))[ids], count)


def best_matches(ids: Ids, scores: Floats, count: int) -> Matches:
    best = np.argpartition(-scores, count)[:count] if count < len(ids) else np.arange(len(ids))
    best = best[np.lexsort((ids[best], -scores[best]))]
    return ids[best], scores[best]
