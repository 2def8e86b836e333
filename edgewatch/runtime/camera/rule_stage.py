"""The rule stage finds a camera's rule items, and says when a rule cannot see."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from time import monotonic
from zoneinfo import ZoneInfo

from edgewatch.analysis.rules.evaluation import Occurrence, RuleState, Step
from edgewatch.analysis.rules.rule import Rule
from edgewatch.analysis.tracking.tracker import Track, Tracker
from edgewatch.core.geometry import iou
from edgewatch.core.types import WHOLE_FRAME, Detections, Frame, Item, Reason
from edgewatch.core.wall_clock import utc_now
from edgewatch.integrations.events import Event, EventType
from edgewatch.review.ledger import Ledger
from edgewatch.runtime.camera.findings import Findings, finding_of
from edgewatch.runtime.camera.setup import CameraSetup
from edgewatch.storage.database.cameras import RuleStatus

logger = logging.getLogger(__name__)

_FRAMES_AN_OCCURRENCE = 3
_WITHOUT_A_CLASS = {
    "left": "something was left",
    "removed": "something was removed",
    "motion": "unusual motion",
    None: "something like its example",
}


@dataclass
class RuleMemory:
    states: dict[str, RuleState] = field(default_factory=dict)
    blind: dict[str, str] = field(default_factory=dict)
    """The names under which rules were reported as blind, by key."""
    tracks: list[Track] = field(default_factory=list)


class RuleStage:
    """It reads the tracker and the ledger, and changes neither."""

    def __init__(self, camera: str, memory: RuleMemory, tracker: Tracker, ledger: Ledger, timezone: ZoneInfo) -> None:
        self._camera, self._tracker, self._ledger, self._timezone = camera, tracker, ledger, timezone
        self._states, self._blind = memory.states, memory.blind
        self._checked: dict[str, float] = {}
        self._rules: Sequence[Rule] = ()
        self._unusable: Mapping[str, str] = {}
        self._overdue_seconds = 0.0
        self.interrupt()

    @property
    def track_ids(self) -> set[str]:
        return {track_id for one in self._occurrences() for track_id in one.track_ids}

    def memory(self) -> RuleMemory:
        return RuleMemory(self._states, self._blind, self._tracker.among(self.track_ids))

    def configure(self, setup: CameraSetup, now: datetime) -> Findings:
        """Rules that stay keep their state. Those that are gone clear what they had raised."""
        self._rules, self._unusable = setup.rules, setup.unusable
        self._overdue_seconds = setup.settings.interval + setup.settings.blind_after
        findings, names = Findings(), {rule.key: rule.settings.name for rule in setup.rules}
        for key, state in self._states.items():
            for occurrence in state.occurrences:
                occurrence.fired_as = names.get(key, key) if occurrence.fired_as == key else occurrence.fired_as
            for _, occurrence in () if key in names else state.end(state.occurrences):
                self._clear(occurrence, now, findings)
        self._blind = {key: names.get(key, key) if name == key else name for key, name in self._blind.items()}
        for key in self._blind.keys() - names.keys():
            self._see_again(key, now, findings, "has been turned off")
        self._states = {key: self._states.get(key, RuleState()) for key in names}
        self._checked = {key: self._checked.get(key, monotonic()) for key in names}
        return self._with_ongoing(findings)

    def applying(self, time: datetime) -> list[Rule]:
        return [rule for rule in self._rules if rule.applies_at(time, self._timezone)]

    def interrupt(self) -> None:
        for state in self._states.values():
            state.interrupt()

    def check(self, rule: Rule, frame: Frame, tracked: Detections, threshold: float) -> Findings:
        """Advance a rule by the tracked boxes of one sample."""
        findings, time = Findings(), frame.sample.time
        if rule.key in self._unusable:
            return findings
        if rule.snoozed_until:
            # A person snoozes by the clock on the wall, which is not that of a simulated camera.
            rule = replace(rule, snoozed_until=time + (rule.snoozed_until - utc_now()))
        self._note_checked(rule, time, frame.sample.received, findings)
        for step, occurrence in self._states[rule.key].advance(rule, time, tracked, threshold, self._timezone):
            if step is Step.CLEARED:
                self._clear(occurrence, time, findings)
                continue
            if step is Step.FIRED or self._wants_another_frame(occurrence):
                findings.items.append(self._finding(rule, occurrence, frame))
                occurrence.pictured += occurrence.boxes
                findings.changes_state = True
            # The whole frame only once: a car that stays for a week must not stop the reference from learning.
            findings.kept_out += [WHOLE_FRAME] if step is Step.FIRED else occurrence.boxes
        return self._with_ongoing(findings)

    def check_blindness(self, now: datetime, causes: Mapping[str, str]) -> Findings:
        """`causes` say, by key, why each rule would be blind if it is."""
        findings = Findings()
        for rule in self._rules:
            if not rule.applies_at(now, self._timezone):
                self._note_checked(rule, now, monotonic(), findings)
            elif self._is_overdue(rule) and rule.key not in self._blind:
                name = self._blind[rule.key] = rule.settings.name
                cause = self._unusable.get(rule.key) or causes[rule.key]
                message = f"The rule {name} on {self._camera} cannot fire: {cause.rstrip('.')}."
                logger.warning("%s", message)
                findings.events.append(
                    Event(self._camera, EventType.ALERT, "blind", now, message, details={"rule": name})
                )
                findings.changes_state = True
        return findings

    def statuses(self) -> dict[str, RuleStatus]:
        return {rule.settings.name: self._status(rule) for rule in self._rules}

    def _status(self, rule: Rule) -> RuleStatus:
        is_active = any(occurrence.fired_as for occurrence in self._states[rule.key].occurrences)
        return "blind" if rule.key in self._blind else "active" if is_active else "clear"

    def _occurrences(self) -> list[Occurrence]:
        return [occurrence for state in self._states.values() for occurrence in state.occurrences]

    def _with_ongoing(self, findings: Findings) -> Findings:
        findings.ongoing[Reason.RULE] = {one.id: one.last_seen for one in self._occurrences()}
        return findings

    def _is_overdue(self, rule: Rule) -> bool:
        return monotonic() - self._checked[rule.key] > self._overdue_seconds

    def _note_checked(self, rule: Rule, time: datetime, received: float, findings: Findings) -> None:
        self._checked[rule.key] = max(received, self._checked[rule.key])
        if rule.key in self._blind and not self._is_overdue(rule):
            self._see_again(rule.key, time, findings, "is no longer blind")

    def _see_again(self, key: str, time: datetime, findings: Findings, how: str) -> None:
        name = self._blind.pop(key)
        message = f"The rule {name} on {self._camera} {how}."
        findings.events.append(Event(self._camera, EventType.CLEARED, "blind", time, message, details={"rule": name}))
        findings.changes_state = True

    def _wants_another_frame(self, occurrence: Occurrence) -> bool:
        entry = self._ledger.entry_of(occurrence.id)
        has_room = entry is not None and not entry.reviewed and len(entry.frame_ids) < _FRAMES_AN_OCCURRENCE
        return has_room and not iou(occurrence.boxes, occurrence.pictured).any()

    def _finding(self, rule: Rule, occurrence: Occurrence, frame: Frame) -> Item:
        name, label, count = rule.settings.name, rule.settings.label, len(occurrence.boxes)
        subject = label or _WITHOUT_A_CLASS[rule.settings.when]
        what = f"{count} x {label}" if label and count > 1 else subject
        details = {"rule": name, "label": label, "count": count, "message": f"{name}: {what} on {self._camera}."}
        finding = finding_of(self._camera, Reason.RULE, frame, occurrence.boxes, **details)
        track_ids = self._tracker.same_things(occurrence.track_ids)
        return replace(
            finding, id=occurrence.id, time=occurrence.since, title=f"{name}: {subject}", track_ids=track_ids
        )

    def _clear(self, occurrence: Occurrence, time: datetime, findings: Findings) -> None:
        entry, name = self._ledger.entry_of(occurrence.id), occurrence.fired_as
        message, item = f"{name} on {self._camera} has cleared.", entry.id if entry else occurrence.id
        findings.events.append(
            Event(self._camera, EventType.CLEARED, "rule", time, message, item, details={"rule": name})
        )
        findings.ended[occurrence.id], findings.changes_state = occurrence.last_seen, True
