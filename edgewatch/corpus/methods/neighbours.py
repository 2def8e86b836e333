"""Nearest neighbours by cosine distance. Every function takes rows of length 1 (`arrays.unit_rows`)."""

from dataclasses import dataclass
from threading import Lock
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.cells import BLOCK, Cells, chord
from edgewatch.corpus.methods.threads import blocks, on_all_cores
from edgewatch.datasets.arrays import Mask, Rows

EXACT_UP_TO = 8000
_PROMISED_RECALL = 0.98
_CHECKED_ROWS = 512


@dataclass(frozen=True, eq=False)
class NearestRows:
    """The rows that lie nearest to each of some queries."""

    rows: Rows
    """(queries, k), nearest first."""
    distances: Floats
    """(queries, k): 1 minus the cosine."""


def search(queries: Floats, base: Floats, k: int) -> NearestRows:
    """Each query's exact `k` nearest rows of `base`, or all of them if there are fewer."""
    k = min(k, len(base))
    if not k or not len(queries):
        return NearestRows(np.empty((len(queries), k), np.intp), np.empty((len(queries), k), np.float32))
    return _joined(on_all_cores(lambda rows: _scan(queries[rows], base, k), blocks(len(queries), 256)))


def nearest_others(unit: Floats, k: int) -> NearestRows:
    """Each row's `k` nearest other rows: exact for a small set, and with recall of at least 0.98 for a large one."""
    k = max(0, min(k, len(unit) - 1))
    if len(unit) <= EXACT_UP_TO:
        return _exact_others(unit, np.arange(len(unit)), k)
    return _CellSearch(unit, k).run()


def nearest(queries: Floats, base: Floats, k: int) -> NearestRows:
    """As `search`, but where both sets are large it looks only as far as a recall of 0.98 needs."""
    if min(len(queries), len(base)) <= max(BLOCK, k) or max(len(queries), len(base)) <= EXACT_UP_TO:
        return search(queries, base, k)
    cells, sample = Cells(base), queries[np.random.default_rng(0).choice(len(queries), _CHECKED_ROWS, replace=False)]
    ranks = cells.gaps(sample).argsort(axis=1).argsort(axis=1)
    last = int(_enough(np.take_along_axis(ranks, cells.of_row[search(sample, base, k).rows], axis=1)))

    def look(rows: slice) -> faiss.ResultHeap:
        gaps = cells.gaps(queries[rows])
        return _visit(queries[rows], base, cells, gaps <= np.partition(gaps, last, axis=1)[:, last, None], k)

    found = _joined(on_all_cores(look, blocks(len(queries), 4 * BLOCK)))
    exact = search(queries[short := found.rows[:, -1] < 0], base, k)
    found.rows[short], found.distances[short] = exact.rows, exact.distances
    return found


def nearest_within(queries: Floats, base: Floats, distance: float) -> Rows:
    """Each query's nearest row of `base`, or -1 if none is within `distance`. Exact at any size."""
    if not len(base) or not len(queries):
        return np.full(len(queries), -1)
    cells = Cells(base)

    def look(rows: slice) -> Rows:
        gaps = cells.gaps(queries[rows])
        # Among a fixed camera's frames nearly every cell is within the distance, but few are within the best so far.
        at_home = 1 - _visit(queries[rows], base, cells, gaps <= 0, 1).D
        heap = _visit(queries[rows], base, cells, gaps <= chord(at_home.clip(max=distance)) + 1e-3, 1)
        return np.where(heap.D[:, 0] >= 1 - distance - 1e-6, heap.I[:, 0], -1)

    return np.concatenate(on_all_cores(look, blocks(len(queries), 2 * BLOCK)))


def _visit(queries: Floats, base: Floats, cells: Cells, wanted: Mask, k: int) -> faiss.ResultHeap:
    """`wanted` is (queries, cells): where each looks."""
    heap = faiss.ResultHeap(len(queries), k, keep_max=True)
    for members, asking in zip(cells.members, wanted.T, strict=True):
        if len(near := np.flatnonzero(asking)):
            for part in blocks(len(members), BLOCK):
                heap.add_result_subset(near, queries[near] @ base[members[part]].T, members[part])
    heap.finalize()
    return heap


def _enough(needed: NDArray[Any]) -> float:
    """How far to look for the promised recall, given how far each true neighbour of a (rows, k) sample lies."""
    for reach in np.quantile(needed, np.linspace(0.993, 1, 8), method="higher"):
        recall = (needed <= reach).mean(axis=1)
        if recall.mean() - 4 * recall.std() / len(recall) ** 0.5 >= _PROMISED_RECALL:
            break
    return float(reach)


def _joined(heaps: list[faiss.ResultHeap]) -> NearestRows:
    return NearestRows(np.concatenate([heap.I for heap in heaps]), _distances(np.concatenate([h.D for h in heaps])))


