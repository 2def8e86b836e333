"""Reading a stream in batches between samples. Waking for every picture costs more than receiving it does."""

import math

_LONGEST_SECONDS = 0.5
"""Little enough video for the socket's buffer."""
_SHORTEST_SECONDS, _WAKE_EARLY_SECONDS = 0.08, 0.12


class Naps:
    """Never through a key frame or a due sample, so that neither is late. All times are seconds on one clock."""

    def __init__(self) -> None:
        self._last_key: float | None = None
        self._next_key = -math.inf
        self._packets, self._seconds_a_packet = 0, 0.0

    def count(self, time: float, *, key_frame: bool) -> None:
        """Call once for each packet."""
        self._packets += 1
        if key_frame:
            if self._last_key is not None:
                gap = time - self._last_key
                self._next_key, self._seconds_a_packet = time + gap, gap / self._packets
            self._last_key, self._packets = time, 0

    def until(self, time: float, due: float, latest: float | None = None) -> float | None:
        """When to wake, or None to read on. `latest` is when someone else needs the packets."""
        wake = min(time + _LONGEST_SECONDS, latest or math.inf, min(self._next_key, due) - _WAKE_EARLY_SECONDS)
        if self._last_key is None or wake < time + _SHORTEST_SECONDS:
            return None
        # By count and not by how long a read took, which on a busy machine says nothing.
        has_caught_up = self._last_key + (self._packets + 2) * self._seconds_a_packet > time
        return wake if has_caught_up else None
