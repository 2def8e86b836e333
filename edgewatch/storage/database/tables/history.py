"""What history keeps besides its pictures, which are rows of `media`."""

from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from edgewatch.storage.database.tables.base import Base


class PeriodRow(Base):
    """Up to a quarter of an hour in which a camera was watched without a break, and what was counted in it."""

    __tablename__ = "periods"

    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"), primary_key=True)
    start: Mapped[float] = mapped_column(primary_key=True)
    end: Mapped[float]
    """The first and the last sample, in Unix seconds, since a timeline reads a year of them at once."""
    counts: Mapped[list[Any]]
    """For each zone and class: the zone, the class, the samples that were counted, their sum and their highest."""
    stored_at: Mapped[float]


class RegionRow(Base):
    """A part of a history picture that search can find."""

    __tablename__ = "regions"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(ForeignKey("media.key", ondelete="CASCADE"), index=True)
    xyxy: Mapped[list[Any]]
    label: Mapped[str | None]
    """The detector's class, where the region is around a detection."""
    vector: Mapped[bytes] = mapped_column(deferred=True)
    """Its embedding, of length 1, as little-endian float16."""
