"""The neighbour graph that uniqueness and duplicates share."""

from dataclasses import dataclass

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.neighbours import NearestRows, nearest_others
from edgewatch.datasets.arrays import Rows


@dataclass(frozen=True, eq=False)
class NeighbourGraph:
    """Each row's nearest neighbours.

    Identical rows are one node. Otherwise a pile of copies would fill each other's lists, in quadratic time.
    """

    unit: Floats
    """(nodes, dims)"""
    first_row: Rows
    """(nodes,), ascending."""
    node_of_row: Rows
    neighbours: NearestRows
    """Among nodes."""


def build_graph(unit: Floats, k: int = 5) -> NeighbourGraph:
    first_row, node_of_row = np.unique(first_copies(unit), return_inverse=True)
    distinct = unit if len(first_row) == len(unit) else unit[first_row]
    return NeighbourGraph(distinct, first_row, node_of_row, nearest_others(distinct, k))


def first_copies(vectors: Floats) -> Rows:
    """For each row, the first row that is identical to it: itself, if it is the first."""
    bits = np.ascontiguousarray(vectors, np.float32).view(np.uint32)
    # Sorting 64-bit hashes of the rows is far quicker than sorting the rows.
    multipliers = np.random.default_rng(0).integers(0, 2**64, bits.shape[1], np.uint64)
    _, first, copy_of = np.unique(np.einsum("ij,j->i", bits, multipliers), return_index=True, return_inverse=True)
    return first[copy_of]
