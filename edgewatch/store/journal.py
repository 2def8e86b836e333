"""A runner's own disk: its state, the writes that the store has not taken yet, and the MQTT outbox.

All three change in one transaction, so that after a crash an item, its alert and the memory of having raised it are
all there or all absent.
"""

import json
import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edgewatch.errors import EdgewatchError
from edgewatch.types import new_id

_FORMAT = 1
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 8000000;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS runner (id TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS state (camera TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (camera, key));
CREATE TABLE IF NOT EXISTS replayed (camera TEXT, time REAL, file TEXT, PRIMARY KEY (camera, time, file)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS records (
    number INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL, data BLOB
);
CREATE INDEX IF NOT EXISTS records_by_queue ON records (queue, number);
PRAGMA user_version = {_FORMAT};
"""

WRITES, OUTBOX, REFUSED = "writes", "outbox", "refused"
STALE_SNAPSHOTS = "stale snapshots"
"""Cameras whose retained picture is to be taken off the broker."""


@dataclass(frozen=True)
class Record:
    kind: str
    body: dict[str, Any]
    data: bytes | None = None
    number: int = 0


@dataclass
class Changes:
    """What one camera has to make durable."""

    writes: list[Record] = field(default_factory=list)
    outbox: list[Record] = field(default_factory=list)
    state: dict[str, str | None] = field(default_factory=dict)
    """JSON by key. None deletes."""
    replayed: list[tuple[float, str]] = field(default_factory=list)


class Journal:
    """Thread-safe. Holding it open is what makes a process the one runner of a data directory."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "runner"
        self.has_news = {WRITES: threading.Event(), OUTBOX: threading.Event()}
        self._turn = threading.Lock()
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
            self.runner_id = self._open(self.folder / "journal.db")
        except BaseException:
            self._owner.release()
            raise

    def _open(self, path: Path) -> str:
        try:
            self._db = sqlite3.connect(path, check_same_thread=False)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise EdgewatchError(f"{path} was written by a newer edgewatch. Upgrade to open it.")
            self._db.executescript(_SCHEMA)
            with self._transaction() as db:
                db.execute("INSERT INTO runner SELECT ? WHERE NOT EXISTS (SELECT 1 FROM runner)", [new_id()])
                return str(db.execute("SELECT id FROM runner").fetchone()[0])
        except sqlite3.DatabaseError as error:
            raise EdgewatchError(
                f"Cannot open {path}: {error}. If it is damaged, move it away; only what was unsent is lost."
            ) from None

    def folder_of(self, camera: str) -> Path:
        return self.folder / "cameras" / sha256(camera.encode()).hexdigest()[:16]

    def commit(self, by_camera: dict[str, Changes]) -> None:
        with self._transaction() as db:
            for camera, changes in by_camera.items():
                for queue, records in ((WRITES, changes.writes), (OUTBOX, changes.outbox)):
                    rows = [(queue, r.kind, json.dumps(r.body, default=str), r.data) for r in records]
                    db.executemany("INSERT INTO records (queue, kind, body, data) VALUES (?, ?, ?, ?)", rows)
                for key, value in changes.state.items():
                    if value is None:
                        db.execute("DELETE FROM state WHERE camera = ? AND key = ?", (camera, key))
                    else:
                        db.execute("REPLACE INTO state VALUES (?, ?, ?)", (camera, key, value))
                db.executemany("REPLACE INTO replayed VALUES (?, ?, ?)", [(camera, *r) for r in changes.replayed])
        if any(changes.writes for changes in by_camera.values()):
            self.has_news[WRITES].set()
        if any(changes.outbox for changes in by_camera.values()):
            self.has_news[OUTBOX].set()

    def state(self, camera: str) -> dict[str, str]:
        with self._transaction() as db:
            return dict(db.execute("SELECT key, value FROM state WHERE camera = ? ORDER BY rowid", [camera]))

    def replayed(self, camera: str) -> list[tuple[float, str]]:
        with self._transaction() as db:
            return db.execute("SELECT time, file FROM replayed WHERE camera = ?", [camera]).fetchall()

    def was_replayed(self, camera: str, time: float, file: str) -> bool:
        with self._transaction() as db:
            query = "SELECT 1 FROM replayed WHERE camera = ? AND time = ? AND file = ?"
            return db.execute(query, (camera, time, file)).fetchone() is not None

    def oldest(self, queue: str, count: int) -> list[Record]:
        with self._transaction() as db:
            query = "SELECT kind, body, data, number FROM records WHERE queue = ? ORDER BY number LIMIT ?"
            rows = db.execute(query, (queue, count)).fetchall()
        return [Record(kind, json.loads(body), data, number) for kind, body, data, number in rows]

    def waiting(self, queue: str) -> int:
        with self._transaction() as db:
            return int(db.execute("SELECT count(*) FROM records WHERE queue = ?", [queue]).fetchone()[0])

    def remove(self, records: list[Record]) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM records WHERE number = ?", [(record.number,) for record in records])

    def set_aside(self, record: Record) -> None:
        """Keep a record that can never be delivered, out of the way of those behind it."""
        with self._transaction() as db:
            db.execute("UPDATE records SET queue = ? WHERE number = ?", (REFUSED, record.number))

    def withdraw_pictures(self, camera: str, item_ids: Collection[str] = ()) -> None:
        """From the camera's waiting events and from the broker. The events about those items go altogether."""
        waiting = "queue = ? AND json_extract(body, '$.payload.camera') = ?"
        about = "json_extract(body, '$.payload.item') IN (SELECT value FROM json_each(?))"
        with self._transaction() as db:
            db.execute(f"DELETE FROM records WHERE {waiting} AND {about}", (OUTBOX, camera, json.dumps([*item_ids])))
            db.execute(f"UPDATE records SET data = NULL WHERE {waiting}", (OUTBOX, camera))
            stale = STALE_SNAPSHOTS, json.dumps({"camera": camera})
            db.execute("INSERT INTO records (queue, kind, body) VALUES (?, 'snapshot', ?)", stale)
        self.has_news[OUTBOX].set()

    def scrub(self) -> None:
        """SQLite leaves what was deleted in its files."""
        with self._turn:
            self._db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._turn:
            self._db.close()
        self._owner.release()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._turn, self._db:
            yield self._db
