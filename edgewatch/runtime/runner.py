"""The cameras of one process and what they share. `run`, `demo` and `replay` differ only in what feeds them."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from edgewatch.config import CameraSettings, Settings
from edgewatch.core.machine import usable_cores
from edgewatch.runtime.admission import Admission
from edgewatch.runtime.camera.setup import fetch_setup
from edgewatch.runtime.camera.worker import CameraWorker
from edgewatch.runtime.camera_loop import CameraLoop
from edgewatch.runtime.embedding import EmbeddingQueue, TimeStage
from edgewatch.runtime.lanes import Lanes
from edgewatch.runtime.site import Site
from edgewatch.runtime.store_link import StoreLink
from edgewatch.runtime.supervision import in_words, repeat
from edgewatch.sources import Source
from edgewatch.storage.database.writes import camera_record
from edgewatch.storage.journal.journal import Changes

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
_LOG_SECONDS = 6.0
_CLAIM_SECONDS = 3.0
_THINNING_SECONDS = 600
_MOST_THREADS = 4096
_PLACES_A_CORE = 2
"""A camera with a place may be waiting for the embedder, or for the frames after its sample."""


class Runner:
    def __init__(self, site: Site, time_stage: TimeStage = lambda stage, seconds: None) -> None:
        self.site, self._time_stage = site, time_stage
        self.cameras: dict[str, CameraLoop] = {}
        self.store_link = StoreLink(site, self.cameras)
        self.embedding = EmbeddingQueue(site.embedder, time_stage, site.settings.inference.threads)
        self._admission = Admission(_PLACES_A_CORE * usable_cores() + self.embedding.batch_size)
        self._tasks: defaultdict[str | None, list[asyncio.Task[None]]] = defaultdict(list)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, everything is on local disk, and in the store if that takes it."""
        # Threads are made as needed. With too few, a camera that is stuck could hold up the others.
        threads = ThreadPoolExecutor(_MOST_THREADS, "edgewatch")
        asyncio.get_running_loop().set_default_executor(threads)
        link = self.store_link
        self.spawn(
            [
                repeat("The distance log", partial(asyncio.to_thread, link.save_logs), _LOG_SECONDS),
                repeat("Writing to the store", link.send, POLL_SECONDS),
                repeat("Reading from the store", link.receive, POLL_SECONDS),
                repeat("Claiming the cameras", partial(asyncio.to_thread, link.claim), _CLAIM_SECONDS),
            ]
        )
        # Cameras already run side by side. Pools inside NumPy and OpenCV would only spin and compete with the models'.
        cv2.setNumThreads(1)
        try:
            with threadpool_limits(1, "blas"), closing(Lanes()) as self._lanes:
                yield
        finally:
            await self._stop()

    def spawn(self, coroutines: Iterable[Coroutine[Any, Any, None]], camera: str | None = None) -> None:
        """They run until the runner stops, or that camera is removed."""
        self._tasks[camera] += map(asyncio.create_task, coroutines)

    async def add_camera(self, name: str, configured: CameraSettings, source: Source | None = None) -> CameraLoop:
        """With no `source`, the caller gives its worker the samples, and each is detected before the next."""
        site, simulated = self.site, bool(source and source.simulated)
        setup = await asyncio.to_thread(fetch_setup, site, name, configured, starting=True)
        shared = self.embedding, self._lanes if source else None, self._time_stage
        worker = await asyncio.to_thread(CameraWorker, site, name, setup, *shared, simulated=simulated)
        camera = self.cameras[name] = CameraLoop(site, worker, configured, source, self._admission)
        self.spawn(camera.tasks(), name)
        return camera

    async def remove_camera(self, name: str, *, for_good: bool = False) -> None:
        """All that it knows is then on disk. Its source is left open."""
        await _cancel(self._tasks.pop(name, []))
        if camera := self.cameras.pop(name, None):
            camera.is_stopped = True
            await _stopped(name, camera.worker.stop(for_good=for_good))
            await asyncio.to_thread(self.store_link.save_logs)
            self.store_link.wait_for_results(name)

    def reconfigure(self, settings: Settings) -> None:
        """These settings are for the cameras that are added from now on. It blocks."""
        self.site = replace(self.site, settings=settings)
        journal, cameras = self.site.journal, settings.cameras
        journal.commit({name: Changes([camera_record(name, c, journal.runner_id)]) for name, c in cameras.items()})

    def thinning_task(self) -> Coroutine[Any, Any, None]:
        return repeat("Thinning old distances", self.thin, _THINNING_SECONDS)

    async def thin(self) -> None:
        while await asyncio.to_thread(self.store_link.thin):
            pass

    async def _stop(self) -> None:
        await _cancel([task for tasks in self._tasks.values() for task in tasks])
        self.embedding.close()
        await asyncio.to_thread(self.store_link.save_logs)
        cameras = self.cameras.values()
        stopping = [_stopped(camera.name, camera.worker.stop()) for camera in cameras]
        ending = [_stopped(camera.name, camera.source.close()) for camera in cameras if camera.source]
        await asyncio.gather(*stopping, *ending)

    async def send_the_rest(self) -> None:
        try:
            await asyncio.to_thread(self.store_link.save_logs)
            await asyncio.to_thread(self.store_link.send_now)
        except Exception as error:
            logger.warning("%s The unsent writes are kept for the next start.", in_words(error))


async def _stopped(camera: str, stopping: Coroutine[Any, Any, None]) -> None:
    try:
        await stopping
    except Exception as error:
        logger.error("%s did not stop cleanly: %s", camera, in_words(error))


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
