"""One camera on the event loop. All work that blocks is done in threads."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from edgewatch.config import CameraSettings
from edgewatch.core.masks import masked_sample
from edgewatch.core.types import FeatureMaps, Frame, Packet, Pixels, Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.inference.detector import SharedPass
from edgewatch.integrations.report import CameraReport
from edgewatch.runtime.camera.status import latest_frame, status_of
from edgewatch.runtime.camera.worker import ENDED, CameraPipeline
from edgewatch.runtime.detector_loop import DetectorLoop
from edgewatch.runtime.embedding import EmbeddingQueue
from edgewatch.runtime.lanes import Lanes
from edgewatch.runtime.orders import Orders
from edgewatch.runtime.supervision import in_words, repeat
from edgewatch.sources import Source, SourceEnded, SourceError

logger = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_LONGEST_UNTICKED_SECONDS = 2.5


class EmbeddedAhead(NamedTuple):
    image: Pixels
    maps: FeatureMaps


class CameraLoop:
    """A `LiveCamera`."""

    def __init__(
        self,
        pipeline: CameraPipeline,
        configured: CameraSettings,
        embedding: EmbeddingQueue,
        lanes: Lanes,
        time_stage: Callable[[str, float], None],
    ) -> None:
        self.name, self.pipeline = pipeline.name, pipeline
        self.detector = DetectorLoop(pipeline, lanes, time_stage)
        self.orders = Orders(pipeline, configured, self.detector)
        self.status = status_of(pipeline)
        self.source: Source | None = None
        self.is_stopped = False
        self._ticked, self._was_changed = 0.0, False
        self._masks = pipeline.briefing.settings.privacy_masks
        self._embedding, self._time_stage = embedding, time_stage

    @property
    def has_other_masks(self) -> bool:
        """Than it began with, so it must be begun afresh. Until then it takes and shows nothing."""
        return self._masks != self.pipeline.briefing.settings.privacy_masks

    def latest(self) -> Frame | None:
        return None if self.has_other_masks else latest_frame(self.pipeline)

    def tap(self, on_packet: Callable[[Packet], None]) -> AbstractContextManager[None]:
        def unless_masked(packet: Packet) -> None:
            # Compressed video cannot be masked. The source may outlive this loop, and its settings.
            if not (self._masks or self.has_other_masks or self.is_stopped):
                on_packet(packet)

        assert self.source is not None
        return self.source.tap(unless_masked)

    def report(self) -> CameraReport:
        latest, camera, tally = self.pipeline.latest, self.pipeline.briefing.settings, self.pipeline.tally
        tally.dropped = self.source.dropped if self.source else 0
        age = monotonic() - latest.sample.received if latest else None
        return CameraReport(self.name, self.status, tally, age, camera.look_for, list(camera.zones))

    def order_tasks(self) -> list[Coroutine[Any, Any, None]]:
        return [repeat(f"{self.name}'s commands", partial(self.orders.serve, line)) for line in self.orders.lines]

    def watching_tasks(self, source: Source) -> list[Coroutine[Any, Any, None]]:
        self.source, name = source, f"{self.name}'s detector"
        return [
            repeat(self.name, partial(self._take_sample, source)),
            repeat(self.name, self._tick_unless_samples_do, _TICK_SECONDS),
            repeat(name, self.detector.load),
            repeat(name, self._detect_newest),
            repeat(name, self.detector.detect_kept),
        ]

    async def process(self, sample: Sample, ahead: EmbeddedAhead | None = None) -> None:
        pipeline = self.pipeline
        sample, image = await asyncio.to_thread(self._prepare, sample)
        self._was_changed = image is not None
        if image is not None:
            if ahead and np.array_equal(ahead.image, image):
                maps = ahead.maps
            else:
                maps = await self._embedding.embed(image, urgent=pipeline.is_urgent)
            shared = SharedPass(pipeline.site.embedder.checksum, (image.shape[1], image.shape[0]), maps)
            await asyncio.to_thread(self._observe, sample, shared)
        self.detector.wake()

    async def embed_ahead(self, sample: Sample) -> EmbeddedAhead | None:
        """For a sample whose turn is still to come, on the guess that a picture that has just changed will again."""
        if not self._was_changed:
            return None
        image = await asyncio.to_thread(lambda: self.pipeline.novelty.pixels_of(self._masked(sample)))
        return None if image is None else EmbeddedAhead(image, await self._embedding.embed(image, urgent=False))

    def refresh_status(self) -> None:
        with self.pipeline.turn():
            self.status = status_of(self.pipeline, simulated=bool(self.source and self.source.simulated))

    async def _take_sample(self, source: Source) -> None:
        pipeline = self.pipeline
        try:
            sample = await source.next_sample()
            if self.has_other_masks:
                return
            had_problem = pipeline.problem
            await self.process(sample)
        except SourceEnded:
            logger.info("%s: the recording has ended. The pages stay open.", self.name)
            await asyncio.to_thread(pipeline.lose_picture, ENDED)
            await asyncio.Event().wait()
        except SourceError as error:
            if str(error) != pipeline.problem:
                logger.warning("%s: %s", self.name, error)
            await asyncio.to_thread(pipeline.lose_picture, str(error))
            await asyncio.sleep(error.retry_after)
        except Exception as error:
            await asyncio.to_thread(pipeline.lose_picture, f"Its pictures cannot be scored. {in_words(error)}")
            raise
        else:
            if had_problem:
                logger.info("%s: receiving pictures of %dx%d.", self.name, *sample.picture.size_wh)

    def _prepare(self, sample: Sample) -> tuple[Sample, Pixels | None]:
        """An unchanged sample is also finished here, which saves waking a second thread."""
        started = monotonic()
        sample = self._masked(sample)
        image = self.pipeline.prepare(sample)
        self._time_stage("change", monotonic() - started)
        if image is None:
            self._observe(sample, None)
        return sample, image

    def _masked(self, sample: Sample) -> Sample:
        return masked_sample(sample, self.pipeline.briefing.settings.privacy_masks)

    def _observe(self, sample: Sample, shared: SharedPass | None) -> None:
        started = monotonic()
        self.pipeline.observe(sample, shared)
        self._time_stage("score", monotonic() - started)
        self._time_stage("total", monotonic() - sample.received)
        if self.source:
            self._tick()

    async def _detect_newest(self) -> None:
        await self.detector.detect_newest()
        await asyncio.to_thread(self.refresh_status)

    async def _tick_unless_samples_do(self) -> None:
        if self.pipeline.problem or monotonic() - self._ticked > _LONGEST_UNTICKED_SECONDS:
            await asyncio.to_thread(self._tick)

    def _tick(self) -> None:
        self._ticked = monotonic()
        latest, is_simulated = self.pipeline.latest, self.source and self.source.simulated
        self.pipeline.check_silence(latest.sample.time if latest and is_simulated else utc_now())
        self.refresh_status()
