"""The time of day. A board with no clock battery boots in 1970, and nothing may be dated so."""

import time
from datetime import UTC, datetime, timedelta

_EARLIEST = datetime(2025, 1, 1, tzinfo=UTC)
"""edgewatch is younger than this."""

_last_known = _EARLIEST, time.monotonic()


def is_set() -> bool:
    return time.time() >= _EARLIEST.timestamp()


def utc_now() -> datetime:
    """While the clock is not set, time goes on from when it was last known."""
    global _last_known
    now = datetime.fromtimestamp(time.time(), UTC)
    if now >= _EARLIEST:
        _last_known = now, time.monotonic()
        return now
    known, then = _last_known
    return known + timedelta(seconds=time.monotonic() - then)


def on_steady_clock(timestamp: float) -> float:
    """A recent time of `utc_now` on the monotonic clock, to compare with what may date from before a step."""
    return time.monotonic() - (utc_now().timestamp() - timestamp)


def resume_from(known: datetime) -> None:
    """`known` is the latest time from before this start."""
    global _last_known
    _last_known = max(known, utc_now()), time.monotonic()
