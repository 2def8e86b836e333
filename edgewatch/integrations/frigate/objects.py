"""The objects that Frigate is tracking, as far as its MQTT events tell. Times are this machine's, in Unix seconds."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field

_SAME_MOMENT = 0.5
_SILENT_FOR = 300
"""Frigate repeats each object every minute, so one this silent has ended unheard."""
_KEPT_AFTER_END = 60
_MOST_REPORTS, _MOST_OBJECTS = 64, 1000

_Finite = Annotated[float, Field(allow_inf_nan=False)]


class Report(BaseModel):
    """One object as Frigate last saw it."""

    id: str
    camera: str
    label: str
    box: tuple[_Finite, _Finite, _Finite, _Finite]
    """Left, top, right and bottom, in Frigate's `detect` pixels."""
    score: _Finite = 0
    top_score: _Finite | None = None
    """The best that the median of its recent scores has been: what Frigate holds against the threshold."""
    stationary: bool = False
    motionless_count: int = 0
    false_positive: bool = False

    @property
    def is_at_rest(self) -> bool:
        return self.stationary or self.motionless_count > 0


class ObjectEvent(BaseModel):
    """A message on Frigate's `events` topic."""

    type: Literal["new", "update", "end"]
    after: Report


@dataclass(frozen=True)
class Sighting:
    """An object that was in view at a given time."""

    report: Report
    is_placed: bool
    """Whether the box is where the object was at that time. Frigate reports one that moves only now and then."""


@dataclass
class _Object:
    began: float
    ends: float = math.inf
    reports: deque[tuple[float, Report]] = field(default_factory=lambda: deque(maxlen=_MOST_REPORTS))


class TrackedObjects:
    """The objects on one camera. Not thread-safe."""

    def __init__(self) -> None:
        self._objects: dict[str, _Object] = {}

    def hear(self, event: ObjectEvent, now: float) -> None:
        report = event.after
        self._objects = {key: one for key, one in self._objects.items() if now < one.ends + _KEPT_AFTER_END}
        if event.type == "end":
            if ended := self._objects.get(report.id):
                ended.ends = now
        elif not report.false_positive and (report.id in self._objects or len(self._objects) < _MOST_OBJECTS):
            tracked = self._objects.setdefault(report.id, _Object(now))
            tracked.ends = now + _SILENT_FOR
            tracked.reports.append((now, report))

    def at(self, time: float) -> list[Sighting]:
        # An event leaves Frigate a moment after its frame.
        present = [one for one in self._objects.values() if one.began - _SAME_MOMENT <= time < one.ends]
        nearest = [min(one.reports, key=lambda heard: abs(heard[0] - time)) for one in present]
        return [Sighting(report, report.is_at_rest or abs(then - time) <= _SAME_MOMENT) for then, report in nearest]

    def changed_between(self, start: float, end: float) -> bool:
        return any(start < one.reports[-1][0] or start < one.ends <= end for one in self._objects.values())
