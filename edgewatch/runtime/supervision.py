"""Keeping a task going through its failures, and saying each failure once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from itertools import count
from time import monotonic

from sqlalchemy.exc import DBAPIError

from edgewatch.errors import EdgewatchError
from edgewatch.sources import redact
from edgewatch.storage.errors import disk_refusal

logger = logging.getLogger(__name__)

_LONGEST_BACK_OFF_SECONDS = 10


def in_words(error: BaseException) -> str:
    if why := disk_refusal(error):
        return f"Nothing can be saved: {why}."
    if isinstance(error, DBAPIError):
        return f"The database is not available: {str(error.orig).splitlines()[0]}."
    return redact(str(error) if isinstance(error, EdgewatchError) else f"{type(error).__name__}: {error}")


def is_bug(error: BaseException) -> bool:
    """Whether a traceback would help anyone."""
    return not (isinstance(error, EdgewatchError | DBAPIError | OSError) or disk_refusal(error))


async def until_done(name: str, step: Callable[[], Awaitable[object]]) -> None:
    """Try `step` until it succeeds, further and further apart."""
    said = ""
    for failures in count(1):
        try:
            await step()
        except Exception as error:
            if (why := in_words(error)) != said:
                logger.error("%s: %s", name, why, exc_info=is_bug(error))
            said = why
            await asyncio.sleep(min(0.5 * failures, _LONGEST_BACK_OFF_SECONDS))
        else:
            if said:
                logger.info("%s: working again.", name)
            return


async def repeat(name: str, step: Callable[[], Awaitable[object]], pause: float = 0.0) -> None:
    """Run `step` for ever, at most `pause` seconds apart."""
    while True:
        await until_done(name, step)
        # On a common beat, since waking the process costs more than most steps do.
        await asyncio.sleep(pause and pause - monotonic() % pause)
