"""The daemon's pipeline over recorded footage, on the footage's own clock."""

import asyncio
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

from edgewatch.config import CameraSettings, Settings
from edgewatch.daemon.joining import joined
from edgewatch.daemon.runner import Runner
from edgewatch.pipeline.recorder import replay_key
from edgewatch.pipeline.site import Site
from edgewatch.store.database import Store
from edgewatch.store.tables.watching import CameraRow
from edgewatch.types import Sample
from edgewatch.vision.embedder import load_embedder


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
            upcoming = await asyncio.to_thread(next_new)
            while sample := upcoming:
                # The next sample is decoded while this one is scored.
                reading = asyncio.create_task(asyncio.to_thread(next_new))
                if not camera.detector.settled.is_set():
                    await camera.detector.load()
                await camera.process(sample)
                if camera.pipeline.detecting.model:
                    await asyncio.to_thread(camera.detector.catch_up)
                result.samples += 1
                upcoming = await reading
    finally:
        await runner.send_the_rest()
    await runner.thin()
    result.open_items, result.reference_size = runner.store_link.open_items.get(name, 0), camera.status.reference_size
    return result
