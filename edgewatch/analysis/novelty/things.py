"""The thing behind a far item, with a bounded memory of how it looks."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from edgewatch.analysis.novelty.cells import INT8_SCALE, EmbeddedSample, Grid, Mask
from edgewatch.analysis.novelty.conditions import COMPARABLE, Calendar
from edgewatch.analysis.novelty.distance import same_place
from edgewatch.analysis.novelty.reference import most_redundant
from edgewatch.core.types import Box, Change, Floats, VerdictKind, new_id

_MOST_PATCHES = 96
_SETTLED_AFTER = timedelta(minutes=2)


@dataclass(frozen=True)
class FarThing:
    """A far thing that is in view, as rules see it."""

    id: str
    """The id of its far item, whether or not that item has a place in the day's budget."""
    boxes: tuple[Box, ...]
    change: Change
    since: datetime
    """When it was first seen."""
    still_since: datetime
    """When it came to where it is now. A thing that leaves and returns begins again."""
    novelty: float
    verdict: VerdictKind | None


@dataclass(eq=False)
class Memory:
    """One look of a thing: a sample that shows it, and where."""

    sample: EmbeddedSample
    boxes: list[Box]
    core: Box
    """Its most unfamiliar cells."""
    others: list[Box] = field(default_factory=list)
    """Where other things were."""


@dataclass
class MotionEvent:
    """Where the thing of an item moved unusually, and how much. It outlasts the thing, to await its verdict."""

    item_id: str
    path: Box
    level: float
    accepted_by: str | None = None
    """The verdict that made such motion ordinary there."""


@dataclass(eq=False)
class Thing:
    """What one far item is about."""

    time: datetime
    last_seen: datetime
    still_since: datetime
    change: Change
    novelty: float = 0.0
    boxes: list[Box] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    ongoing: bool = True
    missed_samples: int = 0
    gone_seconds: float = 0.0
    """How long its place has been seen empty, in a light that would have shown it."""
    moved_at: datetime | None = None
    """When it was last seen to move."""
    verdict: VerdictKind | None = None
    verdict_id: str | None = None
    offered_to_reference: bool = False
    """It has lasted a week. That happens once, so that an undo stands."""
    id: str = field(default_factory=new_id)
    """Its item's."""

    @property
    def whole_scene(self) -> bool:
        return self.change is Change.SCENE

    @property
    def quiet(self) -> bool:
        """Whether it is to be known again and passed over. A passage never comes again: the next is another."""
        return self.verdict is VerdictKind.NOTHING and self.change is not Change.MOTION

    @property
    def settled(self) -> bool:
        return self.last_seen - self.still_since >= _SETTLED_AFTER

    def in_view(self, change: Change) -> FarThing:
        return FarThing(self.id, tuple(self.boxes), change, self.time, self.still_since, self.novelty, self.verdict)

    def seen_in(self, time: datetime, calendar: Calendar, within: float = COMPARABLE) -> list[EmbeddedSample]:
        """Return its memories from conditions like those of `time`."""
        samples = [memory.sample for memory in self.memories]
        gaps = calendar.gaps(time, [sample.time for sample in samples])
        return [sample for sample, gap in zip(samples, gaps, strict=True) if gap <= within]

    def before(self, time: datetime) -> list[Memory]:
        """Return its memories from before `time`, or all of them if it has no others."""
        return [memory for memory in self.memories if memory.sample.time < time] or self.memories

    def forget_one(self, calendar: Calendar) -> None:
        del self.memories[most_redundant([memory.sample for memory in self.memories], calendar)]

    def distances(self, vectors: Floats, grid: Grid, asked: Mask) -> tuple[Floats, Floats]:
        """Return (rows, columns) distances to its own patches: anywhere, for the `asked` cells, and in place."""
        anywhere, here = np.ones(asked.shape, np.float32), np.ones(asked.shape, np.float32)
        queries = vectors[asked] / INT8_SCALE
        for memory in self.memories:
            own = grid.mask(memory.boxes)
            patches = memory.sample.cells[own].astype(np.float32)
            here[own] = np.minimum(here[own], 1 - np.vecdot(vectors[own], patches) / INT8_SCALE)
            patches = patches[:: 1 + len(patches) // _MOST_PATCHES]
            anywhere[asked] = np.minimum(anywhere[asked], 1 - (queries @ patches.T).max(axis=1, initial=0))
        return np.minimum(anywhere, here).clip(0), here.clip(0)

    def likest_in_place(self, vectors: Floats, grid: Grid, reference_here: Floats) -> tuple[float, list[Box]]:
        """Return how far its place is from its likest memory, over how far from the reference, and that one's boxes."""
        shares = [(np.inf, self.boxes)]
        for memory in reversed(self.memories):
            if (core := grid.mask([memory.core])).any():
                own, usual = same_place(vectors, memory.sample, core).mean(), reference_here[core].mean()
                shares.append((float(own / max(usual, 1e-6)), memory.boxes))
        return min(shares, key=lambda pair: pair[0])
