"""Turns bound how many streams' threads work at once.

On a machine that is behind, hundreds would otherwise compete for the interpreter, and the pages would get no answer.
"""

from queue import SimpleQueue

from edgewatch.core.machine import usable_cores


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


RUNS = Turns(usable_cores())
"""For decoding the frames between two key frames. To a reader that is behind, that always looks necessary."""
PACKETS = Turns(usable_cores() + 1)
"""For all work on a packet. One is left over while the runs have theirs, so that a slow camera holds up no other."""