def _scan(queries: Floats, base: Floats, k: int) -> faiss.ResultHeap:
    heap, everyone = faiss.ResultHeap(len(queries), k, keep_max=True), np.arange(len(queries))
    for part in blocks(len(base), BLOCK):
        heap.add_result_subset(everyone, queries @ base[part].T, np.arange(part.start, part.stop))
    heap.finalize()
    return heap


def _distances(cosines: Floats) -> Floats:
    return (1 - cosines).clip(0, 2)


def _exact_others(unit: Floats, rows: Rows, k: int) -> NearestRows:
    found = search(unit[rows], unit, k + 1)
    # Among copies a row need not come first in its own list.
    others = np.argsort(found.rows == rows[:, None], axis=1, kind="stable")[:, :k]
    return NearestRows(np.take_along_axis(found.rows, others, 1), np.take_along_axis(found.distances, others, 1))


class _CellSearch:
    """An inverted-file search of a set against itself, in which each product of two rows serves them both.

    A row visits the cells whose walls are near compared with its neighbours so far. How near is measured on this
    very set, so data with no structure costs more time, and not recall.
    """

    def __init__(self, unit: Floats, k: int) -> None:
        self._unit, self._k, self._cells = unit, k, Cells(unit)
        self._visited = faiss.ResultHeap(len(unit), k, keep_max=True)
        self._visitors = faiss.ResultHeap(len(unit), k, keep_max=True)
        self._lock = Lock()

    def run(self) -> NearestRows:
        on_all_cores(self._search_home, self._cells.members)
        radius = chord(1 - self._visited.D.min(axis=1)).clip(1e-4)
        self._plan_visits(radius * self._measure_reach(radius))
        on_all_cores(self._receive_visitors, range(len(self._cells)))
        return self._merge()

    def _search_home(self, members: Rows) -> None:
        vectors = self._unit[members]
        for part in blocks(len(members), max(1, BLOCK**2 // max(1, len(members)))):
            cosines = vectors[part] @ vectors.T
            np.fill_diagonal(cosines[:, part], -np.inf)
            self._visited.add_result_subset(members[part], cosines, members)

    def _measure_reach(self, radius: Floats) -> float:
        """The least share of its radius that a row must look across, judged by the true neighbours of a sample."""
        sample = np.random.default_rng(0).choice(len(self._unit), _CHECKED_ROWS, replace=False)
        first, second = np.repeat(sample, self._k), _exact_others(self._unit, sample, self._k).rows.ravel()
        there, back = (
            self._cells.gaps(self._unit[a])[np.arange(len(a)), self._cells.of_row[b]] / radius[a]
            for a, b in ((first, second), (second, first))
        )
        return _enough(np.minimum(there, back).reshape(-1, self._k))

    def _plan_visits(self, reach: Floats) -> None:
        cells = self._cells
        visits = np.zeros((len(cells), len(cells)))

        def plan(rows: slice) -> Rows:
            wanted = cells.gaps(self._unit[rows]) <= reach[rows, None]
            row, cell = np.nonzero(wanted)
            with self._lock:
                np.add.at(visits, (cells.of_row[rows][row], cell), 1.0)
            return np.packbits(wanted.T, axis=1)

        self._wanted = np.concatenate(on_all_cores(plan, blocks(len(self._unit), BLOCK)), axis=1)
        share = visits / cells.sizes.clip(1)[:, None]
        # Where two cells would mostly visit each other, it is cheaper for one to visit the other in full.
        self._in_full = share + share.T >= 1

    def _receive_visitors(self, cell: int) -> None:
        members, home = self._cells.members[cell], self._cells.of_row
        wanted = np.unpackbits(self._wanted[cell], count=len(home)).view(bool)
        visitors = np.flatnonzero(np.where(self._in_full[cell][home], home < cell, wanted))
        for hosts in (members[part] for part in blocks(len(members), BLOCK)):
            vectors = self._unit[hosts]
            for guests in (visitors[part] for part in blocks(len(visitors), 512)):
                cosines = self._unit[guests] @ vectors.T
                self._visitors.add_result_subset(hosts, cosines.T, guests)
                with self._lock:
                    self._visited.add_result_subset(guests, cosines, hosts)

    def _merge(self) -> NearestRows:
        visited, visitors = self._visited, self._visitors
        for column in visited.I.T:
            visitors.D[column[:, None] == visitors.I] = -np.inf
        rows, cosines = np.hstack([visited.I, visitors.I]), np.hstack([visited.D, visitors.D])
        best = np.argsort(-cosines, axis=1)[:, : self._k]
        rows, distances = np.take_along_axis(rows, best, 1), _distances(np.take_along_axis(cosines, best, 1))
        if len(short := np.flatnonzero(distances[:, -1] >= 2)):
            exact = _exact_others(self._unit, short, self._k)
            rows[short], distances[short] = exact.rows, exact.distances
        return NearestRows(rows, distances)
