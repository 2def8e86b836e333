"""What people said, and the labels that follow from it."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.tables.base import Base
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow

_STANDING = text("undone_at IS NULL")


class VerdictRow(Base):
    __tablename__ = "verdicts"
    # One standing verdict an item: this is what stops two reviewers from overwriting each other.
    __table_args__ = (
        Index("uq_verdicts_standing", "item_id", unique=True, sqlite_where=_STANDING, postgresql_where=_STANDING),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    item_id: Mapped[str] = mapped_column(ForeignKey("items.id"), index=True)
    frame_id: Mapped[str | None] = mapped_column(ForeignKey("frames.id"), index=True)
    """The frame that the person looked at."""
    kind: Mapped[str]
    rule_id: Mapped[str | None] = mapped_column(ForeignKey("rules.id"))
    added_classes: Mapped[list[Any]] = mapped_column(default=list)
    """What it added to the camera's `look_for`, for undo to take back."""
    user: Mapped[str | None] = mapped_column(index=True)
    """None where edgewatch itself accepted a change that lasted a week."""
    time: Mapped[datetime] = mapped_column(default=utc_now, index=True)
    note: Mapped[str | None]
    earlier_state: Mapped[str | None]
    """The item's state before it, to which undo returns a `weather` item."""
    undone_by: Mapped[str | None]
    undone_at: Mapped[datetime | None]
    item: Mapped[ItemRow] = relationship()


class LabelRow(Base):
    """What a person checked in one frame. Outside `classes` and `areas` the frame is unknown, not background."""

    __tablename__ = "labels"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    frame_id: Mapped[str] = mapped_column(ForeignKey("frames.id"), index=True)
    verdict_id: Mapped[str | None] = mapped_column(ForeignKey("verdicts.id"), index=True)
    """None for an imported label."""
    boxes: Mapped[list[Any]]
    """`label` and `xyxy`."""
    classes: Mapped[list[Any]]
    areas: Mapped[list[Any]]
    """The boxes of the frame that were checked."""
    time: Mapped[datetime] = mapped_column(default=utc_now)
    withdrawn_at: Mapped[datetime | None]
    """Set when undone or replaced. The row stays, because model versions name the labels they were trained on."""
    frame: Mapped[FrameRow] = relationship()


class HoldRow(Base):
    """Somebody is drawing on this frame, so a better one must not replace it yet."""

    __tablename__ = "holds"

    frame_id: Mapped[str] = mapped_column(ForeignKey("frames.id", ondelete="CASCADE"), primary_key=True)
    until: Mapped[datetime]
