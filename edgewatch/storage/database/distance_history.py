"""A camera's distance over time, reduced to what a chart can show."""

from datetime import datetime, timedelta

from sqlalchemy import BigInteger, cast, extract, func, select
from sqlalchemy.orm import Session

from edgewatch.storage.database.tables.watching import DistanceRow

_POINTS = 360


def distance_history(session: Session, camera: str, span: timedelta) -> list[tuple[datetime, float, float]]:
    """Time, peak distance and mean threshold of each step. It ends at the last sample, which in a replay is not now."""
    end = session.scalar(select(func.max(DistanceRow.time)).where(DistanceRow.camera == camera))
    if end is None:
        return []
    within = DistanceRow.camera == camera, DistanceRow.time > end - span
    start = session.scalar(select(func.min(DistanceRow.time)).where(*within)) or end
    seconds_a_step = max(1, round((end - start).total_seconds() / _POINTS))
    step = (cast(extract("epoch", DistanceRow.time), BigInteger) // seconds_a_step).label("step")
    columns = func.min(DistanceRow.time), func.max(DistanceRow.distance), func.avg(DistanceRow.threshold), step
    rows = session.execute(select(*columns).where(*within).group_by("step").order_by("step"))
    return [(time, distance, threshold) for time, distance, threshold, _ in rows]
