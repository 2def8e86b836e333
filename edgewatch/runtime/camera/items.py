"""The item writer takes one camera's findings through its ledger, and gathers what has to be stored and sent."""

import json
import logging
import uuid
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from edgewatch.core.types import FAULTS, Frame, Item, Reason, Sample
from edgewatch.integrations.events import Event, EventType
from edgewatch.review.ledger import Ledger, LedgerEntry
from edgewatch.runtime.camera.findings import Findings
from edgewatch.runtime.camera.memory import recalled, stored
from edgewatch.runtime.sample_log import replay_key
from edgewatch.runtime.site import Site
from edgewatch.storage.database.records import StoredItem
from edgewatch.storage.database.tables.watching import ItemState
from edgewatch.storage.database.writes import item_writes
from edgewatch.storage.delivery import absorbed_record
from edgewatch.storage.journal.camera_state import ENTRY, ITEM_KEY
from edgewatch.storage.journal.journal import Changes, Record

logger = logging.getLogger(__name__)

_TIDY_EVERY = timedelta(minutes=10)


@dataclass
class _Unsaved:
    entry: LedgerEntry
    frames: list[Frame] = field(default_factory=list)
    before: Sample | None = None
    after: Sample | None = None


class ItemWriter:
    def __init__(self, site: Site, camera: str, state: Mapping[str, str]) -> None:
        self._site, self._camera = site, camera
        entries = [recalled(ENTRY, LedgerEntry, state, key) for key in state if key.startswith(ITEM_KEY)]
        self.ledger = Ledger(entries, site.settings.timezone, live=site.live)
        self._unsaved: dict[str, _Unsaved] = {}
        self._changes = Changes()
        self._tidied: datetime | None = None
        self._saved_sides: dict[str, tuple[datetime | None, ...]] = {}

    @property
    def unsaved_frames(self) -> list[Frame]:
        return [frame for one in self._unsaved.values() for frame in one.frames if frame.id in one.entry.frame_ids]

    def take_in(self, findings: Findings) -> None:
        for finding_id, time in findings.ended.items():
            if ended := self.ledger.end(finding_id, time):
                self._save(ended)
        for reason, last_seen in findings.ongoing.items():
            for entry in self.ledger.follow(reason, last_seen):
                self._save(entry)
        for event in findings.events:
            self._changes.outbox += self._site.router.records(event)
        for finding in findings.items:
            self.offer(finding)
        for finding in findings.absorbed:
            # Even if it lost to better items: nothing joins the reference unseen.
            listed = self.ledger.entry_of(finding.id) or self.offer(finding, outside_budget=True)
            if listed and self._site.live:
                self.write(absorbed_record(listed.id))
        self._changes.writes += findings.writes

    def offer(self, finding: Item, *, outside_budget: bool = False) -> LedgerEntry | None:
        """Queue a finding or update its item, and alert if it deserves that. Return None if it found no place."""
        (reason,), site = finding.reasons, self._site
        earlier = self.ledger.entry_of(finding.id)
        new_id = "" if site.live or earlier else self._repeatable_id(finding)
        outcome = self.ledger.offer(
            finding, alerting=site.router.has_sinks, outside_budget=outside_budget, new_id=new_id
        )
        if outcome is None:
            return None
        entry, written = outcome.entry, earlier.frame_ids if earlier else []
        unsaved = self._save(entry)
        unsaved.frames += [frame for frame in finding.frames if frame.id not in written]
        sides = tuple(side.time if side else None for side in (finding.before, finding.after))
        if any(sides) and sides != self._saved_sides.get(entry.id) and not (entry.reviewed or entry.displaced):
            unsaved.before, unsaved.after, self._saved_sides[entry.id] = finding.before, finding.after, sides
        for displaced in outcome.displaced:
            self._save(displaced)
        if earlier is None and not entry.is_weather:
            site.tallies[self._camera].items[reason] += 1
            if site.live:
                logger.info("%s: queued an item (%s).", self._camera, finding.details.get("rule", reason))
        if outcome.alert:
            self._changes.outbox += site.router.records(self._alert(entry, finding, reason))
        return entry

    def mark_reviewed(self, item_id: str, *, reviewed: bool) -> None:
        if entry := self.ledger.mark_reviewed(item_id, reviewed=reviewed):
            self._save(entry)

    def save_ongoing(self) -> None:
        """Store when each ongoing item was last seen, which otherwise happens once a minute."""
        for entry in self.ledger.entries.values():
            if entry.ongoing:
                self._save(entry)

    def forget_old(self, time: datetime, may_return: Container[str]) -> None:
        if self._tidied and abs(time - self._tidied) < _TIDY_EVERY:
            return
        self._tidied = time
        for item_id in self.ledger.forget_old(time, may_return):
            self._changes.state[ITEM_KEY + item_id] = None
            self._saved_sides.pop(item_id, None)

    def write(self, record: Record) -> None:
        """Add a record, which follows this commit's items into the store."""
        self._changes.writes.append(record)

    def gather_changes(self) -> Changes:
        """Return all that is not in the journal yet. It stays here until `forget_changes`, in case writing fails."""
        items = []
        for one in self._unsaved.values():
            frames = [frame for frame in one.frames if frame.id in one.entry.frame_ids]
            items += item_writes(self._stored_item(one.entry), frames, one.before, one.after)
            is_remembered = one.entry.id in self.ledger.entries
            self._changes.state[ITEM_KEY + one.entry.id] = stored(ENTRY, one.entry) if is_remembered else None
        self._changes.writes[:0], self._unsaved = items, {}
        return self._changes

    def forget_changes(self) -> None:
        self._changes = Changes()

    def _save(self, entry: LedgerEntry) -> _Unsaved:
        unsaved = self._unsaved.setdefault(entry.id, _Unsaved(entry))
        unsaved.entry = entry
        return unsaved

    def _stored_item(self, entry: LedgerEntry) -> StoredItem:
        state = ItemState.WEATHER if entry.is_weather else ItemState.DISPLACED if entry.displaced else ItemState.OPEN
        return StoredItem(
            id=entry.id,
            camera=self._camera,
            time=entry.time,
            last_seen=entry.last_seen,
            day=entry.day,
            reasons=list(entry.findings),
            novelty=float(entry.novelty),
            priority=float(entry.priority),
            title=entry.title,
            change=entry.change,
            state=state,
            ongoing=bool(entry.ongoing),
            alerted=bool(entry.alerted),
            details=entry.details,
            frame_ids=entry.frame_ids,
        )

    def _repeatable_id(self, finding: Item) -> str:
        """A replay that has to start over, as when its machine was lost, then finds its items and makes no twins."""
        where = [(replay_key(f.sample), [np.round(r.xyxy, 2).tolist() for r in f.regions]) for f in finding.frames[:1]]
        name = json.dumps(
            [self._camera, *finding.reasons, finding.time.timestamp(), finding.details.get("rule"), where]
        )
        while (name := str(uuid.uuid5(uuid.NAMESPACE_OID, name))) in self.ledger.entries:
            pass
        return name

    def _alert(self, entry: LedgerEntry, finding: Item, reason: Reason) -> Event:
        details, is_far = dict(finding.details), reason is Reason.FAR
        message = details.pop("message", f"{finding.title or 'Something unfamiliar'} on {self._camera}.")
        details |= {"fault": reason.value} if reason in FAULTS else {"novelty": round(float(finding.novelty), 2)}
        return Event(
            self._camera,
            EventType.ALERT,
            "fault" if reason in FAULTS else reason.value,
            finding.time,
            message,
            item=entry.id,
            frame=next(iter(finding.frames), None),
            title=finding.title,
            change=finding.change,
            priority=entry.priority if is_far else None,
            details=details,
        )
