"""The log of every sample's distance, and its thinning."""

from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.base import insert_new
from edgewatch.storage.database.tables.watching import DistanceRow
from edgewatch.storage.retention_guard import believed_now

THINNING = {timedelta(days=2): timedelta(minutes=1), timedelta(days=30): timedelta(hours=1)}
"""Past each age, one row stands for this much time."""
_ROWS_AT_ONCE = 5000
_LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)


def log_distances(session: Session, rows: list[dict[str, Any]]) -> None:
    """Logging a row twice does no harm."""
    insert_new(session.connection(), DistanceRow, rows)


class Thinner:
    """Thins one camera's history a little at a time, so that the write lock is never held for long."""

    def __init__(self, store: Store, camera: str) -> None:
        self._store, self._camera = store, camera
        self._done_until = dict.fromkeys(THINNING, _LONG_AGO)

    def step(self) -> bool:
        """Thins a little, and returns whether there is more.

        Age counts from the camera's newest sample, not from now.
        """
        # One sample from a clock that ran ahead must not make all the others old.
        own_past = (DistanceRow.camera == self._camera) & (DistanceRow.time <= believed_now(self._store.data_dir))
        with self._store.reading() as session:
            newest = session.scalar(select(func.max(DistanceRow.time)).where(own_past))
        return newest is not None and any(self._thin(age, _start_of(newest - age, THINNING[age])) for age in THINNING)

    def _thin(self, age: timedelta, until: datetime) -> bool:
        span, since = THINNING[age], self._done_until[age]
        own = select(*DistanceRow.__table__.columns).where(DistanceRow.camera == self._camera)
        with self._store.reading() as session:
            query = own.where(DistanceRow.time >= since, DistanceRow.time < until).order_by(DistanceRow.time)
            rows = session.execute(query.limit(_ROWS_AT_ONCE)).all()
        groups = [list(group) for _, group in groupby(rows, lambda row: _start_of(row.time, span))]
        if len(groups) < len(rows):
            peaks = [
                max(group, key=lambda row: row.distance / row.threshold)._asdict()
                | {"samples": sum(row.samples for row in group)}
                for group in groups
            ]
            with self._store.writing() as session:
                within = DistanceRow.time.between(rows[0].time, rows[-1].time)
                session.execute(delete(DistanceRow).where(DistanceRow.camera == self._camera, within))
                log_distances(session, peaks)
        more = len(rows) == _ROWS_AT_ONCE
        # The last group may go on past the rows that were read.
        self._done_until[age] = _start_of(rows[-1].time, span) if more else until
        return more


def _start_of(time: datetime, span: timedelta) -> datetime:
    return time - (time - _LONG_AGO) % span
