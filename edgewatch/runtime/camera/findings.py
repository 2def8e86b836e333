"""Findings are what a camera's stages return. The pipeline turns them into items and alerts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import inf
from typing import Any

from edgewatch.analysis.novelty.cells import Grid
from edgewatch.core.types import Box, Frame, Item, Reason, Region, Score, new_id
from edgewatch.integrations.events import Event, EventType
from edgewatch.storage.journal.journal import Record


@dataclass
class Findings:
    items: list[Item] = field(default_factory=list)
    """What is new or has changed, each with one reason."""
    ongoing: dict[Reason, Mapping[str, datetime | None]] = field(default_factory=dict)
    """For each reason named, all the findings that go on, by id, with when they were last seen. The others end."""
    ended: dict[str, datetime] = field(default_factory=dict)
    """The findings that are over, by id, with when they were last seen."""
    absorbed: list[Item] = field(default_factory=list)
    """The changes that have lasted so long that they are to be accepted."""
    events: list[Event] = field(default_factory=list)
    """Those that are not an item's own alert."""
    writes: list[Record] = field(default_factory=list)
    kept_out: list[Box] = field(default_factory=list)
    """What the reference must not learn from this sample."""
    changes_state: bool = False
    """The stage has something new to remember across a restart."""


def finding_of(camera: str, reason: Reason, frame: Frame, boxes: Sequence[Box] = (), **details: Any) -> Item:
    """Make a finding of one frame. It goes on while its `boxes` do. With none, it is over at once."""
    # Whatever is far in the frame has an item of its own, which a doubt beside it must not outrank.
    most = 1.0 if reason is Reason.DOUBT else inf
    regions = tuple(Region(box, min(_novelty_in(box, frame.score), most)) for box in boxes)
    novelty = max((region.novelty for region in regions), default=_novelty_in(None, frame.score))
    kept = replace(frame, id=new_id(), regions=regions)
    return Item(camera, frame.sample.time, frame.sample.time, {reason}, novelty, [kept], bool(boxes), details)


def fault_cleared(camera: str, fault: Reason, item_id: str, time: datetime, message: str) -> Event:
    return Event(camera, EventType.CLEARED, "fault", time, message, item_id, details={"fault": fault.value})


def _novelty_in(box: Box | None, score: Score | None) -> float:
    """A box's own, not that of a far thing elsewhere in its frame."""
    if score is None or score.learning:
        return 0.0
    if box is None:
        return score.novelty
    rows, columns = score.heat.shape
    return float(score.heat[Grid(rows, columns, score.area).mask([box])].max(initial=0))
