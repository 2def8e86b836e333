"""When a rule fires and when it clears: once for each occurrence."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.rules.counts import in_zone
from edgewatch.config import RuleSettings
from edgewatch.config.rules import WEEKDAYS
from edgewatch.core.geometry import Outline, as_boxes, iou
from edgewatch.core.types import Box, Detections, Floats, new_id

_LONGEST_ABSENCE_SECONDS = 60
_ABSENCE_PER_STAY = 0.1
_SAME_PLACE = 0.5
_JITTER = 0.2
"""Of a box's shorter side: how far a detector's idea of where it stands is often out."""


@dataclass(frozen=True)
class Rule:
    key: str
    """The same across restarts and edits."""
    settings: RuleSettings
    outline: Outline | None = None
    snoozed_until: datetime | None = None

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
        jitter = _JITTER * np.minimum(xyxy[:, 2:] - xyxy[:, :2], np.ptp(self.outline, axis=0)).min(axis=1)[:, None]
        sides = [in_zone(xyxy + jitter * (x, y, x, y), self.outline) for x in (-1, 1) for y in (-1, 1)]
        return np.any(sides != in_zone(xyxy, self.outline), axis=0)


@dataclass
class Occurrence:
    """An unbroken stay of enough objects in the zone."""

    since: datetime
    last_seen: datetime
    last_confident: datetime
    boxes: list[Box] = field(default_factory=list)
    bystanders: list[Box] = field(default_factory=list)
    """The boxes of the same class that were outside the zone at that time."""
    pictured: list[Box] = field(default_factory=list)
    """Its boxes in the frames that were kept."""
    misses: int = 0
    tentative: bool = False
    """Seen once, on the zone's edge. It begins only if it is seen again."""
    fired: bool = False
    interrupted: bool = False
    """Nobody was looking for a while, so what is there now may be something else."""
    id: str = field(default_factory=new_id)

    @property
    def patience(self) -> timedelta:
        """The longer something has stayed, the likelier it is that it is only hidden for a moment."""
        return min(_ABSENCE_PER_STAY * (self.last_seen - self.since), timedelta(seconds=_LONGEST_ABSENCE_SECONDS))

    def stands_on(self, found: Detections) -> int:
        return int((iou(found.xyxy, self.boxes) > _SAME_PLACE).any(axis=1).sum())

    def walked_out(self, rule: Rule, outside: Floats) -> bool:
        """Whether each of its boxes has moved to just outside the zone. Then it is gone, not overlooked."""
        # Bystanders choose first: where two people have merged into one box, it shows only one of them.
        for number, box in enumerate(as_boxes(self.bystanders + self.boxes)):
            steps = np.abs(outside - box).max(axis=1)
            is_near = steps.min(initial=np.inf) < (box[2:] - box[:2]).max()
            if number >= len(self.bystanders) and (not is_near or rule.on_the_edge(outside[[steps.argmin()]]).any()):
                return False
            outside = np.delete(outside, steps.argmin(), axis=0) if is_near else outside
        return True


class Step(StrEnum):
    FIRED = "fired"
    CONTINUED = "continued"
    CLEARED = "cleared"


@dataclass
class RuleState:
    occurrence: Occurrence | None = None
    last_fired: datetime | None = None

    def advance(
        self, rule: Rule, time: datetime, detections: Detections, cut: float, timezone: ZoneInfo
    ) -> list[tuple[Step, Occurrence]]:
        """Take in one sample's detections. Only occurrences that have fired are reported."""
        if not rule.applies_at(time, timezone):
            return self._end()
        found, outside = rule.split(detections)
        confident = found[found.confidence >= cut]
        if len(confident) < rule.settings.count:
            return self._fade(rule, time, found, outside[outside.confidence >= cut])

        steps = self._end() if self._is_newcomer(time, confident) else []
        if (occurrence := self.occurrence) is None:
            is_plain = (~rule.on_the_edge(confident.xyxy)).sum() >= rule.settings.count
            occurrence = self.occurrence = Occurrence(time, time, time, tentative=not is_plain)
        elif occurrence.tentative and time != occurrence.since:
            occurrence.since, occurrence.tentative = time, False
        occurrence.last_seen = occurrence.last_confident = time
        occurrence.boxes = [tuple(box) for box in confident.xyxy.tolist()]
        occurrence.bystanders = [tuple(box) for box in outside.xyxy.tolist()]
        occurrence.misses, occurrence.interrupted = 0, False
        if occurrence.fired:
            return [(Step.CONTINUED, occurrence)]
        has_dwelt = not occurrence.tentative and (time - occurrence.since).total_seconds() >= rule.settings.dwell
        if has_dwelt and not self._snoozing(rule, time):
            occurrence.fired, self.last_fired = True, time
            steps.append((Step.FIRED, occurrence))
        return steps

    def interrupt(self) -> None:
        if self.occurrence:
            self.occurrence.interrupted = True

    def _fade(
        self, rule: Rule, time: datetime, found: Detections, outside: Detections
    ) -> list[tuple[Step, Occurrence]]:
        occurrence = self.occurrence
        if occurrence is None:
            return []
        # A box that only dips under the cut has not left.
        if occurrence.stands_on(found) >= rule.settings.count:
            occurrence.last_seen, occurrence.misses = time, 0
            return []
        occurrence.misses += 1
        absence = abs(time - occurrence.last_seen)
        walked_out = occurrence.walked_out(rule, outside.xyxy)
        gone = walked_out or (occurrence.misses > 1 and absence >= occurrence.patience)
        return self._end() if gone or absence.total_seconds() >= _LONGEST_ABSENCE_SECONDS else []

    def _is_newcomer(self, time: datetime, confident: Detections) -> bool:
        """An occurrence kept alive by a weak box, an outage or a clock that went back must not hide an arrival."""
        old = self.occurrence
        if old is None:
            return False
        unsure_for = ((time if old.interrupted else old.last_seen) - old.last_confident).total_seconds()
        return time < old.since or (unsure_for >= _LONGEST_ABSENCE_SECONDS and not old.stands_on(confident))

    def _snoozing(self, rule: Rule, time: datetime) -> bool:
        if rule.snoozed_until and time < rule.snoozed_until:
            return True
        return self.last_fired is not None and 0 <= (time - self.last_fired).total_seconds() < rule.settings.snooze

    def _end(self) -> list[tuple[Step, Occurrence]]:
        ended, self.occurrence = self.occurrence, None
        return [(Step.CLEARED, ended)] if ended and ended.fired else []
