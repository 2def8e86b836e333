"""Replaying several cameras: one after another, or side by side on a Ray cluster."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from pydantic import SecretStr

from edgewatch.config import CameraSettings, Settings
from edgewatch.config.frigate import FrigateSettings
from edgewatch.core.cluster import on_a_worker, spread
from edgewatch.core.types import Sample
from edgewatch.errors import EdgewatchError
from edgewatch.runtime.delivery import deliver
from edgewatch.runtime.replay import Replayed, replay, replay_settings
from edgewatch.runtime.supervision import in_words
from edgewatch.sources import is_url, read_samples
from edgewatch.storage.database.claims import Claims
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.writes import camera_record
from edgewatch.storage.journal.journal import WRITES, Changes, Journal
from edgewatch.storage.media.files import Files

Reader = Callable[[str, float, ZoneInfo, str], Iterator[Sample]]
"""Given a source, the interval, the time zone and what to call the work."""


@dataclass
class _Memory:
    """All that a runner keeps of one camera. It goes to the worker, and comes back."""

    files: dict[str, bytes]
    changes: Changes

    @classmethod
    def of(cls, journal: Journal, name: str) -> "_Memory":
        files = Files(journal.folder_of(name))
        changes = Changes(state=dict(journal.state(name)), replayed=journal.replayed(name))
        return cls({key: files.get(key) for key in files.sizes()}, changes)

    def put_in(self, journal: Journal, name: str) -> None:
        folder = journal.folder_of(name)
        new, old = folder.with_suffix(".new"), folder.with_suffix(".old")
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        for made in (new, folder):
            made.mkdir(parents=True, exist_ok=True)
        for key, data in self.files.items():
            Files(new).put(key, data)
        self.changes.state |= dict.fromkeys(journal.state(name).keys() - self.changes.state.keys())
        journal.commit({name: self.changes})
        folder.rename(old)
        new.rename(folder)
        shutil.rmtree(old)


@dataclass
class ReplayOutcome:
    name: str
    replayed: Replayed | None
    problems: list[str]
    """Files that were skipped and, if nothing was `replayed`, why."""


def replay_many(
    settings: Settings, sources: Mapping[str, str], interval: float | None, read: Reader
) -> Iterator[ReplayOutcome]:
    """`sources` is by camera. `read` is for those that are replayed on this machine."""
    if settings.inference.ray_address:
        yield from _on_the_cluster(settings, sources, interval)
        return
    for name, source in sources.items():
        camera = replay_settings(settings, name)
        samples = read(source, interval or camera.interval, settings.timezone, f"Replaying {name}")
        yield ReplayOutcome(name, replay(settings, name, camera, samples), [])


def _on_the_cluster(settings: Settings, sources: Mapping[str, str], interval: float | None) -> Iterator[ReplayOutcome]:
    if not (settings.database_url and settings.bucket):
        raise EdgewatchError("A replay on Ray writes from other machines, so it needs `database_url` and `bucket`.")
    if any(map(is_url, sources.values())):
        raise EdgewatchError("A replay on Ray takes files and folders, not a camera's URL.")
    # The workers get no password but the store's.
    cameras = {name: replay_settings(settings, name).model_copy(update={"source": SecretStr("")}) for name in sources}
    settings = settings.model_copy(
        update={"cameras": {}, "mqtt": None, "notifications": {}, "frigate": FrigateSettings()}
    )
    theirs = settings.model_copy(update={"inference": on_a_worker(settings.inference)})
    paths = {name: str(Path(source).expanduser().absolute()) for name, source in sources.items()}
    with closing(Store.open(settings)) as store, closing(Journal(settings.data_dir)) as journal:
        claims = Claims(store, settings, journal.runner_id)
        claims.take(sources)
        deliver(journal, store)
        claims.renew([])  # The workers make their own.
        jobs = ((theirs, name, cameras[name], paths[name], interval, _Memory.of(journal, name)) for name in sources)
        for outcome, memory in spread(settings.inference, _replay_here, jobs, repeatable=False):
            if outcome.replayed:
                # The camera's reference is now here, and no longer with the worker that last wrote its row.
                memory.changes.writes.append(camera_record(outcome.name, cameras[outcome.name], journal.runner_id))
            memory.put_in(journal, outcome.name)
            deliver(journal, store)
            yield outcome


def _replay_here(
    settings: Settings, name: str, camera: CameraSettings, source: str, interval: float | None, memory: _Memory
) -> tuple[ReplayOutcome, _Memory]:
    outcome = ReplayOutcome(name, None, [])

    def note(file: str, why: str) -> None:
        outcome.problems.append(f"Skipped {file}: {why}")

    with TemporaryDirectory(prefix="edgewatch-") as folder:
        settings = settings.model_copy(update={"data_dir": Path(folder)})
        with closing(Journal(settings.data_dir)) as journal:
            memory.put_in(journal, name)
        try:
            every = interval or camera.interval
            samples = read_samples(source, interval=every, timezone=settings.timezone, on_skip=note)
            outcome.replayed = replay(settings, name, camera, samples)
        except Exception as error:  # What it did before failing must still come back, or a retry would repeat items.
            outcome.problems.append(f"{name} failed: {in_words(error)}")
        with closing(Journal(settings.data_dir)) as journal:
            memory = _Memory.of(journal, name)
            memory.changes.writes = journal.oldest(WRITES, journal.waiting(WRITES))
            return outcome, memory
