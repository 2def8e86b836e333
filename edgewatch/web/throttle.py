"""Slows down password guessing."""

import threading
from collections import deque
from collections.abc import Callable
from time import monotonic

WINDOW_SECONDS = 300
# A guesser is stopped at their own address first, so that they cannot lock the real user out from there.
FAILURES_BY_ADDRESS_AND_NAME = 5
FAILURES_BY_ADDRESS = 20
FAILURES_BY_NAME = 50
_REMEMBERED = 10_000


class LoginThrottle:
    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._attempts: deque[tuple[float, str, str]] = deque(maxlen=_REMEMBERED)
        self._lock = threading.Lock()

    def attempt(self, address: str, name: str) -> float:
        """Seconds to wait, or 0 to go ahead. It counts as failed until `succeeded`, so parallel guesses count too."""
        with self._lock:
            now = self._clock()
            while self._attempts and self._attempts[0][0] <= now - WINDOW_SECONDS:
                self._attempts.popleft()
            by_address = [attempt for attempt in self._attempts if attempt[1] == address]
            limits = (
                ([attempt for attempt in by_address if attempt[2] == name], FAILURES_BY_ADDRESS_AND_NAME),
                (by_address, FAILURES_BY_ADDRESS),
                ([attempt for attempt in self._attempts if attempt[2] == name], FAILURES_BY_NAME),
            )
            waits = [failures[-most][0] + WINDOW_SECONDS - now for failures, most in limits if len(failures) >= most]
            if not waits:
                self._attempts.append((now, address, name))
            return max(waits, default=0.0)

    def succeeded(self, address: str, name: str) -> None:
        with self._lock:
            others = (attempt for attempt in self._attempts if attempt[1:] != (address, name))
            self._attempts = deque(others, maxlen=_REMEMBERED)
