"""Admission bounds how many cameras work on a sample at once.

On a machine that is behind, all their threads would otherwise compete, and the pages would get no answer.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

LONGEST_STAY_SECONDS = 2.0


class Admission:
    """It gives places in order of asking. A camera that is stuck loses its place, so it holds up no other."""

    def __init__(self, places: int) -> None:
        self._places = asyncio.Semaphore(places)

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        await self._places.acquire()
        held: asyncio.Future[None] = asyncio.Future()
        held.add_done_callback(lambda _: self._places.release())
        overdue = asyncio.get_running_loop().call_later(LONGEST_STAY_SECONDS, held.cancel)
        try:
            yield
        finally:
            overdue.cancel()
            held.cancel()
