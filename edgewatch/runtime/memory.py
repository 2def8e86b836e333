"""Handing freed memory back to the system."""

import ctypes
import gc
from time import monotonic

_M_ARENA_MAX, _HEAPS = -8, 2
_NEW_OBJECTS = 50_000
_COLLECT_SECONDS = 60.0


class Memory:
    """It tunes the process for a long run with many cameras."""

    def __init__(self) -> None:
        self._libc, self._collected = ctypes.CDLL(None), monotonic()
        # glibc spreads threads over eight heaps a core, and each keeps the gaps that its largest work left.
        if set_option := getattr(self._libc, "mallopt", None):
            set_option(_M_ARENA_MAX, _HEAPS)
        # Buffered packets outlive Python's young generations, so it would stall all cameras every few seconds.
        gc.set_threshold(_NEW_OBJECTS)

    def release(self) -> None:
        """Collect garbage now and then, and trim glibc's heaps, which otherwise keep the most that they ever held."""
        if monotonic() - self._collected >= _COLLECT_SECONDS:
            self._collected = monotonic()
            gc.collect()
        if trim := getattr(self._libc, "malloc_trim", None):
            trim(0)
