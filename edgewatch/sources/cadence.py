"""Which pictures of a video become samples: key frames where one is near enough, since they decode alone."""

import statistics
from dataclasses import dataclass

_OFTEN_ENOUGH = 1.1
"""Key frames up to this many intervals apart are the only pictures decoded."""


@dataclass
class Cadence:
    """All times are seconds on one clock."""

    interval: float
    due: float
    _last_key: float | None = None
    _recent_gaps: tuple[float, ...] = ()
    _key_gap: float | None = None

    def wants_key_frame(self, time: float) -> bool:
        """Call once for each key frame."""
        if self._last_key is not None:
            # A median, so that one key frame held up on the network does not set off a costly stretch of decoding.
            self._recent_gaps = (*self._recent_gaps[-4:], max(0.0, time - self._last_key))
            self._key_gap = statistics.median(self._recent_gaps)
        self._last_key = time
        return time >= self.due - self._reach

    def wants_other_frame(self, time: float, *, key_frames_help: bool = True) -> bool:
        """Whether a sample is due and no key frame will come in time for it."""
        if time < self.due:
            return False
        if self._last_key is None or not key_frames_help:
            return True
        expected = self._last_key + (self._key_gap or self.interval)
        return expected > self.due + self._reach + 1e-6 or time > expected + self.interval / 4

    def is_within_a_step(self, seconds: float) -> bool:
        """Whether a key frame that came this long after the last would be often enough."""
        return 0 < seconds <= _OFTEN_ENOUGH * self.interval

    def taken(self, time: float, *, key_frame: bool) -> None:
        # Following the camera's rhythm stops a gap of 2.002 s from drifting away from an interval of 2 s.
        in_step = key_frame and abs((self._key_gap or 0) / self.interval - 1) <= _OFTEN_ENOUGH - 1
        late = time - self.due > self.interval / 2
        self.due = (time if in_step or late else self.due) + self.interval

    def carried_on(self, seconds: float) -> "Cadence":
        """The same rhythm for a recorder's next segment, whose clock starts `seconds` later."""
        return Cadence(self.interval, max(0.0, self.due - seconds), None, self._recent_gaps, self._key_gap)

    @property
    def _reach(self) -> float:
        """How far from the due time a key frame may be."""
        gap = self.interval if self._key_gap is None else self._key_gap
        return gap / 2 if gap <= _OFTEN_ENOUGH * self.interval else self.interval / 4
