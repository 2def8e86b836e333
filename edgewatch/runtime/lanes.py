"""Turns at the detector: one lane for cameras whose rules apply, and a slower one for everything else."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from time import monotonic

from edgewatch.inference.sessions import RunInterruptedError, interruptible

_LONGEST_YIELD_SECONDS = 10


class Lanes:
    """Each lane runs one detection at a time, in order of asking. A rule never waits for the slow lane."""

    def __init__(self) -> None:
        self._fast, self._slow = asyncio.Lock(), asyncio.Lock()
        self._urgent = 0
        self._fast_is_empty = asyncio.Event()
        self._fast_is_empty.set()
        self._rest_until = 0.0
        self._yielding_since: float | None = None
        self._interrupt_slow: Callable[[], None] | None = None

    @asynccontextmanager
    async def fast(self) -> AsyncIterator[None]:
        self._urgent += 1
        self._fast_is_empty.clear()
        if self._interrupt_slow:
            self._interrupt_slow()
        try:
            async with self._fast:
                yield
        finally:
            self._urgent -= 1
            if not self._urgent:
                self._fast_is_empty.set()

    @asynccontextmanager
    async def slow(self, *, for_a_person: bool = False) -> AsyncIterator[None]:
        """Gives way to rules, though not for ever.

        Unless a person is waiting it does so even in mid-run, and rests as long as it has worked, for novelty's sake.
        """
        async with self._slow:
            await asyncio.sleep(self._rest_until - monotonic())
            self._yielding_since = self._yielding_since or monotonic()
            deadline = self._yielding_since + _LONGEST_YIELD_SECONDS
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline - monotonic()):
                    await self._fast_is_empty.wait()
            started, yielding_since, self._yielding_since = monotonic(), self._yielding_since, None
            with interruptible() as interrupt:
                self._interrupt_slow = interrupt if started < deadline and not for_a_person else None
                try:
                    yield
                except RunInterruptedError:
                    self._yielding_since = yielding_since
                finally:
                    self._interrupt_slow = None
                    self._rest_until = 0.0 if for_a_person else 2 * monotonic() - started
