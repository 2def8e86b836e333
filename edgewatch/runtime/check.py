"""Trying what the daemon will need, and saying in plain words what is wrong."""

import asyncio
import os
import shutil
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

from edgewatch.config import CameraSettings, MqttSettings, Settings
from edgewatch.config.bucket import BucketSettings
from edgewatch.config.frigate import FrigateSettings
from edgewatch.core.types import Sample, Size, new_id
from edgewatch.errors import EdgewatchError
from edgewatch.inference.detector import load_detector
from edgewatch.inference.embedder import load_embedder
from edgewatch.integrations.broker import address, connect, hang_up
from edgewatch.integrations.frigate.feed import FrigateFeed, open_feed
from edgewatch.integrations.frigate.timeline import FrigateApi
from edgewatch.runtime.supervision import in_words
from edgewatch.sources import SourceEnded, open_camera
from edgewatch.sources.certificates import CERTIFICATES
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.media.bucket import BucketFiles

_HEARD_WITHIN_SECONDS = 8


@dataclass(frozen=True)
class Result:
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
    if settings.mqtt:
        trials["broker"] = partial(check_broker, settings.mqtt)
    from_frigate = [name for name, camera in settings.cameras.items() if camera.frigate_events]
    if feed := open_feed(settings):
        trials["Frigate's events"] = partial(_check_events, feed, from_frigate)
    if settings.frigate.timeline_url:
        trials["Frigate's timeline"] = partial(check_frigate, settings.frigate)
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


def picture_size(camera: CameraSettings, data_dir: Path | None = None) -> Size:
    async def first_sample() -> Sample:
        # Nobody waits minutes for a followed folder's first file.
        source = open_camera(camera.model_copy(update={"offline_after": 0}), ZoneInfo("UTC"), data_dir)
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
        width, height = picture_size(camera, Path(scratch))
    return f"Gives pictures of {width}x{height}."


def check_frigate(frigate: FrigateSettings) -> str:
    with closing(FrigateApi(frigate)) as api:
        return f"Version {api.version()} answers at {frigate.timeline_url}."


def _check_events(feed: FrigateFeed, cameras: list[str]) -> str:
    feed.start()
    deadline = monotonic() + _HEARD_WITHIN_SECONDS
    while (unheard := [name for name in cameras if feed.problem(name)]) and monotonic() < deadline:
        sleep(0.1)
    problem = unheard and feed.problem(unheard[0])
    feed.stop()
    if problem:
        raise EdgewatchError(f"{', '.join(unheard)}: {problem}")
    return "Frigate is online on the broker."


def check_broker(mqtt: MqttSettings) -> str:
    hang_up(connect(mqtt, f"edgewatch-{new_id()[:12]}"))
    host, port = address(mqtt)
    return f"Connected to {host}:{port}{' over TLS' if mqtt.tls else ''}."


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
    unknown = ", ".join(sorted(wanted - set(detector.classes)))
    untaught = f" It does not know {unknown}: check the spelling, or teach it." if unknown else ""
    return f"{detector.name} runs on {detector.device}.{untaught}"
