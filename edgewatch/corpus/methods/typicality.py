"""How much each row stands apart from its set, or stands for it. Both scores run from 0 to 1 within the set."""

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.cells import chord
from edgewatch.corpus.methods.graph import NeighbourGraph, build_graph
from edgewatch.corpus.methods.neighbours import search

_LANDMARKS = 1024
_NEAR_LANDMARKS = 12
_WIDE_WEIGHT = 0.25


def uniqueness(graph: NeighbourGraph) -> Floats:
    """The harmonic mean of the distances to the nearest rows: one twin makes a row common, however lonely the pair."""
    distances = chord(graph.neighbours.distances).clip(1e-9)
    apart = distances.shape[1] / (1 / distances).sum(axis=1) if distances.size else np.ones(len(distances), np.float32)
    apart[np.bincount(graph.node_of_row) > 1] = 0
    return (apart / apart.max(initial=1e-9))[graph.node_of_row]


def representativeness(unit: Floats, graph: NeighbourGraph | None = None) -> Floats:
    """How close a row is to its few nearest rows and, with less weight, to the nearest hundredth of the set.

    The first puts outliers below the members of any cluster, however small. The second puts large clusters' centres
    on top.
    """
    if len(unit) < 3:
        return np.ones(len(unit), np.float32)
    landmarks = np.random.default_rng(0).permutation(len(unit))[:_LANDMARKS]
    # The nearest may be the row itself, so it is left out for all alike.
    wide = chord(search(unit, unit[landmarks], _NEAR_LANDMARKS + 1).distances[:, 1:]).mean(axis=1)
    near = _isolation(graph or build_graph(unit))
    # Lying closer together than usual earns nothing, or a handful of copies would be the most typical rows of all.
    apart = near.clip(max(float(np.median(near)), 1e-3)) ** (1 - _WIDE_WEIGHT) * wide**_WIDE_WEIGHT
    spread = np.ptp(apart)
    return (apart.max() - apart) / spread if spread > 1e-6 else np.ones(len(unit), np.float32)


def _isolation(graph: NeighbourGraph) -> Floats:
    """Each row's distance to its second nearest row, so that the two of a lonely pair do not vouch for each other."""
    distances = np.pad(chord(graph.neighbours.distances[:, :2]), [(0, 0), (1, 0)])
    copies = np.bincount(graph.node_of_row)
    return distances[np.arange(len(copies)), (3 - copies).clip(0, distances.shape[1] - 1)][graph.node_of_row]
