"""The last pictures in which each part of the view was ordinary, to show what an item's place was like before."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from edgewatch.analysis.novelty.cells import Mask
from edgewatch.core.geometry import to_fractions, to_pixels
from edgewatch.core.pictures import fit_within
from edgewatch.core.types import Picture, Region, Sample

_MOST_PICTURES = 3
_LONGEST_SIDE = 960
_CHANGED_LEVELS, _FEWEST_CHANGED_SHARE, _MARGIN_PIXELS = 14, 0.04, 4


class EarlierPictures:
    """A quiet camera keeps one picture, and a busy one at most three."""

    def __init__(self) -> None:
        self._kept: list[tuple[Sample, Mask]] = []
        """Oldest first, each with the cells for which it is the last ordinary picture."""

    @property
    def last(self) -> Sample | None:
        return self._kept[-1][0] if self._kept else None

    def add(self, sample: Sample, ordinary: Mask, accounted_for: Mask) -> None:
        """`accounted_for` are the cells of things that have settled, which need no earlier picture any more."""
        older = ((kept, cells & ~ordinary & ~accounted_for) for kept, cells in self._kept)
        self._kept = [*((kept, cells) for kept, cells in older if cells.any()), (still(sample), ordinary)]
        if len(self._kept) > _MOST_PICTURES:
            # The oldest shows most of what the next one does, and a faint thing is only found after a while.
            (oldest, its_cells), (_, next_cells), *newer = self._kept
            self._kept = [(oldest, its_cells | next_cells), *newer]

    def before(self, cells: Mask) -> Sample | None:
        """Return the last picture in which all of those cells were ordinary."""
        pictures = (sample for sample, own in self._kept if (own & cells).any())
        return next(pictures, self.last)


def tightened(regions: Sequence[Region], picture: Picture, before: Picture) -> tuple[Region, ...]:
    """Shrink each region to its pixels that have changed. Features see past their cell, so regions are too wide."""
    size_wh = fit_within(picture.size_wh, _LONGEST_SIDE)
    now, then, tight = picture.bgr(size_wh), before.bgr(size_wh), []
    for region in regions:
        left, top, right, bottom = edges = to_pixels(region.xyxy, size_wh)[0].round().astype(int)
        difference = cv2.absdiff(now[top:bottom, left:right], then[top:bottom, left:right]).max(axis=2)
        changed = cv2.medianBlur(difference, 5) > _CHANGED_LEVELS
        if changed.mean() > _FEWEST_CHANGED_SHARE:
            x, y, width, height = cv2.boundingRect(changed.astype(np.uint8))
            inner = np.add([x, y, x + width, y + height], np.multiply([-1, -1, 1, 1], _MARGIN_PIXELS))
            edges = (inner + np.tile(edges[:2], 2)).clip(np.tile(edges[:2], 2), np.tile(edges[2:], 2))
        tight.append(replace(region, xyxy=tuple(round(edge, 5) for edge in to_fractions(edges, size_wh)[0].tolist())))
    return tuple(tight)


def still(sample: Sample) -> Sample:
    """Return the sample without the frames next to it, which would stay in memory with it."""
    return replace(sample, burst=tuple)
