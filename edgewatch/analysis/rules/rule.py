"""A rule says what should alert, where and when."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.rules.counts import in_zone
from edgewatch.config import RuleSettings
from edgewatch.config.rules import WEEKDAYS
from edgewatch.core.geometry import Outline
from edgewatch.core.types import Change, Detections, Floats

_CHANGES: dict[str | None, Change] = {"left": Change.APPEARED, "removed": Change.REMOVED, "motion": Change.MOTION}


@dataclass(frozen=True)
class RuleParameters:
    longest_absence: timedelta = timedelta(seconds=60)
    absence_share_of_stay: float = 0.1
    """The longer something has stayed, the likelier it is that it is only hidden for a moment."""
    jitter_share_of_box: float = 0.2
    """A detector's idea of where a box stands is often out by this share of the box's shorter side."""
    shortest_stay: timedelta = timedelta(seconds=30)
    """A thing that has not stood still for this long is passing, and was neither left nor removed."""


@dataclass(frozen=True)
class Rule:
    key: str
    """The same across restarts and edits."""
    settings: RuleSettings
    outline: Outline | None = None
    snoozed_until: datetime | None = None
    parameters: RuleParameters = RuleParameters()

    def applies_at(self, time: datetime, timezone: ZoneInfo) -> bool:
        local, hours, weekdays = time.astimezone(timezone), self.settings.hours, self.settings.weekdays
        day = local.weekday()
        if hours and hours.start < hours.end and not hours.start <= local.time() < hours.end:
            return False
        if hours and hours.start >= hours.end and local.time() < hours.start:
            if local.time() >= hours.end:
                return False
            day -= 1
        return weekdays is None or WEEKDAYS[day] in weekdays

    @property
    def dwell(self) -> timedelta:
        """How long the zone must be occupied. A thing that is left or removed has done its waiting before that."""
        return timedelta(seconds=0 if self.settings.when in ("left", "removed") else self.settings.dwell)

    def is_about(self, change: Change, still_for: timedelta) -> bool:
        """Say whether a far thing is of the kind that this rule's `when` names."""
        has_stayed = still_for >= max(self.parameters.shortest_stay, timedelta(seconds=self.settings.dwell))
        return change is _CHANGES.get(self.settings.when) and (has_stayed or change is Change.MOTION)

    def split(self, detections: Detections) -> tuple[Detections, Detections]:
        """The boxes of its class in its zone, and those outside it."""
        wanted = detections[np.array([self.settings.label in (None, label) for label in detections.labels], bool)]
        within = in_zone(wanted.xyxy, self.outline)
        return wanted[within], wanted[~within]

    def on_the_edge(self, xyxy: Floats) -> NDArray[np.bool_]:
        """Which boxes are so close to the zone's edge that a detector's jitter could put them on its other side."""
        if self.outline is None:
            return np.zeros(len(xyxy), bool)
        # A narrow zone must not be all edge.
        shorter = np.minimum(xyxy[:, 2:] - xyxy[:, :2], np.ptp(self.outline, axis=0)).min(axis=1)[:, None]
        jitter = self.parameters.jitter_share_of_box * shorter
        sides = [in_zone(xyxy + jitter * (x, y, x, y), self.outline) for x in (-1, 1) for y in (-1, 1)]
        return np.any(sides != in_zone(xyxy, self.outline), axis=0)
