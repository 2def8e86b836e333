"""The last pictures in which each part of the view was ordinary, to show what an item's place was like before."""

from dataclasses import replace

from edgewatch.analysis.novelty.cells import Mask
from edgewatch.core.types import Sample

_MOST_PICTURES = 3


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


def still(sample: Sample) -> Sample:
    """Return the sample without the frames next to it, which would stay in memory with it."""
    return replace(sample, burst=tuple)
