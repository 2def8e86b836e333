"""All of a camera's novelty that has to survive a restart."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from edgewatch.analysis.motion.usual import COLUMNS
from edgewatch.analysis.novelty.cells import EmbeddedSample
from edgewatch.analysis.novelty.reference import Entry
from edgewatch.analysis.novelty.things import MotionEvent, Thing
from edgewatch.analysis.novelty.threshold import History

_FEWEST_TO_JUDGE_BY = 8

MoverRows = Annotated[
    NDArray[np.float64],
    PlainValidator(lambda rows: np.array(rows, np.float64).reshape(-1, COLUMNS)),
    PlainSerializer(lambda rows: rows.tolist()),
]


@dataclass
class NoveltyState:
    entries: list[Entry] = field(default_factory=list)
    things: list[Thing] = field(default_factory=list)
    history: History = field(default_factory=History)
    first_met: dict[str, datetime] = field(default_factory=dict)
    """When each slot of conditions was first seen."""
    age_seconds: float = 0.0
    samples: int = 0
    verdict_ids: list[str] = field(default_factory=list)
    movers: MoverRows = field(default_factory=lambda: np.empty((0, COLUMNS)))
    motion_events: list[MotionEvent] = field(default_factory=list)

    def embedded_samples(self) -> list[EmbeddedSample]:
        return [held.sample for held in self.entries] + [m.sample for thing in self.things for m in thing.memories]

    def without_lost_frames(self) -> "NoveltyState":
        """Return the state without what rested on frames that were damaged or erased, which were read as None."""
        for thing in self.things:
            thing.memories = [memory for memory in thing.memories if memory.sample is not None]
        self.things = [thing for thing in self.things if thing.memories]
        before, self.entries = len(self.entries), [entry for entry in self.entries if entry.sample is not None]
        if len(self.entries) < min(before / 2, _FEWEST_TO_JUDGE_BY):
            # So few would make everything far, so the camera is young again.
            return NoveltyState(self.entries, self.things, verdict_ids=self.verdict_ids)
        return self
