"""The daemon's pipeline over recorded footage, on the footage's own clock."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from edgewatch.config import CameraSettings, Settings
from edgewatch.core.masks import masked
from edgewatch.core.types import Sample
from edgewatch.runtime.camera.worker import CameraWorker, EmbeddedAhead
from edgewatch.runtime.claims import joined
from edgewatch.runtime.embedding import load_cameras_embedder
from edgewatch.runtime.runner import Runner
from edgewatch.runtime.sample_log import replay_key
from edgewatch.runtime.second_look import SecondLookModel
from edgewatch.runtime.site import Site
from edgewatch.storage.database.registry import follow_renames
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import CameraRow

T = TypeVar("T")
_AHEAD = 3


@dataclass
class Replayed:
    samples: int = 0
    seen_before: int = 0
    open_items: int = 0
    reference_size: int = 0


def replay_settings(settings: Settings, name: str) -> CameraSettings:
    """From the config if it has the camera, else as the camera last ran, else the defaults."""
    if name in settings.cameras:
        return settings.cameras[name]
    with closing(Store.open(settings)) as store, store.reading() as session:
        row = session.get(CameraRow, name)
    return CameraSettings.model_validate({"source": "", **(row.configured if row else {})})


def replay(settings: Settings, name: str, camera: CameraSettings, samples: Iterator[Sample]) -> Replayed:
    """Samples that an earlier replay took are passed over, so the same footage twice makes no second item."""
    settings = settings.model_copy(update={"cameras": {name: camera}})
    with joined(settings) as (store, journal):
        # A source that cannot be read should fail before it has made a camera or downloaded a model.
        first = next(samples, None)
        follow_renames(store, journal)
        second_look = SecondLookModel(settings.inference if settings.second_look else None, live=False)
        embedder = load_cameras_embedder(settings.inference)
        site = Site(settings, store, journal, embedder, live=False, second_look=second_look)
        return asyncio.run(feed(site, name, chain([first] if first else [], samples)))


async def feed(site: Site, name: str, samples: Iterator[Sample]) -> Replayed:
    """Each sample is scored and detected before the next."""
    runner, result, was_changed = Runner(site), Replayed(), False

    def next_new() -> Sample | None:
        for sample in samples:
            if not site.journal.was_replayed(name, *replay_key(sample)):
                return sample
            result.seen_before += 1
        return None

    try:
        async with runner.running():
            await asyncio.to_thread(runner.reconfigure, site.settings)
            camera = await runner.add_camera(name, site.settings.cameras[name])
            # While one sample is scored, the next ones are embedded and those after them are decoded.
            decoded = _ahead(partial(asyncio.to_thread, next_new))

            async def embed_next() -> tuple[Sample, EmbeddedAhead | None] | None:
                if (sample := await anext(decoded, None)) is None:
                    return None
                # This guesses that a picture which has just changed will change again.
                return sample, await asyncio.to_thread(
                    _embedded, runner, camera.worker, sample
                ) if was_changed else None

            async for sample, ahead in _ahead(embed_next):
                if not camera.loader.settled.is_set():
                    await camera.loader.load()
                    await camera.loader.load_words()
                was_changed = await camera.worker.process(sample, ahead)
                result.samples += 1
    finally:
        await runner.send_the_rest()
    await runner.thin()
    result.open_items, result.reference_size = runner.store_link.open_items.get(name, 0), camera.status.reference_size
    return result


def _embedded(runner: Runner, worker: CameraWorker, sample: Sample) -> EmbeddedAhead | None:
    if (snapshot := worker.snapshot).embedder is None:
        return None
    made = snapshot.embedder.input(masked(sample.picture, snapshot.setup.settings.privacy_masks))
    return EmbeddedAhead(made, runner.embedding.embed(made.pixels, urgent=False))


async def _ahead(step: Callable[[], Coroutine[Any, Any, T | None]]) -> AsyncIterator[T]:
    """What `step` gives until that is None. It works on the next few meanwhile, which evens out the slow ones."""
    upcoming: asyncio.Queue[asyncio.Task[T | None]] = asyncio.Queue(_AHEAD)

    async def work() -> None:
        while True:
            await upcoming.put(task := asyncio.create_task(step()))
            await asyncio.wait([task])
            if task.exception() or not task.result():
                return

    working = asyncio.create_task(work())
    try:
        while result := await (await upcoming.get()):
            yield result
    finally:
        working.cancel()
