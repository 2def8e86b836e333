"""Which findings become items: one item a thing, and each day's best within the budget.

A finding is an `Item` with one reason, as novelty, doubt, a rule or an audit reports it, again and again under one id.
"""

from collections.abc import Container
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from edgewatch.core.geometry import box_areas, intersections
from edgewatch.core.types import Box, Item, Reason
from edgewatch.review.budget import alert_bar

BACKLOG_DAYS = 7
"""Unreviewed doubts and audits are kept up to this many days' share; then the oldest give way."""
_BUDGETED = (Reason.FAR, Reason.DOUBT, Reason.AUDIT)
_MERGING = {Reason.FAR, Reason.DOUBT, Reason.RULE}
_MOST_FRAMES = 12
_REMEMBERED_DAYS = 8
_CLEARLY_BETTER = 1.02
_SAME_ARRIVAL_SECONDS = 5


@dataclass
class Entry:
    """What a runner remembers of a stored item."""

    id: str
    time: datetime
    last_seen: datetime
    day: date
    findings: dict[Reason, str] = field(default_factory=dict)
    ongoing: set[Reason] = field(default_factory=set)
    alerted: set[Reason] = field(default_factory=set)
    merits: dict[Reason, float] = field(default_factory=dict)
    novelty: float = 0.0
    boxes: list[Box] = field(default_factory=list)
    frame_ids: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    reviewed: bool = False
    displaced: bool = False

    @property
    def pool(self) -> Reason | None:
        """The share of the budget that it uses. Rules, faults and what a person asked for use none."""
        if Reason.FAR not in self.alerted and any(reason not in _BUDGETED for reason in self.findings):
            return None
        return next((reason for reason in _BUDGETED if reason in self.findings), None)

    @property
    def displaceable(self) -> bool:
        return not (self.alerted or self.reviewed)


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    alert: bool
    displaced: list[Entry]


class Ledger:
    def __init__(self, entries: list[Entry], timezone: ZoneInfo, *, alerting: bool, live: bool) -> None:
        """A backlog is limited only when `live`: nobody could have reviewed a replay's first days before its last."""
        self.entries = {entry.id: entry for entry in entries}
        self.shares: dict[Reason, int] = dict.fromkeys(_BUDGETED, 0)
        self._timezone, self._alerting, self._live = timezone, alerting, live

    def entry_of(self, finding_id: str) -> Entry | None:
        return next((entry for entry in self.entries.values() if finding_id in entry.findings.values()), None)

    def offer(
        self, finding: Item, merit: float = 0.0, *, outside_budget: bool = False, new_id: str = ""
    ) -> Outcome | None:
        """Take in a new or changed finding. None means that it has no place, and it may be offered again."""
        (reason,) = finding.reasons
        own = self.entry_of(finding.id)
        if own is None and not finding.frames and reason in _MERGING:
            return None
        before = own or self._same_thing(finding, reason)
        day = finding.time.astimezone(self._timezone).date()
        entry = deepcopy(before) if before else Entry(new_id or finding.id, finding.time, finding.last_seen, day)
        _add_finding(entry, finding, reason, merit)
        may_alert = self._alerting and not outside_budget and reason not in entry.alerted
        alert = may_alert and self._deserves_alert(entry, reason)
        if alert:
            entry.alerted.add(reason)

        has_place = before is not None and not before.displaced and before.pool == entry.pool
        displaced = [] if has_place or outside_budget else self._make_room(entry, alert)
        if displaced is not None:
            entry.displaced = False
        elif own is None:
            return None
        if entry.displaced and before:
            entry.frame_ids = before.frame_ids
        self.entries[entry.id] = entry
        return Outcome(entry, alert, displaced or [])

    def forget_old(self, time: datetime, may_return: Container[str] = ()) -> list[str]:
        """Drop the entries that no longer count, unless their far finding `may_return`. Returns their ids."""
        today = time.astimezone(self._timezone).date()
        # Replaying old footage must not forget what the live camera has spent lately.
        days = (today, max((entry.day for entry in self.entries.values()), default=today))
        gone = [entry for entry in self.entries.values() if entry.findings.get(Reason.FAR) not in may_return]
        old = [entry.id for entry in gone if not self._still_matters(entry, days)]
        for entry_id in old:
            del self.entries[entry_id]
        return old

    def _still_matters(self, entry: Entry, days: tuple[date, date]) -> bool:
        if entry.ongoing:
            return True
        if entry.displaced or (entry.pool is None and Reason.FAR not in entry.findings):
            return False
        in_backlog = self._live and entry.pool in (Reason.DOUBT, Reason.AUDIT) and entry.displaceable
        return in_backlog or any(abs((entry.day - day).days) <= _REMEMBERED_DAYS for day in days)

    def _same_thing(self, finding: Item, reason: Reason) -> Entry | None:
        if reason not in _MERGING:
            return None
        boxes = [region.xyxy for region in finding.frames[0].regions]
        for entry in self.entries.values():
            if reason in entry.findings or entry.reviewed or not entry.ongoing & _MERGING:
                continue
            # Someone who walks past an old thing is not that thing. Only doubt about it can come later.
            together = abs((entry.time - finding.time).total_seconds()) <= _SAME_ARRIVAL_SECONDS
            if (together or (reason is Reason.DOUBT and Reason.FAR in entry.ongoing)) and _cover_one_thing(
                boxes, entry.boxes
            ):
                return entry
        return None

    def _rivals(self, entry: Entry, pool: Reason) -> list[Entry]:
        return [e for e in self.entries.values() if e.id != entry.id and not e.displaced and e.pool == pool]

    def _deserves_alert(self, entry: Entry, reason: Reason) -> bool:
        if reason is not Reason.FAR:
            return reason not in (Reason.DOUBT, Reason.AUDIT, Reason.TEACH)
        rivals = self._rivals(entry, reason)
        alerted = [rival.merits[reason] for rival in rivals if rival.day == entry.day and rival.alerted]
        return not entry.reviewed and entry.merits[reason] >= alert_bar(alerted, self.shares[reason])

    def _make_room(self, entry: Entry, alert: bool) -> list[Entry] | None:
        """The entries that gave way, or None if there is no room."""
        pool = entry.pool
        if pool is None:
            return []
        rivals, share = self._rivals(entry, pool), self.shares[pool]
        of_the_day = [rival for rival in rivals if rival.day == entry.day]
        giving_way = []
        if len(of_the_day) >= share:
            weakest = min((e for e in of_the_day if e.displaceable), key=lambda e: e.merits[pool], default=None)
            if weakest and (alert or entry.merits[pool] > _CLEARLY_BETTER * weakest.merits[pool]):
                giving_way = [weakest]
            elif not alert:
                # An alert still gets in when prompt reviews have left nothing to displace.
                return None
        elif self._live and pool is not Reason.FAR:
            waiting = sorted((rival for rival in rivals if rival.displaceable), key=lambda e: e.time)
            giving_way = waiting[:1] if len(waiting) >= BACKLOG_DAYS * share else []
        for rival in giving_way:
            rival.displaced, rival.frame_ids = True, rival.frame_ids[:1]
        return giving_way


