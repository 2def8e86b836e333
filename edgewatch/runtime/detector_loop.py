"""One camera's detector: loading it, swapping it between samples, and running it beside novelty."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from time import monotonic

from edgewatch.config import CameraSettings
from edgewatch.errors import EdgewatchError
from edgewatch.inference.sessions import RunInterruptedError
from edgewatch.integrations.frigate.feed import FrigateAwayError
from edgewatch.runtime.camera.briefing import Briefing
from edgewatch.runtime.camera.detecting import CameraDetector, Job
from edgewatch.runtime.camera.frigate_detector import FrigateDetector, FrigateModel
from edgewatch.runtime.camera.worker import CameraPipeline
from edgewatch.runtime.lanes import Lanes
from edgewatch.runtime.supervision import in_words
from edgewatch.training.versions import load_live_detector, report_failure

logger = logging.getLogger(__name__)

_FAILURES_BEFORE_ROLLBACK = 3
_RELOAD_AFTER_SECONDS = 60


class DetectorLoop:
    """`load`, `detect_newest` and `detect_kept` each do one round, and run side by side."""

    def __init__(self, pipeline: CameraPipeline, lanes: Lanes, time_stage: Callable[[str, float], None]) -> None:
        self._pipeline, self._lanes, self._time_stage = pipeline, lanes, time_stage
        self._detecting = pipeline.detecting
        self._may_have_newest, self._may_have_kept, self._rebriefed = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._loaded_for: object = None
        self._failures = 0
        self.settled = asyncio.Event()
        """Set while no detector is being loaded."""
        self.rebrief()

    def wake(self) -> None:
        if self._detecting.newest:
            self._may_have_newest.set()
        if self._detecting.kept:
            self._may_have_kept.set()

    def rebrief(self) -> None:
        self.settled.clear()
        self._rebriefed.set()

    async def load(self) -> None:
        await self._rebriefed.wait()
        self._rebriefed.clear()
        try:
            await asyncio.to_thread(self._load, self._pipeline.briefing)
        except Exception as error:
            self._detecting.problem = in_words(error)
            asyncio.get_running_loop().call_later(_RELOAD_AFTER_SECONDS, self._rebriefed.set)
            raise
        finally:
            if not self._rebriefed.is_set():
                self.settled.set()
        self.wake()

    async def detect_newest(self) -> None:
        await self._may_have_newest.wait()
        async with self._lanes.fast() if self._pipeline.is_urgent else self._lanes.slow():
            self._may_have_newest.clear()
            await asyncio.to_thread(self._detect_newest)
        self.wake()

    async def detect_kept(self) -> None:
        await self._may_have_kept.wait()
        self._may_have_kept.clear()
        while self._detecting.kept and self._detecting.model:
            async with self._lanes.slow(for_a_person=True):
                await asyncio.to_thread(self._detect_kept)

    def catch_up(self) -> None:
        """All that is waiting, now. Blocks. Recorded footage can wait for the detector, so it misses nothing."""
        self._detect_newest()
        while self._detecting.kept and self._detecting.model:
            self._detect_kept()

    def _load(self, briefing: Briefing) -> None:
        pipeline, camera = self._pipeline, briefing.settings
        wanted = (briefing.live_version, camera.look_for, {rule.settings.label for rule in briefing.rules})
        if wanted == self._loaded_for:
            self._detecting.problem = None
            return
        model, earlier = self._open(camera) if camera.look_for else None, self._detecting.model
        if model:
            if earlier and pipeline.latest and earlier.detector.name != model.detector.name:
                self._warm(model)
            which = "its own model" if model.detector.name == briefing.live_version else model.detector.name
            logger.info("%s: looking for %s with %s.", pipeline.name, ", ".join(camera.look_for), which)
            if unknown := [label for label in camera.look_for if not model.knows(label)]:
                logger.info("%s: no model knows %s yet. Teach it through review.", pipeline.name, ", ".join(unknown))
        pipeline.use_detector(model)
        self._loaded_for, self._failures = wanted, 0

    def _open(self, camera: CameraSettings) -> CameraDetector | None:
        site, name = self._pipeline.site, self._pipeline.name
        load = partial(load_live_detector, site.store, site.settings, name, camera, standby=site.standby)
        if camera.frigate_events is None:
            return CameraDetector(load(), camera)
        if site.frigate_feed is None:  # A replay has no events.
            return None
        stock = FrigateModel(tuple(camera.frigate_events.thresholds))
        return FrigateDetector(load(stock=stock), camera, site.frigate_feed, name)

    def _warm(self, model: CameraDetector) -> None:
        """The first run at a size is slow, and the old detector goes on meanwhile."""
        try:
            if latest := self._pipeline.latest:
                model.detect(latest.sample.picture)
        except Exception as error:
            report_failure(self._pipeline.site.store, self._pipeline.name, model.detector.name, in_words(error))
            raise

    def _detect_newest(self) -> None:
        with self._pipeline.turn():
            model, job = self._detecting.model, self._detecting.take_newest()
        if model and job:
            self._detect(model, job)

    def _detect_kept(self) -> None:
        with self._pipeline.turn():
            model, job = self._detecting.model, self._detecting.kept.popleft() if self._detecting.kept else None
        if model and job:
            self._detect(model, job)

    def _detect(self, model: CameraDetector, job: Job) -> None:
        pipeline, started = self._pipeline, monotonic()
        try:
            detections = model.detect_sample(job.frame.sample, job.shared)
        except RunInterruptedError:
            with pipeline.turn():
                self._detecting.put_back(job)
            raise
        except Exception as error:
            why, self._failures = in_words(error), 0 if isinstance(error, FrigateAwayError) else self._failures + 1
            with pipeline.turn():
                self._detecting.fail(why)
            if self._failures >= _FAILURES_BEFORE_ROLLBACK:
                report_failure(pipeline.site.store, pipeline.name, model.detector.name, why)
            raise EdgewatchError(f"The detector failed: {why}") from error
        self._failures = 0
        self._time_stage("detect", monotonic() - started)
        pipeline.detected(job, model, detections)
