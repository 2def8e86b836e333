"""How long a camera went unwatched."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from statistics import median

from sqlalchemy import func, literal, select, union_all
from sqlalchemy.orm import Session

from edgewatch.core.types import Span
from edgewatch.storage.database.tables.base import UtcTime
from edgewatch.storage.database.tables.watching import CameraRow, DistanceRow

_SHORTEST_GAP = timedelta(minutes=5)
_MOMENTS = timedelta(hours=26) // _SHORTEST_GAP + 1
"""These cover the longest day. A day that is not over gets as many, since each other length of query stays cached."""
_MISSED_SAMPLES = 3
"""A time-lapse has long gaps by design, so a gap also has to be this many times the camera's usual one."""


def gaps_by_camera(session: Session, cameras: Sequence[CameraRow], day: Span) -> dict[str, list[Span]]:
    """The times without a scored sample, for the cameras that were in use. edgewatch itself may have been stopped."""
    start, end = day
    # Every gap that counts holds one of these moments, so the index is probed there and the samples are never read.
    times = [min(start + step * _SHORTEST_GAP, end) for step in range(_MOMENTS)]
    moments = union_all(*(select(literal(time, UtcTime).label("time")) for time in times)).cte()
    own = DistanceRow.camera == CameraRow.name
    before = select(func.max(DistanceRow.time)).where(own, DistanceRow.time <= moments.c.time).scalar_subquery()
    after = select(func.min(DistanceRow.time)).where(own, DistanceRow.time > moments.c.time).scalar_subquery()
    found: dict[str, set[tuple[datetime, datetime | None]]] = {camera.name: set() for camera in cameras}
    query = select(CameraRow.name, before, after).join(moments, literal(True)).where(CameraRow.name.in_(found))
    for name, last, following in session.execute(query):
        if last:
            found[name].add((last, following))
    gaps = {}
    for camera in cameras:
        lengths = [following - last for last, following in found[camera.name] if following]
        usual = timedelta(seconds=median(map(timedelta.total_seconds, lengths)) if len(lengths) > 2 else 0)
        # A replay that has ended, or a camera that is paused, is not expected to go on.
        goes_on = (camera.file_keys is not None or camera.sealed_source is not None) and not camera.paused
        spans = [(last, following or end) for last, following in found[camera.name] if following or goes_on]
        if spans:
            gaps[camera.name] = [(a, b) for a, b in spans if b - a >= max(_SHORTEST_GAP, _MISSED_SAMPLES * usual)]
    return gaps


def covered_seconds(spans: Iterable[Span], day: Span) -> float:
    """How much of the day lies in at least one of the spans."""
    total, reached = timedelta(), day[0]
    for start, end in sorted(spans):
        if (until := min(end, day[1])) > (since := max(start, reached)):
            total, reached = total + until - since, until
    return total.total_seconds()
