"""The camera loop runs on the event loop. It feeds one camera's worker, and shows others what that has published."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from time import monotonic
from typing import Any

from edgewatch.config import CameraSettings
from edgewatch.core.types import Frame, Packet
from edgewatch.integrations.report import CameraReport
from edgewatch.runtime.admission import Admission
from edgewatch.runtime.camera.commands import varied_frames
from edgewatch.runtime.camera.pipeline import ENDED
from edgewatch.runtime.camera.worker import CameraWorker
from edgewatch.runtime.command_queue import CommandQueue
from edgewatch.runtime.detector_loader import DetectorLoader
from edgewatch.runtime.site import Site
from edgewatch.runtime.supervision import in_words, repeat
from edgewatch.sources import Source, SourceEnded, SourceError
from edgewatch.storage.database.cameras import CameraStatus

logger = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_LONGEST_UNTICKED_SECONDS = 2.5


class CameraLoop:
    """This is the `LiveCamera` that the pages see."""

    def __init__(
        self, site: Site, worker: CameraWorker, configured: CameraSettings, source: Source | None, admission: Admission
    ) -> None:
        self.name, self.worker, self.source, self._tally = worker.name, worker, source, site.tallies[worker.name]
        self.loader = DetectorLoader(site, worker)
        self.commands = CommandQueue(site, worker, configured, self.loader)
        self.is_stopped = False
        self._admission, self._ticked = admission, 0.0
        self._masks = worker.snapshot.setup.settings.privacy_masks

    @property
    def status(self) -> CameraStatus:
        return self.worker.snapshot.status

    @property
    def has_other_masks(self) -> bool:
        """Its privacy masks have changed since it started. It takes and shows nothing until it is started again."""
        return self._masks != self.worker.snapshot.setup.settings.privacy_masks

    def latest(self) -> Frame | None:
        return None if self.has_other_masks else self.worker.snapshot.latest_with_boxes()

    def varied_frames(self, count: int) -> list[Frame]:
        return [] if self.has_other_masks else self.worker.ask(partial(varied_frames, count))

    def tap(self, on_packet: Callable[[Packet], None]) -> AbstractContextManager[None]:
        def unless_masked(packet: Packet) -> None:
            # Compressed video cannot be masked. The source may outlive this loop, and its settings.
            if not (self._masks or self.has_other_masks or self.is_stopped):
                on_packet(packet)

        assert self.source is not None
        return self.source.tap(unless_masked)

    def report(self) -> CameraReport:
        snapshot = self.worker.snapshot
        latest, camera = snapshot.latest, snapshot.setup.settings
        age = monotonic() - latest.sample.received if latest else None
        return CameraReport(self.name, snapshot.status, self._tally, age, camera.look_for, list(camera.zones))

    def tasks(self) -> list[Coroutine[Any, Any, None]]:
        """With no source there are only commands, since whoever feeds the worker then also loads its detector."""
        tasks = [repeat(f"{self.name}'s commands", partial(self.commands.serve, line)) for line in self.commands.lines]
        if self.source:
            tasks += [
                repeat(self.name, partial(self._take_sample, self.source)),
                repeat(self.name, self._tick, _TICK_SECONDS),
                repeat(f"{self.name}'s detector", self.loader.load),
                repeat(f"{self.name}'s words", self.loader.load_words),
            ]
        return tasks

    async def _take_sample(self, source: Source) -> None:
        had_problem = not self.status.up
        try:
            sample = await source.next_sample()
            # A rule's alert must not wait for the cameras that have none.
            async with nullcontext() if self.worker.snapshot.setup.rules else self._admission.place():
                if self.has_other_masks:
                    return
                await self.worker.process(sample, dropped=source.dropped)
        except SourceEnded:
            logger.info("%s: the recording has ended. The pages stay open.", self.name)
            await self._lose_picture(ENDED)
            await asyncio.Event().wait()
        except SourceError as error:
            if str(error) != self.status.problem:
                logger.warning("%s: %s", self.name, error)
            await self._lose_picture(str(error))
            await asyncio.sleep(error.retry_after)
        except Exception as error:
            await self._lose_picture(f"Its pictures cannot be scored. {in_words(error)}")
            raise
        else:
            self._ticked = monotonic()
            if had_problem:
                logger.info("%s: receiving pictures of %dx%d.", self.name, *sample.picture.size_wh)

    async def _lose_picture(self, why: str) -> None:
        await self.worker.call(lambda pipeline: pipeline.lose_picture(why))

    async def _tick(self) -> None:
        """Each sample is a tick too, so a camera that gives pictures is not woken for this."""
        if not self.status.up or monotonic() - self._ticked > _LONGEST_UNTICKED_SECONDS:
            self._ticked = monotonic()
            await self.worker.call(lambda pipeline: pipeline.tick(pipeline.now))
        await self.loader.report_failures()
