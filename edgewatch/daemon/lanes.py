"""Turns at the detector: one lane for cameras whose rules apply, and a slower one for everything else."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import monotonic

_LONGEST_YIELD_SECONDS = 10


class Lanes:
    """Each lane runs one detection at a time, in order of asking. A rule never waits for the slow lane."""

    def __init__(self) -> None:
        self._fast, self._slow = asyncio.Lock(), asyncio.Lock()
        self._urgent = 0
        self._fast_is_empty = asyncio.Event()
        self._fast_is_empty.set()
        self._rest_until = 0.0

    @asynccontextmanager
    async def fast(self) -> AsyncIterator[None]:
        self._urgent += 1
        self._fast_is_empty.clear()
        try:
            async with self._fast:
                yield
        finally:
            self._urgent -= 1
            if not self._urgent:
                self._fast_is_empty.set()

    @asynccontextmanager
    async def slow(self, *, rest: bool = True) -> AsyncIterator[None]:
        """Gives way to rules, and rests as long as it has worked, which leaves the processor to novelty."""
        async with self._slow:
            await asyncio.sleep(self._rest_until - monotonic())
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_YIELD_SECONDS):
                    await self._fast_is_empty.wait()
            started = monotonic()
            try:
                yield
            finally:
                self._rest_until = 2 * monotonic() - started if rest else 0.0
