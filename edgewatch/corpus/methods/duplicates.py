"""Near duplicates as groups, and leaks between splits."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.graph import NeighbourGraph
from edgewatch.corpus.methods.neighbours import nearest_others, nearest_within
from edgewatch.datasets.arrays import Rows

_LEAST_DISTANCE, _MOST_DISTANCE = 0.02, 0.15


@dataclass(frozen=True, eq=False)
class Duplicates:
    """Which rows of a set repeat each other."""

    group: Rows
    """Rows joined by a chain of near duplicates share a number, from 0 up. -1 for a row with none."""
    original: Rows
    """A kept row that this one repeats, or -1 for a row to keep."""


def usual_distance(graph: NeighbourGraph) -> float:
    """The cosine distance within which rows count as near duplicates: a fifth of the way to a usual fifth neighbour.

    Among varied photos a recompressed copy lies further from its original than a fixed camera's frames of
    different days lie from each other, so no one number suits both.
    """
    farthest = graph.neighbours.distances[:, -1:]
    fifth = float(np.median(farthest)) / 5 if farthest.size else 0
    return min(max(fifth, _LEAST_DISTANCE), _MOST_DISTANCE)


def find_duplicates(graph: NeighbourGraph, distance: float) -> Duplicates:
    """A slow pan is one long group, but it keeps a row wherever the picture has moved on by `distance`."""
    count = len(graph.unit)
    keeper, links = np.arange(count), []
    nodes, neighbours = np.arange(count), graph.neighbours
    while True:
        close = neighbours.distances <= distance
        pairs = np.stack([nodes[np.nonzero(close)[0]], nodes[neighbours.rows[close]]])
        links.append(pairs)
        _assign_keepers(keeper, pairs)
        # A list that is close to its end may have been cut short, so the keepers among those rows meet again.
        nodes = nodes[close.all(axis=1) & (keeper[nodes] == nodes)]
        if len(nodes) < 2:
            break
        neighbours = nearest_others(graph.unit[nodes], close.shape[1])
    _settle(keeper, graph.unit, distance)

    component = linked_parts(count, *np.concatenate(links, axis=1))[graph.node_of_row] if count else graph.node_of_row
    original = graph.first_row[keeper[graph.node_of_row]]
    return Duplicates(number_groups(component), np.where(original == np.arange(len(original)), -1, original))


def linked_parts(count: int, first: Rows, second: Rows) -> Rows:
    """A number for each of `count` rows, shared by those that a chain of links from `first` to `second` joins."""
    edges = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(edges, directed=False)[1]


def number_groups(parts: Rows) -> Rows:
    """Renumbers from 0 the parts that hold more than one row, and gives the other rows -1."""
    grouped, group = np.bincount(parts)[parts] > 1, np.full(len(parts), -1)
    group[grouped] = np.unique(parts[grouped], return_inverse=True)[1]
    return group


def _assign_keepers(keeper: Rows, pairs: Rows) -> None:
    earlier, later = np.sort(pairs, axis=0)
    order = np.lexsort((earlier, later))
    taken: dict[int, int] = {}
    for first, second in zip(earlier[order].tolist(), later[order].tolist(), strict=True):
        if first not in taken:
            taken.setdefault(second, first)
    keeper[list(taken)] = list(taken.values())


def _settle(keeper: Rows, unit: Floats, distance: float) -> None:
    """A row whose keeper was itself dropped in a later round needs another keeper in reach, or else stays."""
    nodes = np.arange(len(keeper))
    orphans, kept = np.flatnonzero(keeper[keeper] != keeper), np.flatnonzero(keeper == nodes)
    found = nearest_within(unit[orphans], unit[kept], distance)
    keeper[orphans] = np.where(found >= 0, kept[found], orphans)


def find_leaks(unit: Floats, splits: Rows, distance: float) -> Rows:
    """For each row, its nearest near duplicate in another split, or -1. None is missed. Split -1 takes no part."""
    leak, possible = np.full(len(unit), -1), splits >= 0
    numbers, sizes = np.unique(splits[possible], return_counts=True)
    for split in numbers[np.argsort(sizes)]:
        inside, outside = np.flatnonzero(splits == split), np.flatnonzero(possible & (splits != split))
        found = nearest_within(unit[inside], unit[outside], distance)
        leak[inside[found >= 0]] = outside[found[found >= 0]]
        # A row that is near nothing in the other splits is nobody's leak either.
        possible[inside[found < 0]] = False
    return leak
