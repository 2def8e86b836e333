"""The detector loader opens a camera's detectors away from its worker, which goes on with the old ones meanwhile."""

import asyncio
import logging
from functools import partial

from edgewatch.analysis.tracking.tracker import DETECTOR
from edgewatch.config import CameraSettings
from edgewatch.inference.words import refused_words, word_detector, word_model_status
from edgewatch.runtime.camera.detecting import WORDS, CameraDetector, WordsDetector
from edgewatch.runtime.camera.frigate_detector import FrigateDetector, FrigateModel
from edgewatch.runtime.camera.pipeline import CameraPipeline
from edgewatch.runtime.camera.worker import CameraWorker
from edgewatch.runtime.site import Site
from edgewatch.runtime.supervision import in_words
from edgewatch.training.versions import load_live_detector, report_failure

logger = logging.getLogger(__name__)

_FAILURES_BEFORE_ROLLBACK = 3
_RELOAD_AFTER_SECONDS = 60
_DOWNLOAD_POLL_SECONDS = 2


class DetectorLoader:
    def __init__(self, site: Site, worker: CameraWorker) -> None:
        self._site, self._worker, self._name = site, worker, worker.name
        self._is_wanted, self._words_are_wanted = asyncio.Event(), asyncio.Event()
        self._loaded_for: object = None
        self._words_loaded_for: object = ([], {})
        self.settled = asyncio.Event()
        """Set while no detector is being loaded."""
        self.reload()

    def reload(self) -> None:
        self.settled.clear()
        self._is_wanted.set()

    async def load(self) -> None:
        await self._is_wanted.wait()
        self._is_wanted.clear()
        try:
            await asyncio.to_thread(self._load)
        except Exception as error:
            await self._worker.call(partial(_set_problem, DETECTOR, in_words(error)))
            asyncio.get_running_loop().call_later(_RELOAD_AFTER_SECONDS, self._is_wanted.set)
            raise
        finally:
            if not self._is_wanted.is_set():
                self.settled.set()
        self._words_are_wanted.set()

    async def load_words(self) -> None:
        """Load the detector for the words that the camera's own does not know. A long download holds up only this."""
        await self._words_are_wanted.wait()
        self._words_are_wanted.clear()
        try:
            why_not = await asyncio.to_thread(self._load_words)
        except Exception as error:
            await self._worker.call(partial(_set_problem, WORDS, in_words(error)))
            asyncio.get_running_loop().call_later(_RELOAD_AFTER_SECONDS, self._words_are_wanted.set)
            raise
        if why_not:
            await self._worker.call(partial(_set_problem, WORDS, why_not))
            asyncio.get_running_loop().call_later(_DOWNLOAD_POLL_SECONDS, self._words_are_wanted.set)

    async def report_failures(self) -> None:
        """Have a model version rolled back if it keeps failing."""
        snapshot = self._worker.snapshot
        if snapshot.detector_failures >= _FAILURES_BEFORE_ROLLBACK and snapshot.status.model:
            why = snapshot.status.detector_problem or ""
            await asyncio.to_thread(report_failure, self._site.store, self._name, snapshot.status.model, why)

    def _load(self) -> None:
        snapshot = self._worker.snapshot
        setup, camera, earlier = snapshot.setup, snapshot.setup.settings, snapshot.models[DETECTOR]
        wanted = (setup.live_version, camera.look_for, {rule.settings.label for rule in setup.rules})
        if wanted == self._loaded_for:
            self._worker.ask(partial(_set_problem, DETECTOR, None))
            return
        model = self._open(camera) if camera.look_for else None
        if model:
            if earlier and earlier.detector.name != model.detector.name:
                self._warm(model)
            which = "its own model" if model.detector.name == setup.live_version else model.detector.name
            if known := [label for label in camera.look_for if label in model.detector.classes]:
                logger.info("%s: looking for %s with %s.", self._name, ", ".join(known), which)
        self._worker.ask(lambda pipeline: pipeline.use_detector(model))
        self._loaded_for = wanted

    def _load_words(self) -> str | None:
        """Return why it has to be tried again later, if it has."""
        snapshot, inference = self._worker.snapshot, self._site.settings.inference
        camera, first = snapshot.setup.settings, snapshot.models[DETECTOR]
        words = [label for label in camera.look_for if first and label not in first.detector.classes]
        if (wanted := (words, {word: camera.word_thresholds.get(word) for word in words})) == self._words_loaded_for:
            self._worker.ask(partial(_set_problem, WORDS, None))
            return None
        needs_the_model = self._site.live and refused_words(words).keys() != set(words)
        if needs_the_model and not (status := word_model_status(inference)).ready:
            return status.message
        model = None
        if words:
            detector = word_detector(inference, words, camera.word_thresholds)
            model = WordsDetector(detector, camera.model_copy(update={"look_for": words}), detector.notes)
            if detector.classes:
                logger.info("%s: looking for %s with %s.", self._name, ", ".join(detector.classes), detector.name)
            for note in detector.notes.values():
                logger.warning("%s: %s", self._name, note)
        self._worker.ask(lambda pipeline: pipeline.use_detector(model, WORDS))
        self._words_loaded_for = wanted
        return None

    def _open(self, camera: CameraSettings) -> CameraDetector | None:
        site = self._site
        load = partial(load_live_detector, site.store, site.settings, self._name, camera, standby=site.standby)
        if camera.frigate_events is None:
            return CameraDetector(load(), camera)
        if site.frigate_feed is None:  # A replay has no events.
            return None
        stock = FrigateModel(tuple(camera.frigate_events.thresholds))
        return FrigateDetector(load(stock=stock), camera, site.frigate_feed, self._name)

    def _warm(self, model: CameraDetector) -> None:
        """The first run at a size is slow."""
        try:
            if latest := self._worker.snapshot.latest:
                model.detect(latest.sample.picture)
        except Exception as error:
            report_failure(self._site.store, self._name, model.detector.name, in_words(error))
            raise


def _set_problem(source: str, why: str | None, pipeline: CameraPipeline) -> None:
    pipeline.detectors[source].problem = why
