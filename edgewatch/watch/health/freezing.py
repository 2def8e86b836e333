"""Telling a stuck picture from a still scene, whose sensor noise makes even a starved stream's key frames differ."""

import zlib
from collections import deque
from dataclasses import dataclass
from datetime import datetime

from edgewatch.types import Pixels

_REMEMBERED = 128
"""An encoder that is fed one picture may cycle through several renderings of it."""
_PICTURES_TO_KNOW = 20
_BEYOND_PAUSES = 3
_SHORTEST_SECONDS = 10
_FADING_SECONDS = 14 * 86400
_LEAST_CONTRAST = 4


@dataclass
class Pulse:
    """How this camera's pictures ordinarily follow each other."""

    pictures: int = 0
    """Different ones, counted until there are enough to go by."""
    longest_pause: float = 0.0
    """Seconds for which it has repeated itself without being frozen, as a snapshot that is seldom renewed does."""

    def has_outgrown(self, earlier: "Pulse") -> bool:
        has_become_known = self.pictures >= _PICTURES_TO_KNOW > earlier.pictures
        return has_become_known or self.longest_pause > 1.5 * earlier.longest_pause + _SHORTEST_SECONDS


class FreezeTest:
    def __init__(self, pulse: Pulse, frozen_after: float) -> None:
        self.pulse, self._frozen_after = pulse, frozen_after
        self._seen: deque[int] = deque(maxlen=_REMEMBERED)
        self._renewed: datetime | None = None
        self._pause = 0.0

    def is_stuck(self, time: datetime, watched_pixels: Pixels, *, was_frozen: bool) -> bool:
        pulse, digest = self.pulse, zlib.crc32(watched_pixels.tobytes())
        if self._renewed and digest in self._seen:
            # Noise is clipped away in a picture that is all black or all white.
            if watched_pixels.std() < _LEAST_CONTRAST:
                self._renewed = time
                return False
            self._pause = abs((time - self._renewed).total_seconds())
            return was_frozen or (self._pause > self._patience and pulse.pictures >= _PICTURES_TO_KNOW)
        self._seen.append(digest)
        renewed, self._renewed = self._renewed, time
        if renewed is None:
            # The first picture after a start says nothing either way.
            return was_frozen
        pulse.longest_pause *= 0.5 ** (abs((time - renewed).total_seconds()) / _FADING_SECONDS)
        if not was_frozen or self._pause < self._patience + self._frozen_after:
            self.excuse_pause()
        pulse.pictures, self._pause = min(pulse.pictures + 1, _PICTURES_TO_KNOW), 0.0
        return False

    @property
    def _patience(self) -> float:
        return max(_BEYOND_PAUSES * self.pulse.longest_pause, _SHORTEST_SECONDS)

    def excuse_pause(self, seconds: float = 0.0) -> None:
        self.pulse.longest_pause = max(self.pulse.longest_pause, self._pause, seconds)
