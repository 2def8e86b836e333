"""Whether a picture still matches the last one that was embedded."""

from datetime import datetime, timedelta

import cv2
import numpy as np

from edgewatch.analysis.novelty.cells import Mask
from edgewatch.core.types import Pixels

LONGEST_SKIP = timedelta(seconds=60)
"""Catches what brightness cannot show, such as a change of colour alone."""

_PATCH = (4, 4)
_LEAST_STEP, _GREATEST_STEP = 5.0, 12.0
_ABOVE_NOISE = 8.0


class ChangeTest:
    """Always against the last embedded picture, never the last sample, so that a slow change adds up."""

    def __init__(self, longest_skip: timedelta = LONGEST_SKIP) -> None:
        self._longest_skip = longest_skip
        self._embedded: tuple[datetime, Pixels] | None = None

    def remember(self, time: datetime, luma: Pixels) -> None:
        self._embedded = time, luma

    def changed(self, time: datetime, luma: Pixels, watched: Mask | None) -> bool:
        if self._embedded is None:
            return True
        then, before = self._embedded
        if abs(time - then) >= self._longest_skip or luma.shape != before.shape:
            return True
        # Noise cancels out in a signed average over a few pixels, and a small object does not.
        steps = np.abs(cv2.blur(cv2.subtract(luma, before, dtype=cv2.CV_32F), _PATCH))
        limit = np.clip(_ABOVE_NOISE * np.median(steps[::5, ::5]), _LEAST_STEP, _GREATEST_STEP)
        if watched is not None and not watched.all():
            steps *= cv2.resize(watched.astype(np.uint8), luma.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return bool(steps.max() > limit)
