"""Whether a picture still matches the last one that was embedded."""

from datetime import datetime, timedelta

import cv2
import numpy as np

from edgewatch.analysis.novelty.cells import Mask
from edgewatch.core.types import Pixels

LONGEST_SKIP = timedelta(seconds=60)
"""Catches what brightness cannot show, such as a change of colour alone."""

_PATCH_SIDE = 4
_STEP_LEVELS = (5.0, 12.0)
_TIMES_THE_NOISE = 8.0


class ChangeTest:
    """Compares a picture with the last embedded one, never with the last sample, so that a slow change adds up."""

    def __init__(self, longest_skip: timedelta = LONGEST_SKIP, *, head_start: float = 0.0) -> None:
        """`head_start` is the share of its first skip to leave out, so that cameras which began together part."""
        self._longest_skip, self._head_start = longest_skip, head_start
        self._embedded: tuple[datetime, Pixels] | None = None

    def remember(self, time: datetime, luma: Pixels) -> None:
        if self._embedded and self.is_due(time):
            self._head_start = 0.0
        self._embedded = time, luma

    def changed(self, time: datetime, luma: Pixels, watched: Mask | None) -> bool:
        return self.is_due(time) or self.differs(luma, watched)

    def is_due(self, time: datetime) -> bool:
        return self._embedded is None or abs(time - self._embedded[0]) / self._longest_skip >= 1 - self._head_start

    def differs(self, luma: Pixels, watched: Mask | None) -> bool:
        if self._embedded is None or luma.shape != (before := self._embedded[1]).shape:
            return True
        # Noise cancels out in a signed average over a few pixels, and a small object does not.
        sums = np.abs(
            cv2.boxFilter(cv2.subtract(luma, before, dtype=cv2.CV_16S), -1, (_PATCH_SIDE,) * 2, normalize=False)
        )
        shown = sums
        if watched is not None and not watched.all():
            shown = sums * cv2.resize(watched.astype(np.uint8), luma.shape[::-1], interpolation=cv2.INTER_NEAREST)
        step, (least, most) = int(shown.max()) / _PATCH_SIDE**2, _STEP_LEVELS
        return step > most or (
            step > least and step > _TIMES_THE_NOISE * float(np.median(sums[::5, ::5])) / _PATCH_SIDE**2
        )
