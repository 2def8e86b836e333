"""Turns bound how many streams' threads work at once.

On a machine that is behind, hundreds would otherwise compete for the interpreter, and the pages would get no answer.
"""

from queue import SimpleQueue
from time import monotonic, process_time

from edgewatch.core.machine import usable_cores

_SATURATED_SHARE, _SHORTEST_SECONDS, _LASTS_SECONDS = 0.65, 0.5, 10.0


class Saturation:
    """It is true for a while after this process has used most of the cores, since a lull does not end an overload."""

    def __init__(self) -> None:
        self._reading, self._until = (monotonic(), process_time()), 0.0

    def measure(self) -> None:
        (since, used), now = self._reading, monotonic()
        if now - since >= _SHORTEST_SECONDS:
            self._reading = now, process_time()
            if process_time() - used > _SATURATED_SHARE * usable_cores() * (now - since):
                self._until = now + _LASTS_SECONDS

    def __bool__(self) -> bool:
        return monotonic() < self._until


class Turns:
    """A semaphore that is cheap enough to take for every packet."""

    def __init__(self, count: int) -> None:
        self._free: SimpleQueue[None] = SimpleQueue()
        for _ in range(count):
            self._free.put(None)

    @property
    def is_free(self) -> bool:
        return not self._free.empty()

    def __enter__(self) -> None:
        self._free.get()

    def __exit__(self, *_: object) -> None:
        self._free.put(None)


SATURATED = Saturation()
RUNS = Turns(usable_cores())
"""For decoding the frames between two key frames. To a reader that is behind, that always looks necessary."""
PACKETS = Turns(usable_cores() + 1)
"""For all work on a packet. One is left over while the runs have theirs, so that a slow camera holds up no other."""
