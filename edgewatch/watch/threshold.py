"""A camera's own thresholds, one for each measure of distance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from edgewatch.types import Floats
from edgewatch.watch.cells import EmbeddedSample, Mask
from edgewatch.watch.reference import Reference

# Each triple is for `anywhere`, `in_place` and `scene`.
# In a still scene the ordinary distances are sensor noise, and nothing that small is worth a look. These floors are
# shares of the distance between two unrelated cells, so that they hold for any embedder.
_FLOORS = np.array([0.25, 0.3, 0.25])
_ABOVE_MEDIAN = np.array([1.2, 1.6, 2.0])
# Items come in bursts, so aiming at the ceiling would hit it on half of all days.
_SHARES_OF_CEILING = np.array([0.1, 0.04, 0.03])
_MARGINS = np.array([1.0, 1.0, 1.15])
_FIXED_QUANTILES = (0.97, 1.0, 1.0)
_FIXED_MARGINS = np.array([1.0, 1.25, 1.25])
_LEAST_VARIETY = 0.3

_BLOCK_SECONDS = 600
_BLOCKS_KEPT = 14 * 86400 // _BLOCK_SECONDS
_BLOCKS_IN_ONE_DAY = 4


@dataclass
class History:
    """The peak distances of recent blocks of time. An event fills a block or two however many samples it lasts."""

    starts: list[float] = field(default_factory=list)
    peaks: list[list[float]] = field(default_factory=list)

    def record(self, time: datetime, levels: Floats, age_seconds: float) -> None:
        # A young camera has short blocks, so that it has enough of them within minutes.
        if self.starts and abs(time.timestamp() - self.starts[-1]) < min(_BLOCK_SECONDS, age_seconds / 30):
            levels = np.maximum(levels, self.peaks.pop())
        else:
            self.starts.append(time.timestamp())
        self.peaks.append(levels.round(4).tolist())
        del self.starts[:-_BLOCKS_KEPT], self.peaks[:-_BLOCKS_KEPT]

    def thresholds(self, reference: Reference, items_per_day: int) -> Floats:
        """Levels that were passed about as often as the ceiling allows, unless that would be mere noise."""
        peaks = np.array(self.peaks[:-1] or [[0.0] * 3])
        days = len({start // 86400 for start in self.starts})
        passed = [min(math.ceil(rate * days), len(peaks) // 2) for rate in items_per_day * _SHARES_OF_CEILING]
        high = np.sort(peaks, axis=0)[-1 - np.array(passed), range(3)]
        return np.maximum(high * _MARGINS, _floors(peaks, reference))


def fixed_thresholds(levels: Floats, reference: Reference) -> Floats:
    """For scoring with no items to budget: a high percentile of the reference's own `leave_out_levels`."""
    levels = levels if len(levels) else np.zeros((1, 3))
    high = [np.quantile(column, quantile) for column, quantile in zip(levels.T, _FIXED_QUANTILES, strict=True)]
    return np.maximum(high * _FIXED_MARGINS, _floors(levels, reference))


def leave_out_levels(reference: Reference, watched: Mask) -> Floats:
    """(entries, 3): each entry against the other days, or the other blocks of time where one day holds nearly all."""
    samples = [entry.sample for entry in reference.entries]
    block_of = dict(zip(samples, _blocks(samples), strict=True))

    def levels_of(sample: EmbeddedSample) -> Floats | None:
        others = reference.neighbours(sample, lambda entry: block_of[entry.sample] != block_of[sample])
        return others.distances(sample, sample.vectors(), watched).levels if others else None

    return np.array([levels for levels in map(levels_of, samples) if levels is not None]).reshape(-1, 3)


def _blocks(samples: Sequence[EmbeddedSample]) -> list[int]:
    seconds = np.array([sample.time.timestamp() for sample in samples])
    days = ((seconds - seconds.min()) // 86400).astype(int)
    if np.bincount(days).max() <= 0.75 * len(days):
        return days.tolist()
    ranks = np.argsort(np.argsort(seconds, kind="stable"))
    return (ranks * _BLOCKS_IN_ONE_DAY // len(ranks)).tolist()


def _floors(levels: Floats, reference: Reference) -> Floats:
    variety = max([entry.sample.variety for entry in reference.entries] + [_LEAST_VARIETY])
    return np.maximum(_FLOORS * variety, _ABOVE_MEDIAN * np.median(levels, axis=0))
