"""The daemon's pipeline over recorded footage, on the footage's own clock."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from edgewatch.config import CameraSettings, Settings
from edgewatch.core.types import Sample
from edgewatch.inference.embedder import load_embedder
from edgewatch.runtime.camera.recorder import replay_key
from edgewatch.runtime.camera_loop import EmbeddedAhead
from edgewatch.runtime.claims import joined
from edgewatch.runtime.runner import Runner
from edgewatch.runtime.site import Site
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
        site = Site(settings, store, journal, load_embedder(settings.inference), live=False)
        return asyncio.run(feed(site, name, chain([first] if first else [], samples)))


async def feed(site: Site, name: str, samples: Iterator[Sample]) -> Replayed:
    """Each sample is scored and detected before the next."""
    runner, result = Runner(site), Replayed()

    def next_new() -> Sample | None:
        for sample in samples:
            if not site.journal.was_replayed(name, *replay_key(sample)):
                return sample
            result.seen_before += 1
        return None

    try:
        async with runner.running():
            camera = await runner.add_camera(name, site.settings.cameras[name])
            # While one sample is scored, the next ones are embedded and those after them are decoded.
            decoded = _ahead(partial(asyncio.to_thread, next_new))

            async def embed_next() -> tuple[Sample, EmbeddedAhead | None] | None:
                sample = await anext(decoded, None)
                return (sample, await camera.embed_ahead(sample)) if sample else None

            async for sample, ahead in _ahead(embed_next):
                if not camera.detector.settled.is_set():
                    await camera.detector.load()
                await camera.process(sample, ahead)
                if camera.pipeline.detecting.model:
                    await asyncio.to_thread(camera.detector.catch_up)
                result.samples += 1
    finally:
        await runner.send_the_rest()
    await runner.thin()
    result.open_items, result.reference_size = runner.store_link.open_items.get(name, 0), camera.status.reference_size
    return result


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
