"""Array types and the small steps that several methods share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgewatch.core.types import Floats

Rows = NDArray[np.integer[Any]]
"""Positions in a set, or class numbers."""
Mask = NDArray[np.bool_]


def unit_rows(vectors: ArrayLike) -> Floats:
    """A float32 copy with rows of length 1, so that dot products are cosines. A row of zeros stays one."""
    unit = np.array(vectors, np.float32, order="C")
    unit /= np.maximum(np.sqrt(np.einsum("ij,ij->i", unit, unit)), 1e-30)[:, None]
    return unit


def top_rows(scores: Floats, count: int) -> Rows:
    """The rows with the highest scores, highest first. Rows with no score (NaN) are left out."""
    return np.argsort(-scores, kind="stable")[: min(count, int(np.count_nonzero(~np.isnan(scores))))]


def rank_within(groups: Rows, scores: Floats) -> Rows:
    """Each row's place in its own group, from 0 for the highest score."""
    sizes = np.bincount(groups)
    return np.argsort(np.lexsort((-scores, groups))) - (np.cumsum(sizes) - sizes)[groups]
