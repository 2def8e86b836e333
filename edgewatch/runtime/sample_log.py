"""The log of samples gathers every camera's distances, so that they reach the disk in one write."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field, replace

from edgewatch.core.types import Sample
from edgewatch.storage.database.records import LoggedDistance
from edgewatch.storage.database.writes import distances_record
from edgewatch.storage.journal.journal import Changes, Journal

ReplayKey = tuple[float, str]


@dataclass
class LoggedSamples:
    distances: list[LoggedDistance] = field(default_factory=list)
    replayed: list[ReplayKey] = field(default_factory=list)

    def added_to(self, camera: str, changes: Changes) -> Changes:
        records = [distances_record(camera, self.distances)] if self.distances else []
        return replace(changes, writes=changes.writes + records, replayed=self.replayed)


class SampleLog:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: defaultdict[str, LoggedSamples] = defaultdict(LoggedSamples)

    def commit(self, journal: Journal, camera: str, changes: Changes, logged: LoggedSamples) -> None:
        """Write a camera's changes with its waiting samples. With no changes, the samples go on waiting."""
        with self._lock:
            waiting = self._waiting[camera]
            waiting.distances += logged.distances
            waiting.replayed += logged.replayed
            if not (changes.writes or changes.outbox or changes.state):
                return
            del self._waiting[camera]
        journal.commit({camera: waiting.added_to(camera, changes)})

    def save(self, journal: Journal) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, defaultdict(LoggedSamples)
        journal.commit({camera: logged.added_to(camera, Changes()) for camera, logged in waiting.items()})


def replay_key(sample: Sample) -> ReplayKey:
    """Return what makes a sample the same in a later replay, even if its folder has moved."""
    return sample.time.timestamp(), ascii(sample.source.replace("\\", "/").rpartition("/")[2])
