"""Whether a picture still matches the last one that was embedded."""

from datetime import datetime, timedelta

import cv2
import numpy as np

from edgewatch.analysis.novelty.cells import Mask
from edgewatch.core.types import Pixels

LONGEST_SKIP = timedelta(seconds=60)
"""Catches what brightness cannot show, such as a change of colour alone."""

_PATCH_PIXELS = (4, 4)
_STEP_LEVELS = (5.0, 12.0)
_TIMES_THE_NOISE = 8.0


class ChangeTest:
    """Compares a picture with the last embedded one, never with the last sample, so that a slow change adds up."""

    def __init__(self, longest_skip: timedelta = LONGEST_SKIP) -> None:
        self._longest_skip = longest_skip
        self._embedded: tuple[datetime, Pixels] | None = None

    def remember(self, time: datetime, luma: Pixels) -> None:
        self._embedded = time, luma

    def changed(self, time: datetime, luma: Pixels, watched: Mask | None) -> bool:
        return self.is_due(time) or self.differs(luma, watched)

    def is_due(self, time: datetime) -> bool:
        return self._embedded is None or abs(time - self._embedded[0]) >= self._longest_skip

    def differs(self, luma: Pixels, watched: Mask | None) -> bool:
        if self._embedded is None or luma.shape != (before := self._embedded[1]).shape:
            return True
        # Noise cancels out in a signed average over a few pixels, and a small object does not.
        steps = np.abs(cv2.blur(cv2.subtract(luma, before, dtype=cv2.CV_32F), _PATCH_PIXELS))
        limit = np.clip(_TIMES_THE_NOISE * np.median(steps[::5, ::5]), *_STEP_LEVELS)
        if watched is not None and not watched.all():
            steps *= cv2.resize(watched.astype(np.uint8), luma.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return bool(steps.max() > limit)
