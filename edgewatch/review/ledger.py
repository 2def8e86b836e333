"""Which findings become items: one item a thing, and each day's best within the budget.

A finding is an `Item` with one reason, as novelty, doubt, a rule or an audit reports it, again and again under one id.
"""

from collections.abc import Container, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from edgewatch.core.types import FAULTS, Change, Item, Reason
from edgewatch.review.budget import BUDGET, alert_bar

BACKLOG_DAYS = 7
"""Unreviewed doubts and audits are kept up to this many days' share; then the oldest give way."""
_BUDGETED = (Reason.FAR, Reason.DOUBT, Reason.AUDIT)
_NEED_A_FRAME = {Reason.FAR, Reason.DOUBT, Reason.RULE}
_MOST_FRAMES = 12
_REMEMBERED_DAYS = 8
_CLEARLY_BETTER = 1.02
_WORTH_TELLING = timedelta(minutes=1)


@dataclass
class LedgerEntry:
    """The state of one item. The ledger alone changes it, and the store holds a copy for the pages."""

    id: str
    time: datetime
    last_seen: datetime
    day: date
    findings: dict[Reason, str] = field(default_factory=dict)
    ongoing: set[Reason] = field(default_factory=set)
    alerted: set[Reason] = field(default_factory=set)
    merits: dict[Reason, float] = field(default_factory=dict)
    novelty: float = 0.0
    track_ids: set[str] = field(default_factory=set)
    frame_ids: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    reviewed: bool = False
    displaced: bool = False
    title: str | None = None
    change: Change | None = None
    priority: float = 0.0
    is_weather: bool = False

    @property
    def pool(self) -> Reason | None:
        """The share of the budget that it uses. Rules, faults and weather use none."""
        if self.is_weather:
            return None
        if Reason.FAR not in self.alerted and any(reason not in _BUDGETED for reason in self.findings):
            return None
        return next((reason for reason in _BUDGETED if reason in self.findings), None)

    @property
    def displaceable(self) -> bool:
        return not (self.alerted or self.reviewed)


@dataclass(frozen=True)
class Outcome:
    entry: LedgerEntry
    alert: bool
    displaced: list[LedgerEntry]


