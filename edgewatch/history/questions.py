"""What the command line and the API both do with a question about history before it is answered."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.core.geometry import to_fractions
from edgewatch.core.types import Box, Picture, Size
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.cameras import CameraStatus, get_camera
from edgewatch.storage.database.history import picture_key, pictures_between
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.watching import FrameRow
from edgewatch.storage.errors import NotFoundError

_YEARS = range(1900, 3000)


def time_range(since: str | None, until: str | None, timezone: ZoneInfo) -> tuple[datetime | None, datetime | None]:
    """The ends of a typed range, each a day or a time, by default in `timezone`. A day counts up to its end."""
    first, last = (
        typed_time(typed, timezone, is_end=is_end) if typed else None
        for typed, is_end in ((since, False), (until, True))
    )
    if first and last and last < first:
        raise EdgewatchError("The time range ends before it begins.")
    return first, last


def typed_time(typed: str, timezone: ZoneInfo, *, is_end: bool) -> datetime:
    text = typed.strip()
    try:
        if len(text) <= len("2026-03-02"):
            found = datetime.combine(date.fromisoformat(text), time.max if is_end else time.min)
        else:
            found = datetime.fromisoformat(text)
    except ValueError:
        raise EdgewatchError(f"{typed[:50]!r} is not a time. Write it as 2026-03-02T14:00 or 2026-03-02.") from None
    if found.year not in _YEARS:
        raise EdgewatchError(f"Times must be from the years {_YEARS[0]} to {_YEARS[-1]}.")
    return found.replace(tzinfo=found.tzinfo or timezone, fold=is_end).astimezone(UTC)


def picture_size(session: Session, camera: str) -> Size:
    """The source's present size, which boxes in history are counted in."""
    reported = CameraStatus(**get_camera(session, camera).status).size_wh
    newest = select(MediaRow.details).where(*pictures_between(camera, None, None)).order_by(MediaRow.time.desc())
    details = session.scalar(newest.limit(1))
    return tuple(details["size_wh"]) if details else reported or (1, 1)


def typed_box(typed: str, size_wh: Size) -> Box:
    """`left,top,right,bottom` in pixels, as fractions. Whatever reaches past the frame is cut off."""
    try:
        edges: Sequence[float] = [float(edge) for edge in typed.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        edges = ()
    if len(edges) != 4:
        raise EdgewatchError("Write the box as left,top,right,bottom in pixels, such as 400,380,580,480.")
    left, top, right, bottom = to_fractions(edges, size_wh)[0].clip(0, 1).tolist()
    if not ((right - left) * size_wh[0] >= 2 and (bottom - top) * size_wh[1] >= 2):
        raise EdgewatchError("That box covers none of the {}x{} frame. Its edges are in pixels.".format(*size_wh))
    return left, top, right, bottom


def boxed_example(store: Store, picture_id: str, box: str) -> tuple[Picture, Box]:
    """The picture and the box of an example. The id is a history picture's or a frame's."""
    with store.reading() as session:
        frame = session.get(FrameRow, picture_id)
        row = session.get(MediaRow, frame.image if frame else picture_key(picture_id))
        size_wh = picture_size(session, row.camera) if row else (1, 1)
    try:
        return store.pictures.picture(row.key if row else ""), typed_box(box, size_wh)
    except (FileNotFoundError, ValueError):
        raise NotFoundError("That picture is not in the store.") from None
