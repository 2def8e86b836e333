"""Telling a stuck picture from a still scene, by how seldom this camera ordinarily repeats a picture exactly.

Sensor noise makes even a starved stream's key frames differ, and a camera that does repeat itself shows that early.
"""

import zlib
from collections import deque
from dataclasses import dataclass
from datetime import datetime

import cv2

from edgewatch.analysis.health.parameters import FREEZING
from edgewatch.core.types import Pixels


@dataclass
class Pulse:
    """How this camera's pictures ordinarily follow each other."""

    pictures: int = 0
    """Different ones, counted until there are enough to go by."""
    longest_pause: float = 0.0
    """Seconds for which it has repeated itself without being frozen, as a snapshot that is seldom renewed does."""
    stills: int = 0
    """Samples in which nothing moved."""
    repeating: float = 0.0
    """The share of those that were exact repeats."""

    @property
    def has_pictures(self) -> bool:
        return self.pictures >= FREEZING.pictures_to_know

    @property
    def never_repeats(self) -> bool:
        return self.stills >= FREEZING.stills_to_know and self.repeating < FREEZING.hardly_ever_share

    def has_outgrown(self, earlier: "Pulse") -> bool:
        is_other_kind = (self.has_pictures, self.never_repeats) != (earlier.has_pictures, earlier.never_repeats)
        outgrown = FREEZING.outgrown_pause_ratio * earlier.longest_pause + FREEZING.shortest_seconds
        return is_other_kind or self.longest_pause > outgrown


@dataclass
class Excuse:
    """A person's word that a pause was no freeze, with what it replaced, so that it can be undone."""

    verdict_id: str
    seconds: float
    pause_before: float
    repeating_before: float


class FreezeTest:
    def __init__(self, pulse: Pulse, frozen_after: float) -> None:
        self.pulse, self._frozen_after = pulse, frozen_after
        self._seen: deque[int] = deque(maxlen=FREEZING.remembered_pictures)
        self._renewed: datetime | None = None
        self._pause = 0.0
        self._last: Pixels | None = None
        self._repeats: deque[bool] = deque()
        """Of the latest samples, back to the last in which something moved."""
        self._stutters = False

    def is_stuck(self, time: datetime, watched_pixels: Pixels, *, was_frozen: bool) -> bool:
        digest, last, self._last = zlib.crc32(watched_pixels.tobytes()), self._last, watched_pixels
        if not (is_repeat := digest in self._seen):
            self._seen.append(digest)
        if self._renewed is None or last is None:
            # The first picture after a start says nothing either way.
            self._renewed, self._stutters = time, was_frozen
            return was_frozen
        # Noise is clipped away in a picture that is all black or all white.
        if cv2.meanStdDev(watched_pixels)[1].item() < FREEZING.least_contrast_levels:
            self._renewed, self._pause = time, 0.0
            return False
        step = int(cv2.absdiff(last, watched_pixels).max())
        self._follow_repeats(is_repeat, is_still=step < FREEZING.still_levels)
        seconds = abs((time - self._renewed).total_seconds())
        if is_repeat:
            # One return to an older picture is no pause, however far apart the samples are.
            overdue = seconds > self._patience and (step == 0 or self._pause > 0)
            self._pause = seconds
            return was_frozen or self._stutters or (overdue and self.pulse.has_pictures)
        self.pulse.longest_pause *= 0.5 ** (seconds / FREEZING.half_life_seconds)
        if not self._stutters and (not was_frozen or self._pause < self._patience + self._frozen_after):
            self.pulse.longest_pause = max(self.pulse.longest_pause, self._pause)
        self.pulse.pictures = min(self.pulse.pictures + 1, FREEZING.pictures_to_know)
        self._renewed, self._pause = time, 0.0
        return self._stutters

    def excuse(self, verdict_id: str, seconds: float) -> Excuse:
        """Take so long a pause, and repeats as such, for ordinary."""
        pulse = self.pulse
        excuse = Excuse(verdict_id, max(self._pause, seconds), pulse.longest_pause, pulse.repeating)
        pulse.longest_pause, pulse.repeating, self._stutters = max(pulse.longest_pause, excuse.seconds), 1.0, False
        return excuse

    def withdraw(self, excuse: Excuse) -> None:
        self.pulse.longest_pause = min(self.pulse.longest_pause, excuse.pause_before)
        self.pulse.repeating = min(self.pulse.repeating, excuse.repeating_before)

    @property
    def _patience(self) -> float:
        return max(FREEZING.beyond_pauses_ratio * self.pulse.longest_pause, FREEZING.shortest_seconds)

    def _follow_repeats(self, is_repeat: bool, *, is_still: bool) -> None:
        """Behind a stuck sensor an encoder keeps finding new renderings, so there may be many repeats but no pause."""
        pulse, repeats = self.pulse, self._repeats
        if is_still:
            repeats.append(is_repeat)
        # Samples count as ordinary only later, once it is plain that they were not the start of a freeze.
        while len(repeats) > FREEZING.recent_samples * is_still:
            ordinary = repeats.popleft()
            if not self._stutters:
                pulse.stills = min(pulse.stills + 1, FREEZING.stills_averaged)
                pulse.repeating += (ordinary - pulse.repeating) / pulse.stills
        lately = any(list(repeats)[-FREEZING.new_samples_in_a_row :])
        stutters = (
            pulse.never_repeats
            and lately
            and (self._stutters or sum(repeats) >= FREEZING.often_share * FREEZING.recent_samples)
        )
        if self._stutters and not stutters:
            repeats.clear()
        self._stutters = stutters
