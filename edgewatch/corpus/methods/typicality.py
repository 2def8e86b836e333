"""How much each row stands apart from its set, or stands for it. Both scores run from 0 to 1 within the set."""

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.cells import chord
from edgewatch.corpus.methods.graph import Graph
from edgewatch.corpus.methods.neighbours import search

_LANDMARKS = 1024
_NEAR_LANDMARKS = 12


def uniqueness(graph: Graph) -> Floats:
    """The harmonic mean of the distances to the nearest rows: one twin makes a row common, however lonely the pair."""
    distances = chord(graph.neighbours.distances).clip(1e-9)
    apart = distances.shape[1] / (1 / distances).sum(axis=1) if distances.size else np.ones(len(distances), np.float32)
    apart[np.bincount(graph.node_of_row) > 1] = 0
    return (apart / apart.max(initial=1e-9))[graph.node_of_row]


def representativeness(unit: Floats) -> Floats:
    """How close a row is to the nearest hundredth of the set, measured on a sample of it.

    A handful of copies is less than that, so they do not vouch for each other.
    """
    if len(unit) < 3:
        return np.ones(len(unit), np.float32)
    landmarks = np.random.default_rng(0).permutation(len(unit))[:_LANDMARKS]
    found = search(unit, unit[landmarks], _NEAR_LANDMARKS + 1)
    # The nearest may be the row itself, so it is left out for all alike.
    apart = chord(found.distances[:, 1:]).mean(axis=1)
    spread = np.ptp(apart)
    return (apart.max() - apart) / spread if spread > 1e-6 else np.ones(len(unit), np.float32)
