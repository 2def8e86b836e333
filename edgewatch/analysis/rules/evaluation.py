"""A rule fires once for each occurrence, and clears when that is over."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from zoneinfo import ZoneInfo

from edgewatch.analysis.rules.rule import Rule
from edgewatch.core.types import Box, Detections, new_id


@dataclass
class Occurrence:
    """An unbroken stay of enough things in the zone."""

    since: datetime
    last_seen: datetime
    last_confident: datetime
    boxes: list[Box] = field(default_factory=list)
    track_ids: list[str] = field(default_factory=list)
    pictured: list[Box] = field(default_factory=list)
    """Its boxes in the frames that were kept."""
    misses: int = 0
    tentative: bool = False
    """Seen once, on the zone's edge. It begins only if it is seen again."""
    fired_as: str | None = None
    """The rule's name when it fired, under which it also clears."""
    interrupted: bool = False
    """Nobody was looking for a while, so what is there now may be something else."""
    id: str = field(default_factory=new_id)

    def own(self, found: Detections) -> Detections:
        return found[[row for row, track_id in enumerate(found.track_ids or ()) if track_id in self.track_ids]]

    def see(self, time: datetime, confident: Detections) -> None:
        self.last_seen = self.last_confident = time
        self.boxes = [tuple(box) for box in confident.xyxy.tolist()]
        self.track_ids = list(filter(None, confident.track_ids or ()))
        self.misses, self.interrupted = 0, False


class Step(StrEnum):
    FIRED = "fired"
    CONTINUED = "continued"
    CLEARED = "cleared"


Steps = list[tuple[Step, Occurrence]]


@dataclass
class RuleState:
    """The occurrences of one rule. A rule with `when` has one for each thing, and any other has at most one."""

    occurrences: list[Occurrence] = field(default_factory=list)
    last_fired: datetime | None = None

    def advance(self, rule: Rule, time: datetime, tracked: Detections, threshold: float, timezone: ZoneInfo) -> Steps:
        """Take in one sample's boxes, with their track ids. Only occurrences that have fired are reported."""
        if not rule.applies_at(time, timezone):
            return self.end(self.occurrences)
        found, outside = rule.split(tracked)
        confident, outside = found[found.confidence >= threshold], outside[outside.confidence >= threshold]
        if rule.settings.when:
            return self._advance_each(rule, time, confident, outside)
        if len(confident) < rule.settings.count:
            return self.end([one for one in self.occurrences if _has_left(one, rule, time, found, outside)])
        steps = self.end([one for one in self.occurrences if _is_superseded(one, rule, time, confident)])
        return steps + self._stay(next(iter(self.occurrences), None), rule, time, confident)

    def interrupt(self) -> None:
        for occurrence in self.occurrences:
            occurrence.interrupted = True

    def end(self, ended: Sequence[Occurrence]) -> Steps:
        self.occurrences = [one for one in self.occurrences if one not in ended]
        return [(Step.CLEARED, one) for one in ended if one.fired_as]

    def _advance_each(self, rule: Rule, time: datetime, found: Detections, outside: Detections) -> Steps:
        """A second bag is news although the first is still there."""
        by_track = {track_id: one for one in self.occurrences for track_id in one.track_ids}
        unseen = [one for one in self.occurrences if not len(one.own(found))]
        steps = self.end([one for one in unseen if _has_left(one, rule, time, found, outside)])
        for row, track_id in enumerate(found.track_ids or ()):
            steps += self._stay(by_track.get(track_id or ""), rule, time, found[[row]])
        return steps

    def _stay(self, occurrence: Occurrence | None, rule: Rule, time: datetime, confident: Detections) -> Steps:
        if occurrence is None:
            is_plain = (~rule.on_the_edge(confident.xyxy)).sum() >= rule.settings.count
            self.occurrences.append(occurrence := Occurrence(time, time, time, tentative=not is_plain))
        elif occurrence.tentative and time != occurrence.since:
            occurrence.since, occurrence.tentative = time, False
        occurrence.see(time, confident)
        if occurrence.fired_as:
            return [(Step.CONTINUED, occurrence)]
        has_dwelt = not occurrence.tentative and time - occurrence.since >= rule.dwell
        if not has_dwelt or self._is_snoozing(rule, time):
            return []
        occurrence.fired_as, self.last_fired = rule.settings.name, time
        return [(Step.FIRED, occurrence)]

    def _is_snoozing(self, rule: Rule, time: datetime) -> bool:
        if rule.snoozed_until and time < rule.snoozed_until:
            return True
        return self.last_fired is not None and 0 <= (time - self.last_fired).total_seconds() < rule.settings.snooze


def _has_left(occurrence: Occurrence, rule: Rule, time: datetime, inside: Detections, outside: Detections) -> bool:
    """Note a sample without enough confident boxes, and return whether the occurrence is over."""
    # A box that only dips under the threshold has not left.
    if len(occurrence.own(inside)) >= rule.settings.count:
        occurrence.last_seen, occurrence.misses = time, 0
        return False
    occurrence.misses += 1
    # What is seen well outside the zone is gone, not overlooked.
    if (~rule.on_the_edge(occurrence.own(outside).xyxy)).sum() == len(occurrence.track_ids):
        return True
    limits, absence = rule.parameters, abs(time - occurrence.last_seen)
    patience = limits.absence_share_of_stay * (occurrence.last_seen - occurrence.since)
    return absence >= limits.longest_absence or (occurrence.misses > 1 and absence >= patience)


def _is_superseded(old: Occurrence, rule: Rule, time: datetime, confident: Detections) -> bool:
    """An occurrence kept alive by a weak box, an outage or a clock that went back must not hide an arrival."""
    unsure_for = (time if old.interrupted else old.last_seen) - old.last_confident
    return time < old.since or (unsure_for >= rule.parameters.longest_absence and not len(old.own(confident)))
