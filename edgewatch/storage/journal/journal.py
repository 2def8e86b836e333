"""A runner's own disk: its state, the writes that the store has not taken yet, and the outboxes of its alerts.

All three change in one transaction, so that after a crash an item, its alert and the memory of having raised it are
all there or all absent.
"""

import json
import logging
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from edgewatch.core.types import new_id
from edgewatch.errors import EdgewatchError
from edgewatch.storage.formats import Format
from edgewatch.storage.journal.difference import Row
from edgewatch.storage.journal.file import JournalFile

logger = logging.getLogger(__name__)
T = TypeVar("T")

RUNNER = "runner"
"""Its folder in the data directory."""
BACKLOG_BYTES = 500_000_000
"""Of one queue. Past it, pictures and distances are left out, and a fifth further on, everything."""
_BACKLOG_BYTES_IN_MEMORY = 100_000_000
_ROOM_FOR_ESSENTIALS = 1.2
_BYTES = "length({0}.body) + ifnull(length({0}.data), 0)"
_ADD = f"""INSERT INTO backlog VALUES (new.queue, 1, {_BYTES.format("new")})
    ON CONFLICT (queue) DO UPDATE SET records = records + 1, bytes = bytes + excluded.bytes;"""
_TAKE = f"UPDATE backlog SET records = records - 1, bytes = bytes - ({_BYTES.format('old')}) WHERE queue = old.queue;"
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS runner (id TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS cameras (name TEXT PRIMARY KEY, id TEXT NOT NULL, folder TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS state (camera TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (camera, key));
CREATE TABLE IF NOT EXISTS replayed (camera TEXT, time REAL, file TEXT, PRIMARY KEY (camera, time, file)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS records (
    number INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL, data BLOB
);
CREATE INDEX IF NOT EXISTS records_by_queue ON records (queue, number);
CREATE TABLE IF NOT EXISTS backlog (queue TEXT PRIMARY KEY, records INTEGER, bytes INTEGER) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS record_added AFTER INSERT ON records BEGIN {_ADD} END;
CREATE TRIGGER IF NOT EXISTS record_changed AFTER UPDATE ON records BEGIN {_TAKE} {_ADD} END;
CREATE TRIGGER IF NOT EXISTS record_removed AFTER DELETE ON records BEGIN {_TAKE} END;
"""

WRITES, OUTBOX, REFUSED = "writes", "outbox", "refused"
STALE_SNAPSHOTS = "stale snapshots"
"""Cameras whose retained picture is to be taken off the broker."""
FILE, DISTANCES = "file", "distances"
_DISPENSABLE = (FILE, DISTANCES, "media", "period")
_ANY_OUTBOX = f"queue LIKE '{OUTBOX}%'"
NO_CAMERA = ""
"""The owner of state that is about the runner itself."""


@dataclass(frozen=True)
class Record:
    """One write or alert that waits in a queue."""

    kind: str
    body: dict[str, Any]
    data: bytes | None = None
    number: int = 0
    queue: str = OUTBOX
    """Which outbox it is for, in `Changes.outbox`: `OUTBOX`, or that with a slash and a name."""

    @classmethod
    def of(cls, form: Format[T], value: T, data: bytes | None = None) -> "Record":
        return cls(form.name, form.dump(value), data)

    def essentials(self) -> "Record | None":
        """What is kept of it when there is little room: no picture, and no row that names one."""
        if self.kind in _DISPENSABLE:
            return None
        return replace(self, body=self.body | ({"frames": []} if "frames" in self.body else {}), data=None)


def _essentials(row: Row) -> Row | None:
    kept = Record(row.kind, json.loads(row.body)).essentials()
    return row._replace(body=json.dumps(kept.body), data=None) if kept else None


@dataclass
class Changes:
    """What one camera has to make durable."""

    writes: list[Record] = field(default_factory=list)
    outbox: list[Record] = field(default_factory=list)
    state: dict[str, str | None] = field(default_factory=dict)
    """JSON by key. None deletes."""
    replayed: list[tuple[float, str]] = field(default_factory=list)

    def by_queue(self) -> dict[str, list[Record]]:
        queues = {WRITES: self.writes} if self.writes else {}
        for record in self.outbox:
            queues.setdefault(record.queue, []).append(record)
        return queues


class Journal:
    """A runner's durable state and queues.

    It is thread-safe. Holding it open is what makes a process the one runner of a data directory.
    """

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / RUNNER
        self.has_news: defaultdict[str, threading.Event] = defaultdict(threading.Event)
        self._over_limit: set[str] = set()
        self._owner = FileLock(self.folder / "lock", thread_local=False)
        try:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(exist_ok=True)
            self._owner.acquire(blocking=False)
        except Timeout:
            raise EdgewatchError(
                f"Another edgewatch is already watching or replaying in {data_dir}. Stop it, or use another --data-dir."
            ) from None
        except OSError as error:
            raise EdgewatchError(f"Cannot use {data_dir} as the data directory: {error.strerror}.") from None
        try:
            self._file = JournalFile(self.folder / "journal.db", _SCHEMA, _essentials)
            if not self._run("SELECT id FROM runner"):
                self._run("INSERT INTO runner VALUES (?)", [new_id()])
            self.runner_id = str(self._run("SELECT id FROM runner")[0][0])
        except BaseException:
            self._owner.release()
            raise

    @property
    def refusal(self) -> str | None:
        """Why it is held in memory only."""
        return self._file.refusal

    def folder_of(self, camera: str) -> Path:
        return self.folder / "cameras" / _folder_name(camera, dict(self._run("SELECT name, folder FROM cameras")))

    def camera_ids(self) -> dict[str, str]:
        """The cameras' ids, by the names that this journal has them under."""
        return dict(self._run("SELECT name, id FROM cameras"))

    def name_cameras(self, names: Mapping[str, str]) -> None:
        """Takes on the registry's `names`, by id. A renamed camera keeps its folder, state and waiting writes."""

        def write(db: sqlite3.Connection) -> None:
            known = db.execute("SELECT name, id, folder FROM cameras").fetchall()
            renamed = {name: camera_id for name, camera_id, _ in known if names.get(camera_id, name) != name}
            # By way of the ids, since two cameras may have swapped their names.
            for old, new in [*renamed.items(), *((camera_id, names[camera_id]) for camera_id in renamed.values())]:
                _rename(db, old, new)
            folders = dict(db.execute("SELECT name, folder FROM cameras"))
            for camera_id, name in names.items():
                folders[name] = _folder_name(name, folders)
                db.execute("REPLACE INTO cameras VALUES (?, ?, ?)", (name, camera_id, folders[name]))

        known = self.camera_ids()
        if any(known.get(name) != camera_id for camera_id, name in names.items()):
            for name in [name for name, camera_id in known.items() if names.get(camera_id, name) != name]:
                self.withdraw_pictures(name)
            self._file.transact(write)

    def forget_camera(self, camera: str) -> None:
        self._run("DELETE FROM state WHERE camera = ?", [camera])
        self._run("DELETE FROM replayed WHERE camera = ?", [camera])

    def commit(self, by_camera: dict[str, Changes]) -> None:
        def write(db: sqlite3.Connection) -> None:
            for camera, changes in by_camera.items():
                for queue, records in changes.by_queue().items():
                    kept = self._within_limit(db, queue, records)
                    rows = [(queue, r.kind, json.dumps(r.body, default=str), r.data) for r in kept]
                    db.executemany("INSERT INTO records (queue, kind, body, data) VALUES (?, ?, ?, ?)", rows)
                for key, value in changes.state.items():
                    if value is None:
                        db.execute("DELETE FROM state WHERE camera = ? AND key = ?", (camera, key))
                    else:
                        db.execute("REPLACE INTO state VALUES (?, ?, ?)", (camera, key, value))
                db.executemany("REPLACE INTO replayed VALUES (?, ?, ?)", [(camera, *r) for r in changes.replayed])

        self._file.transact(write)
        for queue in {queue for changes in by_camera.values() for queue in changes.by_queue()}:
            self.has_news[queue].set()

    def state(self, camera: str) -> dict[str, str]:
        return dict(self._run("SELECT key, value FROM state WHERE camera = ? ORDER BY rowid", [camera]))

    def replayed(self, camera: str) -> list[tuple[float, str]]:
        return self._run("SELECT time, file FROM replayed WHERE camera = ?", [camera])

    def was_replayed(self, camera: str, time: float, file: str) -> bool:
        return bool(
            self._run("SELECT 1 FROM replayed WHERE camera = ? AND time = ? AND file = ?", (camera, time, file))
        )

    def oldest(self, queue: str, count: int, but: str = "") -> list[Record]:
        """The first records of a queue, except those of the kind `but`."""
        query = "SELECT kind, body, data, number FROM records WHERE queue = ? AND kind != ? ORDER BY number LIMIT ?"
        rows = self._run(query, (queue, but, count))
        return [Record(kind, json.loads(body), data, number, queue) for kind, body, data, number in rows]

    def queues(self) -> list[str]:
        """The outboxes that have records waiting."""
        return [queue for (queue,) in self._run(f"SELECT queue FROM backlog WHERE records > 0 AND {_ANY_OUTBOX}")]

    def newest_number(self, queue: str) -> int:
        """The number of a queue's last record. All that is added later has a higher one."""
        return int(self._run("SELECT ifnull(max(number), 0) FROM records WHERE queue = ?", [queue])[0][0])

    def waiting(self, queue: str) -> int:
        return int(self._run("SELECT total(records) FROM backlog WHERE queue = ?", [queue])[0][0])

    def remove(self, records: list[Record]) -> None:
        numbers = [(record.number,) for record in records]
        self._file.transact(lambda db: db.executemany("DELETE FROM records WHERE number = ?", numbers))

    def set_aside(self, record: Record) -> None:
        """Keep a record that can never be delivered, out of the way of those behind it."""
        self._run("UPDATE records SET queue = ? WHERE number = ?", (REFUSED, record.number))

    def withdraw_pictures(self, camera: str, item_ids: Collection[str] = ()) -> None:
        """Takes a camera's pictures out of the outboxes and off the broker.

        The events about those items go altogether.
        """
        waiting = f"{_ANY_OUTBOX} AND json_extract(body, '$.payload.camera') = ?"
        about = "json_extract(body, '$.payload.item') IN (SELECT value FROM json_each(?))"

        def write(db: sqlite3.Connection) -> None:
            db.execute(f"DELETE FROM records WHERE {waiting} AND {about}", (camera, json.dumps([*item_ids])))
            db.execute(f"UPDATE records SET data = NULL WHERE {waiting}", [camera])
            stale = STALE_SNAPSHOTS, json.dumps({"camera": camera})
            db.execute("INSERT INTO records (queue, kind, body) VALUES (?, 'snapshot', ?)", stale)

        self._file.transact(write)
        self.has_news[OUTBOX].set()

    def scrub(self) -> None:
        self._file.scrub()

    def top_up_reserve(self) -> None:
        self._file.top_up_reserve()

    def save(self) -> None:
        """Saves what is only in memory, for a process that has to end without `close`."""
        self._file.save()

    def close(self) -> None:
        self._file.close()
        self._owner.release()

    def _run(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        return self._file.transact(lambda db: db.execute(statement, values).fetchall())

    def _within_limit(self, db: sqlite3.Connection, queue: str, records: list[Record]) -> list[Record]:
        limit = _BACKLOG_BYTES_IN_MEMORY if self.refusal else BACKLOG_BYTES
        (size,) = db.execute("SELECT total(bytes) FROM backlog WHERE queue = ?", [queue]).fetchone()
        if size < limit:
            self._over_limit.discard(queue)
            return records
        if queue not in self._over_limit:
            self._over_limit.add(queue)
            receiver = {OUTBOX: "broker", WRITES: "store"}.get(queue, "notifications")
            logger.error("%.0f MB wait for the %s. New pictures and distances are not kept.", size / 1e6, receiver)
        has_room = size < _ROOM_FOR_ESSENTIALS * BACKLOG_BYTES
        return list(filter(None, map(Record.essentials, records))) if has_room else []


def _folder_name(camera: str, folders: Mapping[str, str]) -> str:
    """A camera that takes the name of a renamed one must not take its folder."""
    if camera in folders:
        return folders[camera]
    name = camera
    while (name := sha256(name.encode()).hexdigest()[:16]) in folders.values():
        pass
    return name


def _rename(db: sqlite3.Connection, old: str, new: str) -> None:
    for table, column in (("cameras", "name"), ("state", "camera"), ("replayed", "camera")):
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", [new])
        db.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (new, old))
    db.execute(
        "UPDATE records SET body = json_set(body, '$.camera', ?) "
        "WHERE queue = ? AND json_extract(body, '$.camera') = ?",
        (new, WRITES, old),
    )
