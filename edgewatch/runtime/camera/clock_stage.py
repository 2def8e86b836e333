"""Where a camera's burnt-in clock is, so that the other stages can look past it."""

import logging
from dataclasses import dataclass, field

from edgewatch.analysis.overlays.clock import ClockFinder
from edgewatch.config import CameraSettings
from edgewatch.core.geometry import box_areas, box_outline, intersections
from edgewatch.core.types import Box, Sample

logger = logging.getLogger(__name__)

_MOST_TEXTS = 8
_SAME_TEXT = 0.75
"""The share of a box that a known one covers. Boxes have margins, and a new one embeds the reference again."""


@dataclass
class ClockMemory:
    boxes: list[Box] = field(default_factory=list)


class ClockStage:
    def __init__(self, camera: str, memory: ClockMemory) -> None:
        self._camera, self._found, self._finder = camera, memory.boxes, ClockFinder()

    def memory(self) -> ClockMemory:
        return ClockMemory(self._found)

    def boxes(self, camera: CameraSettings) -> tuple[Box, ...]:
        return tuple(self._found) if camera.ignore_clock else ()

    def outlines(self, camera: CameraSettings) -> list[list[tuple[float, float]]]:
        return [box_outline(box) for box in self.boxes(camera)]

    def ignoring(self, camera: CameraSettings) -> CameraSettings:
        return camera.model_copy(update={"ignore": camera.ignore + self.outlines(camera)})

    def finds_clock(self, sample: Sample, camera: CameraSettings) -> bool:
        """True for a sample with which new text is found. It goes on looking, since a clock can be moved."""
        before = self._found
        for box in self._finder.look(sample.time, sample.picture) if camera.ignore_clock else ():
            if intersections(box, self._found).max(initial=0) < _SAME_TEXT * box_areas(box)[0]:
                self._found = [*self._found, box][-_MOST_TEXTS:]
                logger.info("%s: ignoring the burnt-in clock at %s.", self._camera, list(box))
        return self._found is not before
