"""The changes that rules and the detector care about, where those differ from novelty's."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import cv2
import numpy as np

from edgewatch.analysis.novelty.change import ChangeTest
from edgewatch.analysis.novelty.gauge import grown
from edgewatch.core.geometry import Outline, box_outline, covered_cells
from edgewatch.core.pictures import cropped, fit_within
from edgewatch.core.types import WHOLE_FRAME, Pixels, Sample
from edgewatch.runtime.camera.setup import CameraSetup

LONGEST_REUSE = timedelta(minutes=15)

_GRID = (36, 64)
_LONGEST_SIDE = 640


class ChangeScope:
    def __init__(self, setup: CameraSetup, clocks: Sequence[Outline]) -> None:
        camera = setup.settings
        self._crop = camera.crop
        self._beside_clocks = ~covered_cells(clocks, _GRID, camera.crop)
        zones = covered_cells([rule.outline or box_outline(WHOLE_FRAME) for rule in setup.rules], _GRID, camera.crop)
        self._ignored_zones = zones & grown(covered_cells(camera.ignore, _GRID, camera.crop)) & self._beside_clocks
        self._in_ignored_zones = ChangeTest(timedelta.max)
        self._since_detected = [ChangeTest(LONGEST_REUSE) for _ in ("grey", "blue", "green", "red")]

    def changed_in_ignored_zone(self, sample: Sample) -> bool:
        """Whether something changed in a rule's zone where novelty does not look. Rules ignore nothing."""
        if not self._ignored_zones.any():
            return False
        picture = cropped(sample.picture, self._crop)
        luma = picture.luma(fit_within(picture.size_wh, _LONGEST_SIDE))
        if changed := self._in_ignored_zones.changed(sample.time, luma, self._ignored_zones):
            self._in_ignored_zones.remember(sample.time, luma)
        return changed

    def needs_detecting(self, time: datetime, image: Pixels) -> bool:
        """Novelty embeds even an unchanged picture once a minute, and the stock detector costs far more than that."""
        # Video keeps colour more coarsely than brightness, so it is compared at half the size and half the strength.
        planes = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), *cv2.split(cv2.pyrDown(image) // 2)]
        tests = [(test, np.asarray(plane, np.uint8)) for test, plane in zip(self._since_detected, planes, strict=True)]
        if changed := any(test.changed(time, plane, self._beside_clocks) for test, plane in tests):
            for test, plane in tests:
                test.remember(time, plane)
        return changed
