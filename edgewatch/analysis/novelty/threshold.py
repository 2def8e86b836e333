"""A camera's own thresholds, one for each measure of distance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid, Mask
from edgewatch.analysis.novelty.distance import ANYWHERE, LASTING, MEASURES, Distances
from edgewatch.analysis.novelty.gauge import Gauge
from edgewatch.analysis.novelty.reference import Entry, Reference
from edgewatch.analysis.novelty.strangeness import Strangeness
from edgewatch.core.types import Floats

# Each row of four is for `anywhere`, `lasting`, `in_place` and `scene`.
# In a still scene the ordinary distances are sensor noise, and nothing that small is worth a look. These floors are
# shares of the distance between two unrelated cells, so that they hold for any embedder.
_FLOORS = np.array([0.22, 0.3, 0.3, 0.4])
_ABOVE_MEDIAN = np.array([1.2, 1.2, 1.6, 2.0])
# Items come in bursts, so aiming at the ceiling would hit it on half of all days.
_SHARES_OF_CEILING = np.array([0.07, 0.07, 0.04, 0.03])
_BURST = 0.1
_JUST_ORDINARY = 0.8
_MOST_PASSING = 0.004
_MARGINS = np.array([1.02, 1.02, 1.0, 1.15])
_FIXED_QUANTILES = (0.97, 0.97, 1.0, 1.0)
_FIXED_MARGINS = np.array([1.03, 1.0, 1.5, 1.25])
_STILL_MARGIN, _ALL_OVER = 2.5, 0.3
_LEAST_VARIETY = 0.24

_BLOCK_SECONDS = 600
_BLOCKS_KEPT = 14 * 86400 // _BLOCK_SECONDS
_OUTGROWN = 0.2
_BLOCKS_IN_ONE_DAY = 4
_FOLDS = 8


@dataclass
class Block:
    start: float
    age_seconds: float
    """The camera's, at that time."""
    peaks: list[float]
    samples: int = 1


@dataclass
class History:
    """The peak distances of recent blocks of time. An event fills a block or two however many samples it lasts."""

    blocks: list[Block] = field(default_factory=list)

    def record(self, time: datetime, levels: Floats, age_seconds: float) -> None:
        blocks = self.blocks
        # A young camera has short blocks, so that it has enough of them within minutes.
        if blocks and abs(time.timestamp() - blocks[-1].start) < min(_BLOCK_SECONDS, age_seconds / 30):
            blocks[-1].peaks = np.maximum(levels.round(4), blocks[-1].peaks).tolist()
            blocks[-1].samples += 1
            return
        blocks.append(Block(time.timestamp(), age_seconds, levels.round(4).tolist()))
        # Its earliest distances were to a much thinner reference, and would keep the thresholds up for days.
        blocks[:] = [block for block in blocks[-_BLOCKS_KEPT:] if block.age_seconds >= _OUTGROWN * age_seconds]

    def thresholds(self, reference: Reference, items_per_day: int) -> Floats:
        """Levels that were passed about as often as the ceiling allows, unless that would be mere noise."""
        peaks = np.array([block.peaks for block in self.blocks[:-1]] or [[0.0] * MEASURES])
        days = len({block.start // 86400 for block in self.blocks})
        # A time-lapse has few samples a day, and most of them are ordinary all the same.
        most = min(sum(block.samples for block in self.blocks) * _MOST_PASSING * items_per_day, len(peaks) // 2)
        passed = np.ceil(np.minimum(items_per_day * (_SHARES_OF_CEILING * days + _BURST), most)).astype(int)
        high = np.sort(peaks, axis=0)[-1 - passed, range(MEASURES)]
        # A short history has not met its rarer ordinary sights yet.
        return np.maximum(high * _MARGINS * (1 + len(peaks) ** -0.5), _floors(peaks, reference))


def counted_already(levels: Floats, thresholds: Floats) -> Floats:
    """Thresholds budget items, so a thing passes one once, however long it stays and however its look changes."""
    return np.where(levels > thresholds, _JUST_ORDINARY * thresholds, levels)


def fixed_gauge(reference: Reference, grid: Grid, watched: Mask, decoys: NDArray[np.int8] | None) -> Gauge:
    """For scoring with no items to budget: a high percentile of the reference's own distances."""
    ordinary = [distances for _, distances in leave_out(reference, watched, decoys)]
    levels = np.array([distances.levels for distances in ordinary] or [np.zeros(MEASURES)])
    high = [np.quantile(column, quantile) for column, quantile in zip(levels.T, _FIXED_QUANTILES, strict=True)]
    thresholds = np.maximum(high * _FIXED_MARGINS, _floors(levels, reference))
    thresholds[LASTING] = np.inf  # A sample on its own cannot show what stays.
    # Traffic in one corner should not hide a bag left where nothing ever moves. Traffic all over may go anywhere.
    liveliest = np.max([distances.prominent for distances in ordinary] or [watched * 0.0], axis=0)
    by_cell, noise = (
        _STILL_MARGIN * cv2.dilate(liveliest, np.ones((5, 5), np.uint8)),
        _noise_floors(reference)[ANYWHERE],
    )
    spread = (by_cell > noise)[watched].mean() / _ALL_OVER
    return Gauge(thresholds, grid, by_cell.clip(max(noise, spread * thresholds[ANYWHERE])))


def leave_out(
    reference: Reference, watched: Mask, decoys: NDArray[np.int8] | None = None
) -> Iterator[tuple[datetime, Distances]]:
    """Each entry against the other days, or against the other blocks of time where one day holds nearly all.

    With `decoys`, strangeness too is fitted without it: a fit finds its own frames less strange than any others.
    """
    samples = [entry.sample for entry in reference.entries]
    block_of = dict(zip(samples, _blocks(samples), strict=True))

    def outside(block: int) -> Callable[[Entry], bool]:
        return lambda entry: block_of[entry.sample] != block

    @cache
    def strangeness(fold: int) -> Strangeness:
        if decoys is None:
            return reference.strangeness
        fitted = Strangeness()
        fitted.fit(reference.typical_cells(lambda entry: block_of[entry.sample] % _FOLDS != fold), decoys)
        return fitted

    for sample, block in block_of.items():
        if others := reference.neighbours(sample, outside(block)):
            others = replace(others, strangeness=strangeness(block % _FOLDS))
            yield sample.time, others.distances(sample, sample.vectors(), watched)


def _blocks(samples: Sequence[EmbeddedSample]) -> list[int]:
    seconds = np.array([sample.time.timestamp() for sample in samples])
    days = ((seconds - seconds.min()) // 86400).astype(int)
    if np.bincount(days).max() <= 0.75 * len(days):
        return np.unique(days, return_inverse=True)[1].tolist()
    ranks = np.argsort(np.argsort(seconds, kind="stable"))
    return (ranks * _BLOCKS_IN_ONE_DAY // len(ranks)).tolist()


def _floors(levels: Floats, reference: Reference) -> Floats:
    return np.maximum(_noise_floors(reference), _ABOVE_MEDIAN * np.median(levels, axis=0))


def _noise_floors(reference: Reference) -> Floats:
    return _FLOORS * max([entry.sample.variety for entry in reference.entries] + [_LEAST_VARIETY])