class Ledger:
    def __init__(self, entries: list[LedgerEntry], timezone: ZoneInfo, *, live: bool) -> None:
        """A backlog is limited only when `live`: nobody could have reviewed a replay's first days before its last."""
        self.entries = {entry.id: entry for entry in entries}
        self.shares: dict[Reason, int] = dict.fromkeys(_BUDGETED, 0)
        self.wants_audits = False
        """While this is set, audits borrow the places that the day's far items leave."""
        self._timezone, self._live = timezone, live

    def share_of(self, pool: Reason, time: datetime) -> int:
        """Return how many places a reason has on the day of `time`."""
        lent = self._unused_far_places(self._day_of(time)) if pool is Reason.AUDIT and self.wants_audits else 0
        return self.shares[pool] + lent

    def entry_of(self, finding_id: str) -> LedgerEntry | None:
        return next((entry for entry in self.entries.values() if finding_id in entry.findings.values()), None)

    def ongoing(self, reason: Reason) -> list[str]:
        """Return the ids of the findings that have not ended."""
        return [entry.findings[reason] for entry in self.entries.values() if reason in entry.ongoing]

    def offer(self, finding: Item, *, alerting: bool, outside_budget: bool = False, new_id: str = "") -> Outcome | None:
        """Take in a new or changed finding. None means that it has no place, and it may be offered again."""
        if outcome := self._weigh(finding, alerting and not outside_budget, outside_budget, new_id):
            self.entries[outcome.entry.id] = outcome.entry
            for rival in outcome.displaced:
                rival.displaced, rival.frame_ids = True, rival.frame_ids[:1]
        return outcome

    def covers(self, reason: Reason, track_ids: frozenset[str]) -> bool:
        """Say whether one of these things is still in an item that has this reason."""
        entries = (entry for entry in self.entries.values() if entry.ongoing and reason in entry.findings)
        return any(not track_ids.isdisjoint(entry.track_ids) for entry in entries)

    def has_room_for(self, finding: Item) -> bool:
        return self._weigh(finding, alerting=False, outside_budget=False, new_id="") is not None

    def follow(self, reason: Reason, last_seen: Mapping[str, datetime | None]) -> list[LedgerEntry]:
        """Take in all the findings of a reason that go on, by id, and end the others. Return what is worth storing."""
        changed = []
        for entry in self.entries.values():
            if reason not in entry.ongoing:
                continue
            if (finding_id := entry.findings[reason]) not in last_seen:
                entry.ongoing.remove(reason)
                changed.append(entry)
            elif (time := last_seen[finding_id]) and time > entry.last_seen:
                # Not more often than a person could tell.
                if (time - entry.time) // _WORTH_TELLING > (entry.last_seen - entry.time) // _WORTH_TELLING:
                    changed.append(entry)
                entry.last_seen = time
        return changed

    def end(self, finding_id: str, last_seen: datetime) -> LedgerEntry | None:
        if entry := self.entry_of(finding_id):
            entry.ongoing -= {reason for reason, found in entry.findings.items() if found == finding_id}
            entry.last_seen = max(entry.last_seen, last_seen)
        return entry

    def mark_reviewed(self, item_id: str, *, reviewed: bool) -> LedgerEntry | None:
        if entry := self.entries.get(item_id):
            entry.reviewed, entry.displaced = reviewed, False
        return entry

    def forget_old(self, time: datetime, may_return: Container[str] = ()) -> list[str]:
        """Drop the entries that no longer count, unless their far finding `may_return`. Returns their ids."""
        today = self._day_of(time)
        # Replaying old footage must not forget what the live camera has spent lately.
        days = (today, max((entry.day for entry in self.entries.values()), default=today))
        gone = [entry for entry in self.entries.values() if entry.findings.get(Reason.FAR) not in may_return]
        old = [entry.id for entry in gone if not self._still_matters(entry, days)]
        for entry_id in old:
            del self.entries[entry_id]
        return old

    def _weigh(self, finding: Item, alerting: bool, outside_budget: bool, new_id: str) -> Outcome | None:
        """Work out what would follow from a finding, and change nothing."""
        (reason,) = finding.reasons
        own = self.entry_of(finding.id)
        if own is None and not finding.frames and reason in _NEED_A_FRAME:
            return None
        before = own or self._same_thing(finding, reason)
        day = self._day_of(finding.time)
        entry = deepcopy(before) if before else LedgerEntry(new_id or finding.id, finding.time, finding.last_seen, day)
        _add_finding(entry, finding, reason)
        may_alert = alerting and not entry.is_weather and reason not in entry.alerted
        if alert := may_alert and self._deserves_alert(entry, reason):
            entry.alerted.add(reason)

        has_place = before is not None and not before.displaced and before.pool == entry.pool
        displaced = [] if has_place or outside_budget else self._make_room(entry, alert)
        if displaced is None and own is None:
            return None
        entry.displaced = displaced is None and own is not None and (own.displaced or own.is_weather)
        if entry.displaced and before:
            entry.frame_ids = before.frame_ids
        return Outcome(entry, alert, displaced or [])

    def _still_matters(self, entry: LedgerEntry, days: tuple[date, date]) -> bool:
        if entry.ongoing:
            return True
        if entry.displaced or entry.is_weather or (entry.pool is None and Reason.FAR not in entry.findings):
            return False
        in_backlog = self._live and entry.pool in (Reason.DOUBT, Reason.AUDIT) and entry.displaceable
        return in_backlog or any(abs((entry.day - day).days) <= _REMEMBERED_DAYS for day in days)

    def _same_thing(self, finding: Item, reason: Reason) -> LedgerEntry | None:
        joinable = (e for e in self.entries.values() if e.ongoing and reason not in e.findings and not e.reviewed)
        return next((entry for entry in joinable if not finding.track_ids.isdisjoint(entry.track_ids)), None)

    def _rivals(self, entry: LedgerEntry, pool: Reason) -> list[LedgerEntry]:
        return [e for e in self.entries.values() if e.id != entry.id and not e.displaced and e.pool == pool]

    def _day_of(self, time: datetime) -> date:
        return time.astimezone(self._timezone).date()

    def _unused_far_places(self, day: date) -> int:
        used = sum(e.day == day and e.pool is Reason.FAR and not e.displaced for e in self.entries.values())
        return max(0, self.shares[Reason.FAR] - used)

    def _deserves_alert(self, entry: LedgerEntry, reason: Reason) -> bool:
        if reason is not Reason.FAR:
            return reason not in (Reason.DOUBT, Reason.AUDIT)
        if Reason.RULE in entry.alerted:
            return False
        rivals = self._rivals(entry, reason)
        alerted = [rival.merits[reason] for rival in rivals if rival.day == entry.day and rival.alerted]
        return not entry.reviewed and entry.merits[reason] >= alert_bar(alerted, self.shares[reason])

    def _make_room(self, entry: LedgerEntry, alert: bool) -> list[LedgerEntry] | None:
        """Return the entries that would give way, or None if there is no room."""
        pool = entry.pool
        if pool is None:
            return []
        rivals, share = self._rivals(entry, pool), self.share_of(pool, entry.time)
        of_the_day = [rival for rival in rivals if rival.day == entry.day]
        giving_way = []
        if len(of_the_day) >= share:
            weakest = _weakest(of_the_day, pool)
            if weakest and (alert or entry.merits[pool] > _CLEARLY_BETTER * weakest.merits[pool]):
                giving_way = [weakest]
            elif not alert:
                # An alert still gets in when prompt reviews have left nothing to displace.
                return None
        elif pool is Reason.FAR:
            audits = [audit for audit in self._rivals(entry, Reason.AUDIT) if audit.day == entry.day]
            is_lent = len(audits) >= self.shares[Reason.AUDIT] + share - len(of_the_day)
            giving_way = [borrower] if is_lent and (borrower := _weakest(audits, Reason.AUDIT)) else []
        elif self._live:
            waiting = sorted((rival for rival in rivals if rival.displaceable), key=lambda e: e.time)
            giving_way = waiting[:1] if len(waiting) >= BACKLOG_DAYS * share else []
        return giving_way


