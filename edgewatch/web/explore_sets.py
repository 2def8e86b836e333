"""The sets that the Explore page has open, and the job that it is running."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import numpy as np

from edgewatch.config import Settings
from edgewatch.core.types import Floats
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.curation.curated import CuratedSet
from edgewatch.corpus.inputs.entries import Progress, no_progress
from edgewatch.corpus.opening import open_as_before
from edgewatch.corpus.stored import Origin, SetFolder
from edgewatch.errors import EdgewatchError
from edgewatch.inference.detector import Detector
from edgewatch.storage.database.store import Store
from edgewatch.storage.errors import ConflictError, NotFoundError
from edgewatch.training.versions import camera_settings, load_live_detector

log = logging.getLogger(__name__)

_loading, _starting = Lock(), Lock()
_jobs: dict[Path, "ExploreJob"] = {}
"""The latest of each set, by its file."""


class OpenSet:
    """A stored set in memory. A job that writes to the set makes the next request load a new one."""

    def __init__(self, folder: SetFolder) -> None:
        self.folder, self.stored = folder, folder.load()
        self._curated: CuratedSet | None = None
        self._lock = Lock()

    @contextmanager
    def curated(self, content: str | None = None) -> Iterator[CuratedSet]:
        """The set with its decisions, for one request at a time. `content` is that of the rows which a caller means."""
        if content not in (None, self.stored.manifest.content):
            raise ConflictError("The set's files have changed since this page was loaded. Reload it.")
        with self._lock:
            self._curated = self._curated or CuratedSet(self.stored, self.folder.decisions_file)
            self._curated.refresh()
            yield self._curated

    def check_rows(self, rows: Iterable[int]) -> None:
        if not all(0 <= row < self.stored.manifest.rows for row in rows):
            raise NotFoundError(f"That set's rows count from 0 to {self.stored.manifest.rows - 1}.")

    def vectors(self) -> Floats | None:
        """None until the set has been mapped."""
        try:
            return np.load(self.folder.vectors_file, mmap_mode="r")
        except FileNotFoundError:
            return None

    def read_source(self, settings: Settings, progress: Progress = no_progress) -> Corpus:
        """Opens the set's files again. Of a set from an earlier version, only the name says where they are."""
        manifest = self.stored.manifest
        of_camera = manifest.key_fields[0] == "frame"
        named = Origin(camera=manifest.name.removeprefix("camera ")) if of_camera else Origin(source=manifest.name)
        corpus = open_as_before(manifest.origin or named, settings, progress)
        corpus.folder = self.folder
        return corpus


def open_set(data_dir: Path, set_id: str) -> OpenSet:
    try:
        status = SetFolder(data_dir, set_id).file.stat()
    except FileNotFoundError:
        raise NotFoundError("There is no such set.") from None
    with _loading:
        return _load(data_dir, set_id, (status.st_mtime_ns, status.st_ino))


@lru_cache(maxsize=2)
def _load(data_dir: Path, set_id: str, version: tuple[int, int]) -> OpenSet:
    return OpenSet(SetFolder(data_dir, set_id))


def camera_detector(settings: Settings, camera: str) -> Detector:
    """A camera's live model, for a set's predictions."""
    with closing(Store.open(settings, create=False)) as store:
        with store.reading() as session:
            view = camera_settings(session, settings, camera)
        return load_live_detector(store, settings, camera, view)


class _StoppedError(Exception):
    pass


@dataclass
class ExploreJob:
    """Work on a set, in a thread of its own. It stops at the next step, and what it has computed stays cached."""

    kind: str
    step: str = "Starting"
    done: int = 0
    total: int | None = None
    running: bool = True
    stopped: bool = False
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    result_field: str | None = None

    def progress(self, things: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        self.step, self.done, self.total = description, 0, total
        for thing in things:
            if self.stopped:
                raise _StoppedError
            yield thing
            self.done += 1

    def run(self, work: Callable[["ExploreJob"], None]) -> None:
        try:
            work(self)
        except _StoppedError:
            pass
        except EdgewatchError as error:
            self.error = str(error)
        except Exception:
            log.exception("A job of the Explore page failed.")
            self.error = "The job failed. The server's log has the details."
        finally:
            self.running = False


def latest_job(folder: SetFolder) -> ExploreJob | None:
    return _jobs.get(folder.file)


def start_job(folder: SetFolder, kind: str, work: Callable[[ExploreJob], None]) -> ExploreJob:
    """One runs at a time, since each takes all the cores that the cameras leave."""
    with _starting:
        if any(job.running for job in _jobs.values()):
            raise ConflictError("Another job is running. Wait for it, or stop it.")
        job = _jobs[folder.file] = ExploreJob(kind)
    Thread(target=job.run, args=[work], name="explore-job", daemon=True).start()
    return job
