"""The SQLite file of a runner's journal. While the disk takes no writes, a copy in memory stands in for it."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import TypeVar

from edgewatch.errors import EdgewatchError
from edgewatch.storage.errors import disk_refusal
from edgewatch.storage.journal.difference import Essentials, apply_difference, pack_difference
from edgewatch.storage.journal.reserve import Reserve

logger = logging.getLogger(__name__)
T = TypeVar("T")

RUNNER_FORMAT = 2
"""Of all that is in a runner's folder, so that one look is enough to refuse a newer one."""
_RETRY_SECONDS = 5.0
_PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8000000; PRAGMA synchronous = FULL;"


class JournalFile:
    """A journal's SQLite file, or its stand-in in memory. It is thread-safe."""

    def __init__(self, path: Path, schema: str, essentials: Essentials) -> None:
        self._reserve, self._essentials = Reserve(path.parent), essentials
        self._turn = threading.Lock()
        self._memory: sqlite3.Connection | None = None
        self._retry_at = 0.0
        self.refusal: str | None = None
        """Why it is in memory."""
        try:
            self._disk = sqlite3.connect(path, check_same_thread=False)
            found = self._disk.execute("PRAGMA user_version").fetchone()[0]
            if found > RUNNER_FORMAT:
                self._disk.close()
                raise EdgewatchError(f"{path} was written by a newer edgewatch. Upgrade to open it.")
            self._disk.executescript(_PRAGMAS if found else f"PRAGMA auto_vacuum = FULL; {_PRAGMAS}")
            if found < RUNNER_FORMAT:
                self._disk.executescript(f"BEGIN; {schema} PRAGMA user_version = {RUNNER_FORMAT}; COMMIT")
        except sqlite3.DatabaseError as error:
            why = disk_refusal(error) or f"{error}. If it is damaged, move it away; only what was unsent is lost"
            raise EdgewatchError(f"Cannot open {path}: {why}.") from None
        if left := self._reserve.read():
            self.transact(lambda db: apply_difference(db, left))
            if self._memory is None:
                self._reserve.wipe()

    def transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` in one transaction, and a second time in memory if the disk refuses it."""
        with self._turn:
            if self._memory and monotonic() > self._retry_at:
                with suppress(sqlite3.OperationalError, OSError):
                    self._return_to_disk()
            if self._memory is None:
                try:
                    with self._disk:
                        return work(self._disk)
                except sqlite3.OperationalError as error:
                    if not (why := disk_refusal(error)):
                        raise
                    self._memory = self._move_to_memory(why)
            with self._memory:
                return work(self._memory)

    def scrub(self) -> None:
        """Rewrites the file, since SQLite leaves what was deleted in it."""
        with self._turn:
            self._return_to_disk()
            self._disk.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def top_up_reserve(self) -> None:
        # Room that turns up goes to what waits first. The lock is not held, because a slow disk would stall alerts.
        if self._memory is None:
            self._reserve.top_up()

    def save(self) -> None:
        """For a stop: what is only in memory goes to the disk, or else into the reserve."""
        if self._memory is None:
            return
        with self._turn:
            try:
                self._return_to_disk()
            except (sqlite3.OperationalError, OSError):
                self._save_in_reserve(self._memory)

    def close(self) -> None:
        self.save()
        with self._turn:
            self._disk.close()

    def _save_in_reserve(self, memory: sqlite3.Connection) -> None:
        try:
            if (room := self._reserve.capacity) <= 0:
                raise OSError("there is no reserve")
            self._reserve.write(pack_difference(memory, self._disk, room, self._essentials))
        except (sqlite3.OperationalError, OSError):
            logger.error("The items and unsent alerts that waited in memory are lost: %s.", self.refusal)
        else:
            logger.info("What waited in memory is in the reserve, for the next start.")

    def _move_to_memory(self, why: str) -> sqlite3.Connection:
        memory = sqlite3.connect(":memory:", check_same_thread=False)
        self._disk.backup(memory)
        self.refusal, self._retry_at = why, monotonic() + _RETRY_SECONDS
        logger.error("Nothing can be saved: %s. Watching and alerts go on, and new items wait in memory.", why)
        return memory

    def _return_to_disk(self) -> None:
        if self._memory:
            self._retry_at = monotonic() + _RETRY_SECONDS
            self._memory.backup(self._disk)
            self._reserve.wipe()
            self._memory.close()
            self._memory = self.refusal = None
            logger.info("The disk takes writes again, and what waited in memory is saved.")
