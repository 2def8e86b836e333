"""Runs queued trainings, one at a time, each in a low-priority process of its own."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select

from edgewatch.config import Settings
from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import TrainingRow, VersionRow
from edgewatch.training.trainings import SILENCE, claimed, is_abandoned, note_crash, requeue

_BEAT_SECONDS = SILENCE.total_seconds() / 15
_STARVED_SHARE, _STARVED_SECONDS = 0.75, 10
"""A process is starved if it has waited for a processor for this share of this long."""
_NEEDED_SETTINGS = {"cameras", "data_dir", "timezone", "inference", "learning"}
"""A training process gets no others. Their secrets would reach it as asterisks, which it would refuse."""
_NEEDS_A_BROKER = {"cameras": {"__all__": {"frigate_events"}}}


def scratch_folder(store: Store, training_id: str) -> Path:
    return store.data_dir / "scratch" / training_id


def model_key(version_id: str) -> str:
    """A training's version takes the id of its claim, so that the file of one that died can be found."""
    return f"models/{version_id}.onnx"


@dataclass
class _Child:
    """A running training process."""

    process: "subprocess.Popen[bytes]"
    training_id: str
    claim: str
    beaten: float = 0.0
    waits: deque[tuple[float, float]] = field(default_factory=deque)
    """Recent moments, each with the seconds that the process had by then waited for a processor."""

    def is_starved(self) -> bool:
        """Only Linux says. Waiting for a training command, a download or the disk does not count."""
        try:
            waited = int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[1]) / 1e9
        except OSError:
            return False
        self.waits.append((now := time.monotonic(), waited))
        while len(self.waits) > 1 and now - self.waits[1][0] >= _STARVED_SECONDS:
            self.waits.popleft()
        then, waited_then = self.waits[0]
        return now - then >= _STARVED_SECONDS and waited - waited_then > _STARVED_SHARE * (now - then)


class Trainer:
    """Starts and tends the training process. It keeps the heartbeat, since a busy machine may starve the child."""

    def __init__(self, store: Store, settings: Settings, cameras: Collection[str]) -> None:
        self._store, self._settings, self._cameras = store, settings, cameras
        self._child: _Child | None = None
        self._stopped = False
        self._lock = threading.Lock()

    def tick(self) -> None:
        with self._lock:
            if self._child:
                self._tend(self._child)
            if not self._child and not self._stopped:
                self._start_next()

    def reconfigure(self, settings: Settings) -> None:
        """A training that is under way finishes as it began."""
        self._settings, self._cameras = settings, list(settings.cameras)

    def stop(self) -> None:
        """A training that is under way goes back in the queue."""
        with self._lock:
            self._stopped = True
            if child := self._child:
                self._end(child)
                with self._store.writing() as session:
                    if training := claimed(session, child.claim):
                        requeue(training)
                self._discard_model(child.claim)

    def _tend(self, child: _Child) -> None:
        alive = child.process.poll() is None
        if alive and time.monotonic() - child.beaten < _BEAT_SECONDS:
            return
        with self._store.writing() as session:
            if training := claimed(session, child.claim):
                training.heartbeat, child.beaten = utc_now(), time.monotonic()
                training.starved = child.is_starved()
                if not alive:
                    note_crash(session, training)
        if not (alive and training):
            self._end(child)
            self._discard_model(child.claim)

    def _discard_model(self, claim: str) -> None:
        """For a claim that is over. Its process may have died between writing the file and adding the version."""
        with self._store.reading() as session:
            if session.get(VersionRow, claim) is None:
                self._store.files.delete(model_key(claim))

    def _end(self, child: _Child) -> None:
        # The whole group, since a training command may have started programs of its own.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.process.pid, signal.SIGKILL)
        child.process.communicate()
        shutil.rmtree(scratch_folder(self._store, child.training_id), ignore_errors=True)
        self._child = None

    def _start_next(self) -> None:
        unfinished = select(TrainingRow).where(TrainingRow.ended_at.is_(None)).order_by(TrainingRow.created_at)
        with self._store.reading() as session:
            own = [training for training in session.scalars(unfinished) if training.camera in self._cameras]
        if not (free := [training.id for training in own if training.claim is None or is_abandoned(training)]):
            return
        with self._store.writing() as session:
            training = session.get_one(TrainingRow, free[0], with_for_update=True)
            dead = training.claim if training.ended_at is None and is_abandoned(training) else None
            if dead:
                note_crash(session, training)
            claim = None if training.ended_at or training.claim else new_id()
            if claim:
                training.claim, training.heartbeat, training.stage = claim, utc_now(), "Starting"
        if claim:
            self._child = _Child(self._spawn(claim), training.id, claim)
        if dead:
            self._discard_model(dead)

    def _spawn(self, claim: str) -> "subprocess.Popen[bytes]":
        """The job goes through standard input, because it may hold the database's password. Its end stops the child."""
        settings = self._settings.model_dump(
            mode="json", include=_NEEDED_SETTINGS, exclude=_NEEDS_A_BROKER, exclude_unset=True
        )
        if url := self._settings.database_url:
            settings["database_url"] = url.get_secret_value()
        if bucket := self._settings.bucket:
            settings["bucket"] = bucket.revealed()
        # A session of its own would get a scheduling group of its own, in which niceness counts for nothing.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "edgewatch.training.worker", str(self._settings.learning.niceness)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            process_group=0,
        )
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps({"claim": claim, "settings": settings}).encode() + b"\n")
            process.stdin.flush()
        return process
