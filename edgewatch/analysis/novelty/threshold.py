"""A camera's own thresholds, one for each measure of distance."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from edgewatch.analysis.novelty.distance import MEASURES, MOTION
from edgewatch.analysis.novelty.parameters import ThresholdParameters
from edgewatch.core.types import Floats

_BLOCK_SECONDS = 600
_BLOCKS_KEPT = 14 * 86400 // _BLOCK_SECONDS
_FEWEST_BLOCKS = 30
_OUTGROWN_SHARE = 0.2
_JUST_ORDINARY = 0.8


@dataclass
class Block:
    """The highest level of each measure in one stretch of time."""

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
        if blocks and abs(time.timestamp() - blocks[-1].start) < min(_BLOCK_SECONDS, age_seconds / _FEWEST_BLOCKS):
            blocks[-1].peaks = np.maximum(levels.round(4), blocks[-1].peaks).tolist()
            blocks[-1].samples += 1
            return
        blocks.append(Block(time.timestamp(), age_seconds, levels.round(4).tolist()))
        # Its earliest distances were to a much thinner reference, and would keep the thresholds up for days.
        blocks[:] = [block for block in blocks[-_BLOCKS_KEPT:] if block.age_seconds >= _OUTGROWN_SHARE * age_seconds]

    def thresholds(self, variety: float, items_per_day: int, parameters: ThresholdParameters) -> Floats:
        """Return levels that were passed about as often as the ceiling allows, unless that would be mere noise.

        `variety` is the mean distance between two cells of one picture.
        """
        peaks = np.array([block.peaks for block in self.blocks[:-1]] or [[0.0] * MEASURES])
        days = len({block.start // 86400 for block in self.blocks})
        allowed = items_per_day * (np.multiply(parameters.shares_of_ceiling, days) + parameters.burst_days)
        most = sum(block.samples for block in self.blocks) * parameters.most_passing_share * items_per_day
        passed = np.ceil(allowed.clip(max=min(most, len(peaks) // 2))).astype(int)
        high = np.sort(peaks, axis=0)[-1 - passed, range(MEASURES)] * parameters.margins
        noise = np.multiply(parameters.noise_shares, max(variety, parameters.least_variety))
        noise[MOTION] = parameters.least_motion
        floors = np.maximum(noise, np.median(peaks, axis=0) * parameters.above_median)
        return np.maximum(high * (1 + parameters.young_margin * len(peaks) ** -0.5), floors)


def counted_already(levels: Floats, thresholds: Floats) -> Floats:
    """Lower the levels of a known thing. Thresholds budget items, so a thing passes one once, however long it stays."""
    return np.where(levels > thresholds, _JUST_ORDINARY * thresholds, levels)
