"""The thing behind a far item, with a bounded memory of how it looks."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from edgewatch.analysis.novelty.cells import INT8_SCALE, EmbeddedSample, Grid, Mask
from edgewatch.analysis.novelty.conditions import COMPARABLE, Calendar
from edgewatch.analysis.novelty.distance import same_place
from edgewatch.analysis.novelty.reference import most_redundant
from edgewatch.core.types import Box, Change, Floats, VerdictKind, new_id

_LOCAL_MEMORIES, _SCENE_MEMORIES = 8, 24
_MOST_PATCHES = 96
_SETTLED_AFTER = timedelta(minutes=2)


@dataclass(frozen=True)
class FarThing:
    """A far thing that is in view, as rules see it."""

    id: str
    """The id of its far item, whether or not that item has a place in the day's budget."""
    boxes: tuple[Box, ...]
    change: Change
    still_since: datetime
    """When it came to where it is now. A thing that leaves and returns begins again."""
    novelty: float
    verdict: VerdictKind | None


@dataclass(eq=False)
class Memory:
    sample: EmbeddedSample
    boxes: list[Box]
    """Where the thing was."""
    core: Box
    """Its most unfamiliar cells."""
    others: list[Box] = field(default_factory=list)
    """Where other things were."""


@dataclass(eq=False)
class Thing:
    time: datetime
    last_seen: datetime
    in_place_since: datetime
    whole_scene: bool = False
    novelty: float = 0.0
    boxes: list[Box] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    ongoing: bool = True
    missed_samples: int = 0
    gone_seconds: float = 0.0
    """How long it has been missing in a light that would have shown it."""
    verdict: VerdictKind | None = None
    verdict_id: str | None = None
    offered_to_reference: bool = False
    """It has lasted a week. That happens once, so that an undo stands."""
    id: str = field(default_factory=new_id)
    """Its item's."""

    @property
    def settled(self) -> bool:
        return self.last_seen - self.in_place_since >= _SETTLED_AFTER

    def in_view(self) -> FarThing:
        change = Change.SCENE if self.whole_scene else Change.APPEARED
        return FarThing(self.id, tuple(self.boxes), change, self.in_place_since, self.novelty, self.verdict)

    def remember(self, memory: Memory, calendar: Calendar) -> None:
        self.memories.append(memory)
        if len(self.memories) > (_SCENE_MEMORIES if self.whole_scene else _LOCAL_MEMORIES):
            self.forget_one(calendar)

    def seen_in(self, time: datetime, calendar: Calendar, within: float = COMPARABLE) -> list[EmbeddedSample]:
        """Its memories from conditions like those of `time`."""
        samples = [memory.sample for memory in self.memories]
        gaps = calendar.gaps(time, [sample.time for sample in samples])
        return [sample for sample, gap in zip(samples, gaps, strict=True) if gap <= within]

    def before(self, time: datetime) -> list[Memory]:
        """Its memories from before `time`, or all of them if it has no others."""
        return [memory for memory in self.memories if memory.sample.time < time] or self.memories

    def forget_one(self, calendar: Calendar) -> None:
        del self.memories[most_redundant([memory.sample for memory in self.memories], calendar)]

    def distances(self, vectors: Floats, grid: Grid, asked: Mask) -> tuple[Floats, Floats]:
        """(rows, columns) to its own patches: anywhere, for the `asked` cells, and at the same position."""
        anywhere, here = np.ones(asked.shape, np.float32), np.ones(asked.shape, np.float32)
        queries = vectors[asked] / INT8_SCALE
        for memory in self.memories:
            own = grid.mask(memory.boxes)
            patches = memory.sample.cells[own].astype(np.float32)
            here[own] = np.minimum(here[own], 1 - np.vecdot(vectors[own], patches) / INT8_SCALE)
            patches = patches[:: 1 + len(patches) // _MOST_PATCHES]
            anywhere[asked] = np.minimum(anywhere[asked], 1 - (queries @ patches.T).max(axis=1, initial=0))
        return np.minimum(anywhere, here).clip(0), here.clip(0)

    def still_there(self, vectors: Floats, grid: Grid, reference_here: Floats) -> list[Box]:
        """Its boxes, if that place looks more like the thing than like the reference. It need not be far for that."""
        for memory in reversed(self.memories):
            core = grid.mask([memory.core])
            if core.any() and same_place(vectors, memory.sample, core).mean() < 0.8 * reference_here[core].mean():
                return memory.boxes
        return []
