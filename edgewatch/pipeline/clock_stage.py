"""Keeping a camera's burnt-in clock out of what novelty watches."""

import logging

from edgewatch.config import CameraSettings
from edgewatch.geometry import box_outline
from edgewatch.pipeline.recorder import Recorder
from edgewatch.types import Box, Sample
from edgewatch.watch.clock import ClockFinder

logger = logging.getLogger(__name__)


class ClockStage:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._finder = recorder, ClockFinder()
        self._found = recorder.recall("clocks", list[Box])

    def outlines(self, camera: CameraSettings) -> list[list[tuple[float, float]]]:
        return [box_outline(box) for box in self._found] if camera.ignore_clock else []

    def ignoring(self, camera: CameraSettings) -> CameraSettings:
        return camera.model_copy(update={"ignore": camera.ignore + self.outlines(camera)})

    def finds_clock(self, sample: Sample, camera: CameraSettings) -> bool:
        """True once, for the sample with which it is found."""
        if self._found or not camera.ignore_clock or not (box := self._finder.look(sample.time, sample.picture)):
            return False
        self._found = [box]
        self._recorder.remember("clocks", list[Box], self._found)
        logger.info("%s: ignoring the burnt-in clock at %s.", self._recorder.camera, list(box))
        return True