def _weakest(entries: list[LedgerEntry], pool: Reason) -> LedgerEntry | None:
    return min((entry for entry in entries if entry.displaceable), key=lambda entry: entry.merits[pool], default=None)


def _add_finding(entry: LedgerEntry, finding: Item, reason: Reason) -> None:
    if finding.frames and not entry.reviewed:
        offered = [frame.id for frame in finding.frames]
        leads = not entry.frame_ids or _is_more_telling(entry, finding, reason)
        ahead = [] if leads else entry.frame_ids[:1]
        entry.frame_ids = list(dict.fromkeys(ahead + offered + entry.frame_ids))[:_MOST_FRAMES]
    entry.findings[reason] = finding.id
    entry.track_ids |= finding.track_ids
    # A far thing sinks when people have said that its kind is nothing.
    entry.merits[reason] = max(finding.merit, 0.0 if reason is Reason.FAR else entry.merits.get(reason, 0.0))
    priority = finding.novelty if finding.priority is None else finding.priority
    if reason is Reason.RULE or reason in FAULTS:
        priority = max(priority, BUDGET.rule_and_fault_priority)
    entry.priority = priority if entry.findings.keys() == {Reason.FAR} else max(entry.priority, priority)
    entry.change = finding.change or entry.change
    if finding.title and (not entry.title or reason is _titled_by(entry)):
        entry.title = finding.title
    if not entry.reviewed:
        # What has alerted, or has another reason to be seen, stays listed.
        entry.is_weather = finding.is_weather and not entry.alerted and len(entry.findings) == 1
    entry.novelty = max(entry.novelty, finding.novelty)
    entry.last_seen = max(entry.last_seen, finding.last_seen)
    entry.ongoing = entry.ongoing | {reason} if finding.ongoing else entry.ongoing - {reason}
    entry.details = entry.details | finding.details if reason is not Reason.DOUBT else finding.details | entry.details
    if reason is Reason.FAR and finding.id != entry.id:
        entry.details["far_id"] = finding.id


def _is_more_telling(entry: LedgerEntry, finding: Item, reason: Reason) -> bool:
    """The frame that fired a rule leads; else the farthest."""
    if Reason.RULE in entry.findings or reason is not Reason.FAR:
        return reason is Reason.RULE and reason not in entry.findings
    score = finding.frames[0].score
    return score is not None and score.novelty >= entry.novelty


def _titled_by(entry: LedgerEntry) -> Reason:
    return next(reason for reason in (Reason.RULE, Reason.FAR, *entry.findings) if reason in entry.findings)
