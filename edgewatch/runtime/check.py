"""Trying what the daemon will need, and saying in plain words what is wrong."""

import asyncio
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep
from zoneinfo import ZoneInfo

import numpy as np

from edgewatch.cameras.trial import try_source
from edgewatch.config import CameraSettings, MqttSettings, Settings
from edgewatch.config.bucket import BucketSettings
from edgewatch.core.types import Sample, Size, new_id
from edgewatch.errors import EdgewatchError
from edgewatch.inference.detector import load_detector
from edgewatch.inference.embedder import load_embedder
from edgewatch.inference.phrases import word_problem
from edgewatch.inference.synonyms import classes_meant
from edgewatch.integrations.broker import check_broker
from edgewatch.integrations.frigate.feed import FrigateFeed
from edgewatch.integrations.frigate.timeline import check_timeline
from edgewatch.integrations.notifications.channels import open_channel
from edgewatch.integrations.saved import Broker, SavedRows, SavedSettings, Target, rows_if_stored
from edgewatch.runtime.supervision import in_words
from edgewatch.sources import SourceEnded, open_camera
from edgewatch.sources.certificates import CERTIFICATES
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.media.bucket import BucketFiles

_HEARD_WITHIN_SECONDS = 8


@dataclass(frozen=True)
class Result:
    """How one check went."""

    subject: str
    ok: bool
    words: str


def check(settings: Settings) -> Iterator[Result]:
    """The cameras and the broker are tried at once. The models come after, so that their timing is fair."""
    trials = {"store": partial(_check_store, settings)}
    trials |= {
        f"camera {name}": partial(_check_camera, camera, settings.data_dir) for name, camera in settings.cameras.items()
    }
    if settings.bucket:
        trials["bucket"] = partial(_check_bucket, settings.bucket)
    saved, rows = SavedSettings(settings), _saved_rows(settings)
    broker, cameras = saved.broker(rows), {*settings.cameras, *rows.camera_names.values()}
    if broker:
        trials["broker"] = partial(_check_broker, broker)
    if any(camera.frigate_events for camera in settings.cameras.values()):
        trials["Frigate's events"] = partial(_check_events, settings, broker.settings if broker else None)
    if settings.frigate.timeline_url:
        trials["Frigate's timeline"] = partial(check_timeline, settings.frigate)
    trials |= {f"notification {target.name}": partial(_check_target, target, cameras) for target in saved.targets(rows)}
    with ThreadPoolExecutor(32) as pool:
        yield from pool.map(_attempt, trials, trials.values())
    yield _attempt("inference", partial(_check_embedder, settings))
    detecting = [camera for camera in settings.cameras.values() if camera.look_for and not camera.frigate_events]
    for detector in sorted({camera.detector for camera in detecting}):
        yield _attempt("detector", partial(_check_detector, settings, detector))


def _attempt(subject: str, trial: Callable[[], str]) -> Result:
    try:
        return Result(subject, True, trial())
    except Exception as error:
        return Result(subject, False, in_words(error))


def _saved_rows(settings: Settings) -> SavedRows:
    try:
        return rows_if_stored(settings)
    except EdgewatchError:  # The store's own check reports it.
        return SavedRows()


def _check_broker(broker: Broker) -> str:
    if broker.problem:
        raise EdgewatchError(broker.problem)
    return check_broker(broker.settings)


def _check_target(target: Target, cameras: set[str]) -> str:
    if unknown := [name for name in target.settings.cameras if name not in cameras]:
        raise EdgewatchError(f"There is no camera named {' or '.join(unknown)}. Check its `cameras`.")
    return f"Goes to {open_channel(target).service}. Nothing was sent: `edgewatch notifications test` does that."


def _check_store(settings: Settings) -> str:
    folder = settings.data_dir.absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise EdgewatchError(f"Cannot write to {nearest}. Choose another data_dir.")
    if not (settings.database_url or (folder / DATABASE_FILE).exists()):
        return f"{folder} will be set up at the first start."
    with closing(Store.open(settings)) as store:
        return f"{folder}, with {'PostgreSQL' if store.engine.name == 'postgresql' else 'SQLite'}."


def _check_bucket(bucket: BucketSettings) -> str:
    files = BucketFiles(bucket)
    key = files.put(f"check-{new_id()}", b"edgewatch check")
    files.get(key)
    files.delete(key)
    return f"{bucket.name} can be written and read."


def picture_size(camera: CameraSettings) -> Size:
    async def first_sample() -> Sample:
        # Nobody waits minutes for a followed folder's first file.
        source = open_camera(camera.model_copy(update={"offline_after": 0}), ZoneInfo("UTC"))
        try:
            return await source.next_sample()
        except SourceEnded:
            raise EdgewatchError("The source holds no pictures.") from None
        finally:
            await source.close()

    return asyncio.run(first_sample()).picture.size_wh


def _check_camera(camera: CameraSettings, data_dir: Path) -> str:
    # On a copy of the remembered certificates, because a check may be run by another user than the daemon's.
    with TemporaryDirectory() as scratch:
        with suppress(FileNotFoundError):
            shutil.copytree(data_dir / CERTIFICATES, Path(scratch, CERTIFICATES))
        return str(asyncio.run(try_source(camera, Path(scratch))))


def _check_events(settings: Settings, broker: MqttSettings | None) -> str:
    feed = FrigateFeed(broker, settings.frigate)
    # A class that is not among the thresholds is left to a taught model.
    wanted = {
        events.camera or name: [label for label in camera.look_for if label in events.thresholds]
        for name, camera in settings.cameras.items()
        if (events := camera.frigate_events)
    }
    feed.start()
    deadline = monotonic() + _HEARD_WITHIN_SECONDS
    while not feed.is_online and monotonic() < deadline:
        sleep(0.1)
    feed.ask_api()
    cameras_by_problem = defaultdict(list)
    for name, labels in wanted.items():
        for problem in filter(None, [feed.problem(name), *(feed.why_not_reported(name, label) for label in labels)]):
            cameras_by_problem[problem].append(name)
    feed.stop()
    if cameras_by_problem:
        raise EdgewatchError(" ".join(f"{', '.join(names)}: {why}" for why, names in cameras_by_problem.items()))
    return "Frigate is online on the broker."


def _check_embedder(settings: Settings) -> str:
    embedder = load_embedder(settings.inference)
    width, height = embedder.input_size((1920, 1080))
    images = [np.zeros((height, width, 3), np.uint8)]
    embedder.embed(images)
    started = monotonic()
    embedder.embed(images)
    return f"{embedder.name} runs on {embedder.device}, in {1000 * (monotonic() - started):.0f} ms a changed sample."


def _check_detector(settings: Settings, name: str) -> str:
    detector = load_detector(name, settings.inference)
    wanted = {label for camera in settings.cameras.values() if camera.detector == name for label in camera.look_for}
    unknown = sorted(label for label in wanted if not classes_meant(label, detector.classes))
    words = ", ".join(label for label in unknown if not word_problem(label))
    untaught = f" A slower model that knows words looks for {words}: check the spelling." if words else ""
    untaught += "".join(f" {problem}" for problem in map(word_problem, unknown) if problem)
    return f"{detector.name} runs on {detector.device}.{untaught}"
