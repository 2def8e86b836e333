"""A camera's worker is the one thread that touches that camera's state. Everything reaches it through its inbox."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from time import monotonic, thread_time
from typing import NamedTuple, TypeVar

from edgewatch.analysis.tracking.tracker import DETECTOR
from edgewatch.core.types import FeatureMaps, Sample
from edgewatch.errors import EdgewatchError
from edgewatch.inference.sessions import RunInterruptedError
from edgewatch.integrations.frigate.feed import FrigateAwayError
from edgewatch.runtime.camera.detecting import CameraDetector, Detecting, Job
from edgewatch.runtime.camera.embedding import EmbedderInput
from edgewatch.runtime.camera.pipeline import STOPPED, CameraPipeline
from edgewatch.runtime.camera.setup import CameraSetup
from edgewatch.runtime.camera.status import snapshot_of
from edgewatch.runtime.embedding import EmbeddingQueue, TimeStage
from edgewatch.runtime.lanes import Lane, Lanes, Turn
from edgewatch.runtime.site import Site
from edgewatch.runtime.supervision import in_words, is_bug

logger = logging.getLogger(__name__)
T = TypeVar("T")

Message = Callable[[CameraPipeline], T]
"""A sample, an answer, a command or a tick, as what the worker is to do with its pipeline."""


class EmbeddedAhead(NamedTuple):
    input: EmbedderInput
    maps: FeatureMaps


class CameraWorker:
    """After each message it commits once and publishes a snapshot. Any thread may call its public methods."""

    def __init__(
        self,
        site: Site,
        name: str,
        setup: CameraSetup,
        embedding: EmbeddingQueue,
        lanes: Lanes | None,
        time_stage: TimeStage,
        *,
        simulated: bool = False,
    ) -> None:
        """It blocks while the reference loads. With no `lanes` it runs its detectors itself, and so misses nothing."""
        self.name, self._embedding, self._lanes, self._time_stage = name, embedding, lanes, time_stage
        self._inbox = ThreadPoolExecutor(1, "camera worker")
        wake = partial(self._tell, CameraPipeline.take_far_findings)
        self._pipeline = CameraPipeline(site, name, setup, simulated=simulated, wake=wake)
        self._kept_in_a_lane: dict[str, Job] = {}
        self.snapshot = snapshot_of(self._pipeline)

    def ask(self, message: Message[T]) -> T:
        """Block until the message has been handled, and return its result."""
        return self.post(message).result()

    async def call(self, message: Message[T]) -> T:
        return await asyncio.wrap_future(self.post(message))

    def post(self, message: Message[T]) -> Future[T]:
        try:
            return self._inbox.submit(self._handle, message)
        except RuntimeError:
            raise EdgewatchError(f"{self.name} has been stopped.") from None

    async def process(self, sample: Sample, ahead: EmbeddedAhead | None = None, dropped: int = 0) -> bool:
        """Take in a sample, and return whether the picture had changed. Its source has `dropped` so many in all."""
        return await self.call(partial(self._process, sample, ahead, dropped))

    async def stop(self, *, for_good: bool = False) -> None:
        """Save everything. What is posted later is refused, so it cannot write over the next worker's files."""
        stopping = self.post(lambda pipeline: pipeline.stop(for_good=for_good))
        self._inbox.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(stopping))

    def _handle(self, message: Message[T]) -> T:
        pipeline = self._pipeline
        if pipeline.problem == STOPPED:
            raise EdgewatchError(f"{pipeline.name} has been stopped.")
        try:
            return message(pipeline)
        finally:
            pipeline.commit()
            for source, detecting in pipeline.detectors.items():
                self._hand_out_jobs(source, detecting)
            self.snapshot = snapshot_of(pipeline)

    def _process(self, sample: Sample, ahead: EmbeddedAhead | None, dropped: int, pipeline: CameraPipeline) -> bool:
        started, worked, maps = monotonic(), thread_time(), None
        checked = pipeline.prepare(sample, ahead.input if ahead else None)
        self._time_stage("change", monotonic() - started)
        if ahead and checked.pixels is ahead.input.pixels:
            maps = ahead.maps
        elif checked.pixels is not None:
            maps = self._embedding.embed(checked.pixels, urgent=bool(pipeline.rules.applying(sample.time)))
        started = monotonic()
        pipeline.observe(checked, maps)
        self._time_stage("score", monotonic() - started)
        self._time_stage("total", monotonic() - sample.received)
        missed, pipeline.tally.dropped = max(dropped - pipeline.tally.dropped, 0), dropped
        is_late = monotonic() - sample.received > pipeline.setup.settings.interval
        pipeline.load.add(seconds=thread_time() - worked, samples=1 + missed, late=is_late + missed)
        if self._lanes:
            pipeline.tick(pipeline.now)
        return maps is not None

    def _hand_out_jobs(self, source: str, detecting: Detecting) -> None:
        lanes, model, pipeline = self._lanes, detecting.model, self._pipeline
        if model is None or pipeline.problem == STOPPED:
            return
        for_kept = model if source == DETECTOR else model.joined_with(pipeline.detectors[DETECTOR].model)
        if lanes is None:
            while job := detecting.hand_over() or next(iter(detecting.kept), None):
                self._detect(source, job, model if job is detecting.asked else for_kept)(pipeline)
                pipeline.commit()
            return
        slow_lane = Lane.OTHERS if source == DETECTOR else Lane.WORDS
        if job := detecting.newest:
            labels = [rule.settings.label for rule in pipeline.rules.applying(job.frame.sample.time)]
            for_a_rule = any(model.knows(label) for label in labels if label)
            lane = Lane.RULES if for_a_rule and source == DETECTOR else slow_lane
            turn = Turn(lane, partial(self._run_in_lane, source, job, model), is_awaited=for_a_rule)
            if lanes.ask((self, source), turn, only_in_place=detecting.asked is not None):
                detecting.hand_over()
        if detecting.kept and self._kept_in_a_lane.get(source) not in detecting.kept:
            job = self._kept_in_a_lane[source] = detecting.kept[0]
            lanes.ask(job, Turn(slow_lane, partial(self._run_in_lane, source, job, for_kept), is_awaited=True))

    def _run_in_lane(self, source: str, job: Job, model: CameraDetector) -> None:
        """This runs on a lane's thread, so it touches no state."""
        if self.snapshot.status.problem != STOPPED:
            self._tell(self._detect(source, job, model))

    def _tell(self, message: Message[None]) -> None:
        """Post a message that nobody waits for, unless the worker has stopped."""
        with suppress(EdgewatchError):
            self.post(message).add_done_callback(self._log_failure)

    def _detect(self, source: str, job: Job, model: CameraDetector) -> Message[None]:
        """Run the detector, and return the message that tells the pipeline how that went."""
        started, worked = monotonic(), thread_time()
        try:
            detections = model.detect_sample(job.frame.sample, job.shared)
        except RunInterruptedError:
            raise
        except Exception as error:
            return partial(_take_failure, source, job, error)
        self._time_stage("detect", monotonic() - started)
        seconds = thread_time() - worked

        def answer(pipeline: CameraPipeline) -> None:
            pipeline.load.add(seconds=seconds)
            pipeline.take_detections(source, job, model, detections)

        return answer

    def _log_failure(self, handled: Future[None]) -> None:
        if (error := handled.exception()) and self.snapshot.status.problem != STOPPED:
            logger.error("%s: %s", self.name, in_words(error), exc_info=error if is_bug(error) else None)


def _take_failure(source: str, job: Job, error: Exception, pipeline: CameraPipeline) -> None:
    detecting, why = pipeline.detectors[source], in_words(error)
    if not pipeline.site.live:
        raise EdgewatchError(f"The detector failed: {why}") from error
    if why != detecting.problem:
        logger.error("%s: the detector failed: %s", pipeline.name, why, exc_info=error if is_bug(error) else None)
    detecting.finish(job)
    detecting.fail(why, is_own_fault=not isinstance(error, FrigateAwayError))
