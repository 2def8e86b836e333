"""Writing, finding and thinning a camera's history pictures and periods."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.records import MEDIA, PERIOD, StoredMedia, StoredPeriod, Tally
from edgewatch.storage.database.tables.history import PeriodRow
from edgewatch.storage.database.tables.media import MediaKind, MediaRow
from edgewatch.storage.journal.journal import Record
from edgewatch.storage.media.files import frame_key

IS_HISTORY = MediaRow.kind == MediaKind.HISTORY
THINNING = {timedelta(days=7): timedelta(minutes=15), timedelta(days=30): timedelta(hours=1)}
"""Past each age, one picture stands for this much time."""
_SUFFIX = "-history"


def picture_key(picture_id: str) -> str:
    return frame_key(picture_id, _SUFFIX)


def picture_id(key: str) -> str:
    return key.rpartition("/")[2].removesuffix(f"{_SUFFIX}.jpg")


def history_record(camera: str, jpeg: bytes, time: datetime, details: dict[str, Any]) -> Record:
    """`details` has the source's `size_wh`, the detector's `boxes`, and the `worth` by which thinning chooses."""
    return Record.of(
        MEDIA, StoredMedia(camera, picture_key(new_id()), MediaKind.HISTORY, time, time, None, details), jpeg
    )


def period_record(camera: str, start: float, end: float, counts: list[Tally]) -> Record:
    return Record.of(PERIOD, StoredPeriod(camera, start, end, counts))


def apply_period(session: Session, period: StoredPeriod) -> None:
    session.merge(PeriodRow(**vars(period), stored_at=utc_now().timestamp()))


def pictures_between(camera: str, since: datetime | None, until: datetime | None) -> list[ColumnElement[bool]]:
    ends = [*([MediaRow.time >= since] if since else []), *([MediaRow.time <= until] if until else [])]
    return [MediaRow.camera == camera, IS_HISTORY, *ends]


def periods_between(camera: str, since: datetime | None, until: datetime | None) -> list[ColumnElement[bool]]:
    """Those that overlap that time."""
    ends = [PeriodRow.end >= since.timestamp()] if since else []
    return [PeriodRow.camera == camera, *ends, *([PeriodRow.start <= until.timestamp()] if until else [])]


def history_pictures(
    session: Session, camera: str, since: datetime | None = None, until: datetime | None = None
) -> Sequence[tuple[str, datetime]]:
    """Their keys and times, the oldest first."""
    query = select(MediaRow.key, MediaRow.time).where(*pictures_between(camera, since, until)).order_by(MediaRow.time)
    return session.connection().execute(query).all()


def pictures_to_thin(session: Session, camera: str, now: datetime) -> list[str]:
    """Age also counts from storing, so that replayed footage is not thinned at once."""
    spare = []
    for age, span in THINNING.items():
        slots = defaultdict(list)
        old = *pictures_between(camera, None, now - age), MediaRow.stored_at < now - age
        for key, time in session.execute(select(MediaRow.key, MediaRow.time).where(*old)):
            slots[time.timestamp() // span.total_seconds()].append(key)
        crowded, worth = [keys for keys in slots.values() if len(keys) > 1], dict[str, tuple[float, str]]()
        for some in batches(key for keys in crowded for key in keys):
            rows = session.execute(select(MediaRow.key, MediaRow.details).where(MediaRow.key.in_(some)))
            worth |= {key: (details.get("worth", 0), key) for key, details in rows}
        spare += [key for keys in crowded for key in sorted(worth.keys() & keys, key=worth.__getitem__)[:-1]]
    return list(dict.fromkeys(spare))
