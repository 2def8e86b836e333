"""A camera's rules: their items and alerts, and the alert of a rule that cannot see."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from time import monotonic
from zoneinfo import ZoneInfo

from edgewatch.analysis.rules.appearance import MATCH
from edgewatch.analysis.rules.evaluation import Occurrence, Rule, RuleState, Step
from edgewatch.core.geometry import from_crop, iou
from edgewatch.core.types import WHOLE_FRAME, Box, Detections, Floats, Frame, Reason
from edgewatch.runtime.camera.briefing import Briefing
from edgewatch.runtime.camera.findings import finding_of
from edgewatch.runtime.camera.recorder import Recorder
from edgewatch.storage.database.cameras import RuleStatus

logger = logging.getLogger(__name__)

_FRAMES_AN_OCCURRENCE = 3


@dataclass
class _Memory:
    states: dict[str, RuleState] = field(default_factory=dict)
    blind: set[str] = field(default_factory=set)


class RuleStage:
    def __init__(self, recorder: Recorder, briefing: Briefing, timezone: ZoneInfo) -> None:
        self._recorder, self._timezone = recorder, timezone
        self._memory = recorder.recall("rules", _Memory)
        self._checked: dict[str, float] = {}
        self._matches: dict[str, Detections] = {}
        self._briefing = briefing
        self.brief(briefing)
        self.interrupt()

    def brief(self, briefing: Briefing) -> None:
        """Rules that stay keep their state."""
        self._briefing = briefing
        rules = [rule.key for rule in briefing.rules]
        self._memory.states = {key: self._memory.states.get(key, RuleState()) for key in rules}
        self._memory.blind &= set(rules)
        self._checked = {key: self._checked.get(key, monotonic()) for key in rules}
        self._matches = {}
        alive = {state.occurrence.id for state in self._memory.states.values() if state.occurrence}
        for finding_id in set(self._recorder.ongoing(Reason.RULE)) - alive:
            self._recorder.end(finding_id, Reason.RULE)

    def applies_at(self, time: datetime) -> bool:
        return any(rule.applies_at(time, self._timezone) for rule in self._briefing.rules)

    def interrupt(self) -> None:
        for state in self._memory.states.values():
            state.interrupt()

    def check_classes(self, frame: Frame, knows: Callable[[str], bool]) -> list[Box]:
        """Advance the rules that have a class. Returns what must stay out of the reference."""
        if frame.detections is None or frame.cut is None:
            return []
        rules = [rule for rule in self._briefing.rules if rule.settings.label and knows(rule.settings.label)]
        return [box for rule in rules for box in self._advance(rule, frame, frame.detections, frame.cut)]

    def check_appearances(self, frame: Frame, cells: Callable[[], Floats], *, changed: bool) -> list[Box]:
        """As `check_classes`, for the rules that have none."""
        appearances = self._briefing.appearances
        if appearances and (changed or not self._matches):
            frame_cells = cells()
            for key, appearance in appearances.items():
                found = appearance.find(frame_cells)
                self._matches[key] = replace(found, xyxy=from_crop(found.xyxy, self._briefing.settings.crop))
        rules = [rule for rule in self._briefing.rules if rule.key in self._matches]
        return [box for rule in rules for box in self._advance(rule, frame, self._matches[rule.key], MATCH)]

    def check_blindness(self, now: datetime, why: Callable[[Rule], str]) -> None:
        for rule in self._briefing.rules:
            if not rule.applies_at(now, self._timezone):
                self._note_checked(rule, now, monotonic())
            elif self._is_overdue(rule) and rule.key not in self._memory.blind:
                self._memory.blind.add(rule.key)
                cause = self._briefing.unusable.get(rule.key) or why(rule)
                message = f"The rule {rule.settings.name} on {self._recorder.camera} cannot fire: {cause.rstrip('.')}."
                logger.warning("%s", message)
                self._recorder.announce(("alert", "blind"), now, message, rule=rule.settings.name)
                self.save()

    def statuses(self) -> dict[str, RuleStatus]:
        return {rule.settings.name: self._status(rule) for rule in self._briefing.rules}

    def save(self) -> None:
        self._recorder.remember("rules", _Memory, self._memory)

    def _status(self, rule: Rule) -> RuleStatus:
        occurrence = self._memory.states[rule.key].occurrence
        return "blind" if rule.key in self._memory.blind else "active" if occurrence and occurrence.fired else "clear"

    def _is_overdue(self, rule: Rule) -> bool:
        camera = self._briefing.settings
        return monotonic() - self._checked[rule.key] > camera.interval + camera.blind_after

    def _note_checked(self, rule: Rule, time: datetime, received: float) -> None:
        self._checked[rule.key] = max(received, self._checked[rule.key])
        if rule.key in self._memory.blind and not self._is_overdue(rule):
            self._memory.blind.remove(rule.key)
            message = f"The rule {rule.settings.name} on {self._recorder.camera} is no longer blind."
            self._recorder.announce(("cleared", "blind"), time, message, rule=rule.settings.name)
            self.save()

    def _advance(self, rule: Rule, frame: Frame, detections: Detections, cut: float) -> list[Box]:
        if rule.key in self._briefing.unusable:
            return []
        time, kept_out = frame.sample.time, []
        self._note_checked(rule, time, frame.sample.received)
        for step, occurrence in self._memory.states[rule.key].advance(rule, time, detections, cut, self._timezone):
            if step is Step.CLEARED:
                self._clear(rule, occurrence, time)
            elif step is Step.FIRED:
                self._keep_frame(rule, occurrence, frame)
                kept_out.append(WHOLE_FRAME)
            else:
                self._continue(rule, occurrence, frame)
                # Not the whole frame again: a car that stays for a week must not stop the reference from learning.
                kept_out += occurrence.boxes
        return kept_out

    def _continue(self, rule: Rule, occurrence: Occurrence, frame: Frame) -> None:
        entry = self._recorder.ledger.entry_of(occurrence.id)
        has_room = entry is not None and not entry.reviewed and len(entry.frame_ids) < _FRAMES_AN_OCCURRENCE
        if has_room and not iou(occurrence.boxes, occurrence.pictured).any():
            self._keep_frame(rule, occurrence, frame)
        self._recorder.prolong(occurrence.id, occurrence.last_seen)

    def _keep_frame(self, rule: Rule, occurrence: Occurrence, frame: Frame) -> None:
        name, label, count = rule.settings.name, rule.settings.label, len(occurrence.boxes)
        camera = self._recorder.camera
        what = f"{count} x {label}" if label and count > 1 else label or "something like its example"
        details = {"rule": name, "label": label, "count": count, "message": f"{name}: {what} on {camera}."}
        finding = finding_of(camera, Reason.RULE, frame, occurrence.boxes, **details)
        self._recorder.record(replace(finding, id=occurrence.id, time=occurrence.since))
        occurrence.pictured += occurrence.boxes
        self.save()

    def _clear(self, rule: Rule, occurrence: Occurrence, time: datetime) -> None:
        entry = self._recorder.end(occurrence.id, Reason.RULE, occurrence.last_seen)
        message = f"{rule.settings.name} on {self._recorder.camera} has cleared."
        item = entry.id if entry else occurrence.id
        self._recorder.announce(("cleared", "rule"), time, message, rule=rule.settings.name, item=item)
        self.save()