def _add_finding(entry: Entry, finding: Item, reason: Reason, merit: float) -> None:
    if finding.frames and not entry.reviewed:
        offered = [frame.id for frame in finding.frames]
        leads = not entry.frame_ids or _is_more_telling(entry, finding, reason)
        ahead = [] if leads else entry.frame_ids[:1]
        entry.frame_ids = list(dict.fromkeys(ahead + offered + entry.frame_ids))[:_MOST_FRAMES]
        if leads:
            entry.boxes = [region.xyxy for region in finding.frames[0].regions]
    entry.findings[reason] = finding.id
    entry.merits[reason] = max(merit, entry.merits.get(reason, 0.0))
    entry.novelty = max(entry.novelty, finding.novelty)
    entry.last_seen = max(entry.last_seen, finding.last_seen)
    entry.ongoing = entry.ongoing | {reason} if finding.ongoing else entry.ongoing - {reason}
    entry.details = entry.details | finding.details if reason is not Reason.DOUBT else finding.details | entry.details
    if reason is Reason.FAR and finding.id != entry.id:
        entry.details["far_id"] = finding.id


def _is_more_telling(entry: Entry, finding: Item, reason: Reason) -> bool:
    """The frame that fired a rule leads; else the farthest."""
    if Reason.RULE in entry.findings or reason is not Reason.FAR:
        return reason is Reason.RULE and reason not in entry.findings
    score = finding.frames[0].score
    return score is not None and score.novelty >= entry.merits.get(reason, 0.0)


def _cover_one_thing(first: list[Box], second: list[Box]) -> bool:
    """Whether most of a box lies in one of like size: a change of the whole scene is not the car within it."""
    areas = box_areas(first)[:, None], box_areas(second)[None]
    smaller, larger = np.minimum(*areas), np.maximum(*areas)
    return bool(((intersections(first, second) > 0.5 * smaller) & (larger < 10 * smaller)).any())
