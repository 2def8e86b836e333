"""The one table of stored pictures and clips."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, ForeignKey, Index, event
from sqlalchemy.orm import Mapped, mapped_column

from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.tables.base import Base, insert_new
from edgewatch.storage.database.tables.watching import FrameRow


class MediaKind(StrEnum):
    FRAME = "frame"
    ORDINARY = "ordinary"
    BEFORE = "before"
    AFTER = "after"
    CLIP = "clip"
    HISTORY = "history"


class MediaRow(Base):
    """A picture or clip in the file store. Masks, erasing, retention and backup all start from these rows."""

    __tablename__ = "media"
    __table_args__ = (Index(None, "camera", "kind", "time"), Index(None, "kind", "indexed", "time"))

    key: Mapped[str] = mapped_column(primary_key=True)
    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"))
    view_id: Mapped[str]
    kind: Mapped[str]
    time: Mapped[datetime]
    until: Mapped[datetime]
    """The end of a clip. For a picture it equals `time`."""
    item_id: Mapped[str | None] = mapped_column(ForeignKey("items.id"), index=True)
    """The item whose before, after or clip this is. A frame names its own pictures by key."""
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    stored_at: Mapped[datetime] = mapped_column(default=utc_now)
    indexed: Mapped[bool] = mapped_column(default=False)
    """Whether search has the regions of this history picture."""


@event.listens_for(FrameRow, "after_insert")
def _add_pictures_of_frame(_mapper: object, connection: Connection, frame: FrameRow) -> None:
    """Whoever adds a frame also adds its pictures, so that none escapes a mask or an erasure."""
    pictures = (
        (MediaKind.FRAME, frame.image, frame.time),
        (MediaKind.ORDINARY, frame.ordinary_image, frame.ordinary_time or frame.time),
    )
    of_frame = {"camera": frame.camera, "view_id": frame.view_id}
    rows = [of_frame | {"key": key, "kind": kind, "time": time, "until": time} for kind, key, time in pictures if key]
    insert_new(connection, MediaRow, rows)
