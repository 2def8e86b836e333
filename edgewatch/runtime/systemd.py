"""Telling systemd how the daemon is, by the protocol of sd_notify(3). Without systemd this does nothing."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable

logger = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 1.0


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.setblocking(False)
            link.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
    except OSError as error:
        logger.debug("systemd cannot be told: %s", error)


async def keep_systemd_informed(why_not_ready: Callable[[], str | None]) -> None:
    """For ever. The watchdog is fed by way of the thread pool, so it starves if that or the event loop is stuck."""
    if "NOTIFY_SOCKET" not in os.environ:
        return
    watchdog_seconds = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
    pause = min(watchdog_seconds / 3 or _LONGEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
    while True:
        why = why_not_ready()
        status = f"STATUS=Not ready: {why}" if why else "READY=1\nSTATUS=Watching"
        await asyncio.to_thread(notify, f"{status}\nWATCHDOG=1")
        await asyncio.sleep(pause)
