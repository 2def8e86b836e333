"""From one camera's findings to durable items, alerts and logged distances."""

import json
import logging
import uuid
from collections.abc import Callable, Container, Iterable
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from edgewatch.core.types import FAULTS, Frame, Item, Reason, Sample, Score
from edgewatch.integrations.alerts import event_record
from edgewatch.review.ledger import Entry, Ledger
from edgewatch.runtime.site import Site
from edgewatch.storage.database import writes
from edgewatch.storage.journal.journal import Changes, Journal, Record

logger = logging.getLogger(__name__)
T = TypeVar("T")

_ITEM = "item/"


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Recorder:
    """Gathers changes until `commit`. Not thread-safe."""

    def __init__(self, site: Site, camera: str) -> None:
        self.camera = camera
        self.on_new_frame: Callable[[Frame], None] = lambda frame: None
        """May add to a frame just before it is written."""
        self._journal, self._tally = site.journal, site.tallies[camera]
        self._alerting, self._live = site.alerting, site.live
        self._has_broker, self._timeline = site.settings.mqtt is not None, site.timeline
        self._saved = site.journal.state(camera)
        self._changes = Changes()
        self._distances: list[writes.LoggedDistance] = []
        self._replayed: list[tuple[float, str]] = []
        entries = [_adapter(Entry).validate_json(text) for key, text in self._saved.items() if key.startswith(_ITEM)]
        self.ledger = Ledger(entries, site.settings.timezone, alerting=site.alerting, live=site.live)

    def record(self, finding: Item, merit: float = 0.0, *, outside_budget: bool = False) -> Entry | None:
        """Queue a finding or update its item, and alert if it deserves that. None if it found no place."""
        (reason,) = finding.reasons
        earlier = self.ledger.entry_of(finding.id)
        new_id = "" if self._live or earlier else self._repeatable_id(finding)
        outcome = self.ledger.offer(finding, merit, outside_budget=outside_budget, new_id=new_id)
        if outcome is None:
            return None
        entry, written = outcome.entry, earlier.frame_ids if earlier else []
        new_frames = [frame for frame in finding.frames if frame.id in entry.frame_ids and frame.id not in written]
        for frame in new_frames:
            self.on_new_frame(frame)
        self.save(entry, new_frames)
        for displaced in outcome.displaced:
            self.save(displaced)
        if earlier is None:
            self._tally.items[reason] += 1
            if self._live:
                logger.info("%s: queued an item (%s).", self.camera, finding.details.get("rule", reason))
        if outcome.alert:
            self._alert(entry, finding, reason)
        return entry

    def end(self, finding_id: str, reason: Reason, last_seen: datetime | None = None) -> Entry | None:
        entry = self.ledger.entry_of(finding_id)
        if entry:
            entry.ongoing.discard(reason)
            entry.last_seen = max(entry.last_seen, last_seen or entry.last_seen)
            self.save(entry)
        return entry

    def prolong(self, finding_id: str, last_seen: datetime) -> None:
        """Note that something is still there, though not more often than a person could tell."""
        entry = self.ledger.entry_of(finding_id)
        if entry and (last_seen - entry.last_seen).total_seconds() >= 60:
            entry.last_seen = last_seen
            self.save(entry)

    def ongoing(self, reason: Reason) -> list[str]:
        """The ids of the findings that have not ended."""
        return [entry.findings[reason] for entry in self.ledger.entries.values() if reason in entry.ongoing]

    def save(self, entry: Entry, new_frames: list[Frame] | None = None) -> None:
        self._changes.writes += writes.item_records(self.camera, entry, new_frames or [])
        self.remember(_ITEM + entry.id, Entry, entry)

    def forget_old(self, time: datetime, may_return: Container[str]) -> None:
        self._changes.state |= dict.fromkeys(_ITEM + entry_id for entry_id in self.ledger.forget_old(time, may_return))

    def write(self, record: Record) -> None:
        self._changes.writes.append(record)

    def announce(
        self, levels: tuple[str, str], at: datetime, message: str, frame: Frame | None = None, **fields: Any
    ) -> None:
        if self._alerting:
            event = event_record(self.camera, levels, at, message, frame, **fields)
            if self._has_broker:
                self._changes.outbox.append(event)
            if self._timeline and levels[0] == "alert":
                self._timeline.post(event.body["payload"])
            self._tally.alerts[levels[1]] += levels[0] == "alert"

    def remember(self, key: str, kind: type[T], value: T) -> None:
        self._changes.state[key] = _adapter(kind).dump_json(value).decode()

    def recall(self, key: str, kind: type[T]) -> T:
        """What was remembered before this start, or an empty one."""
        return _adapter(kind).validate_json(self._saved[key]) if key in self._saved else kind()

    def log(self, sample: Sample, score: Score | None, model: str | None) -> None:
        if score:
            self._distances.append((sample.time, float(score.distance), float(score.threshold), model))
        if not self._live:
            self._replayed.append(replay_key(sample))

    def take_log(self) -> Changes:
        """The samples logged since the last call, for the caller to commit together with other cameras'."""
        distances, replayed, self._distances, self._replayed = self._distances, self._replayed, [], []
        return Changes([writes.distances_record(self.camera, distances)] if distances else [], replayed=replayed)

    def commit(self) -> None:
        if self._changes.writes or self._changes.outbox or self._changes.state:
            log = self.take_log()
            self._changes.writes += log.writes
            self._changes.replayed += log.replayed
            self._journal.commit({self.camera: self._changes})
            self._changes = Changes()

    def _repeatable_id(self, finding: Item) -> str:
        """A replay that has to start over, as when its machine was lost, then finds its items and makes no twins."""
        where = [(replay_key(f.sample), [np.round(r.xyxy, 2).tolist() for r in f.regions]) for f in finding.frames[:1]]
        name = json.dumps([self.camera, *finding.reasons, finding.time.timestamp(), finding.details.get("rule"), where])
        while (name := str(uuid.uuid5(uuid.NAMESPACE_OID, name))) in self.ledger.entries:
            pass
        return name

    def _alert(self, entry: Entry, finding: Item, reason: Reason) -> None:
        fields: dict[str, Any] = {"item": entry.id, **finding.details}
        message = fields.pop("message", f"Something unfamiliar on {self.camera}.")
        if reason in FAULTS:
            fields["fault"] = reason.value
        else:
            fields["novelty"] = round(float(finding.novelty), 2)
        kind = "fault" if reason in FAULTS else reason.value
        self.announce(("alert", kind), finding.time, message, next(iter(finding.frames), None), **fields)


def forget_items(journal: Journal, camera: str, item_ids: Iterable[str]) -> None:
    """While the camera has no `Recorder`."""
    journal.commit({camera: Changes(state=dict.fromkeys(_ITEM + item_id for item_id in item_ids))})


def replay_key(sample: Sample) -> tuple[float, str]:
    """What makes a sample the same in a later replay, even if its folder has moved."""
    return sample.time.timestamp(), ascii(sample.source.replace("\\", "/").rpartition("/")[2])
