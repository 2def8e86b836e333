"""What a runner writes, and the commands that reach it."""

from datetime import date, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.orm import Mapped, mapped_column, relationship

from edgewatch.core.types import Reason, new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.tables.base import Base

# Stored in rows: a reason keeps its bit for good.
REASON_BITS = {
    Reason.FAR: 1,
    Reason.DOUBT: 2,
    Reason.AUDIT: 4,
    Reason.RULE: 8,
    Reason.TEACH: 16,
    Reason.COVERED: 32,
    Reason.BLURRED: 64,
    Reason.MOVED: 128,
    Reason.DARK: 256,
    Reason.FROZEN: 512,
    Reason.OFFLINE: 1024,
}


class CameraRow(Base):
    __tablename__ = "cameras"

    name: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(default=new_id, index=True, unique=True)
    """It stays the same when the camera is renamed."""
    view_id: Mapped[str] = mapped_column(default=new_id)
    """Geometry is comparable only within one view."""
    runner_id: Mapped[str | None]
    configured: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The camera's settings as its runner last read them, without `source`."""
    edited: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """`look_for`, `zones`, `ignore` and `privacy_masks` made in the pages or by an import, added to the configured.

    `realigned` has pairs: an outline or crop as the config gives it, and where that lies since the camera moved.
    `earlier_views` has, by view id, the matrix that takes a place in the present view back to that one.
    `moved_masks` has such pairs for the masks, as of the move at `moved_at`.
    `former_names` lists what the camera was called before.
    """
    live_version: Mapped[str | None]
    revision: Mapped[int] = mapped_column(default=0)
    """Goes up with each change to `edited`, `live_version` or the camera's rules, so the runner knows to reload."""
    status: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """A `CameraStatus`."""
    status_time: Mapped[datetime | None]
    source_hash: Mapped[str | None]
    """A salted hash of the config's source without its login, by which a renamed camera is recognised."""
    chosen: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The `CameraSettings` keys that were set in the pages."""
    file_keys: Mapped[list[Any] | None]
    """The keys that the config file sets, which win over `chosen`. None if the file does not name the camera."""
    sealed_source: Mapped[str | None]
    """The source of a camera that was added in the pages, encrypted by a `SecretBox`."""
    shown_source: Mapped[str | None]
    """That source without its secrets."""
    paused: Mapped[bool] = mapped_column(default=False)
    removed: Mapped[bool] = mapped_column(default=False)
    """It is neither watched nor listed."""


class DistanceRow(Base):
    __tablename__ = "distances"

    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"), primary_key=True)
    time: Mapped[datetime] = mapped_column(primary_key=True)
    distance: Mapped[float]
    """Where history has been thinned, the largest of the samples that this row stands for."""
    threshold: Mapped[float]
    samples: Mapped[int] = mapped_column(default=1)
    model: Mapped[str | None]
    """The detector that was live for this sample, named as in `FrameRow.model`."""


class OutageRow(Base):
    """A time without pictures that was too short to be an item."""

    __tablename__ = "outages"

    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"), primary_key=True)
    start: Mapped[datetime] = mapped_column(primary_key=True)
    end: Mapped[datetime]
    why: Mapped[str]


class ItemState(StrEnum):
    OPEN = "open"
    REVIEWED = "reviewed"
    DISPLACED = "displaced"
    """Better items took the day's budget."""
    WEATHER = "weather"
    """Put down to weather or light. It is kept, but takes no budget and raises no alert."""


def _novelty_of(context: DefaultExecutionContext) -> float:
    return context.current_parameters.get("novelty") or 0.0 if context.current_parameters else 0.0


class ItemRow(Base):
    __tablename__ = "items"
    __table_args__ = (
        Index(None, "state", "day", "priority", "id", "camera", "reason_bits"),
        Index(None, "camera", "time"),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"))
    time: Mapped[datetime]
    last_seen: Mapped[datetime]
    day: Mapped[date]
    """The site's day of `time`."""
    reason_bits: Mapped[int]
    novelty: Mapped[float] = mapped_column(default=0.0)
    priority: Mapped[float] = mapped_column(default=_novelty_of)
    """What a day's list is sorted by, highest first."""
    title: Mapped[str | None]
    """A short sentence that says what happened. None where only its reasons do."""
    change: Mapped[str | None]
    """A `Change`."""
    state: Mapped[str] = mapped_column(default=ItemState.OPEN)
    ongoing: Mapped[bool] = mapped_column(default=False)
    alerted: Mapped[bool] = mapped_column(default=False)
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    stored_at: Mapped[datetime] = mapped_column(default=utc_now)
    """By the wall clock, also for a replay."""
    frames: Mapped[list["FrameRow"]] = relationship(order_by="FrameRow.rank")

    @property
    def reasons(self) -> list[Reason]:
        return [reason for reason, bit in REASON_BITS.items() if self.reason_bits & bit]


class FrameRow(Base):
    """A picture kept for review or as a label.

    Only its `rank` ever changes, and the detector's answer is added once if that comes later than the picture.
    """

    __tablename__ = "frames"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"), index=True)
    view_id: Mapped[str]
    item_id: Mapped[str | None] = mapped_column(ForeignKey("items.id"), index=True)
    """None for an imported frame."""
    rank: Mapped[int] = mapped_column(default=0)
    """0 for the item's most telling frame."""
    time: Mapped[datetime]
    light: Mapped[str | None]
    width: Mapped[int]
    height: Mapped[int]
    image: Mapped[str] = mapped_column(index=True)
    """The key of its `MediaRow`: a JPEG at source resolution, which several frames may share."""
    ordinary_image: Mapped[str | None] = mapped_column(index=True)
    """The key of the nearest ordinary frame's JPEG."""
    ordinary_time: Mapped[datetime | None]
    novelty: Mapped[float | None]
    heat: Mapped[dict[str, Any] | None]
    """`area`, and `cells` as rows of novelty."""
    regions: Mapped[list[Any]] = mapped_column(default=list)
    """`xyxy` and `novelty` of what the item is about."""
    detections: Mapped[list[Any] | None]
    """`Detections.to_rows()`, doubtful boxes included. None where no detector ran."""
    classes: Mapped[list[Any]] = mapped_column(default=list)
    """What the detector looked for in this frame."""
    model: Mapped[str | None]
    """The model version's id, or the stock detector's name."""
    cut: Mapped[float | None]
    """The confidence from which that model's boxes are confident."""


class RuleRow(Base):
    """A rule made in the pages. Those of the config file are in `CameraRow.configured`."""

    __tablename__ = "rules"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"), index=True)
    view_id: Mapped[str]
    settings: Mapped[dict[str, Any]]
    """A `RuleSettings`."""
    frame_id: Mapped[str | None] = mapped_column(ForeignKey("frames.id"))
    example_xyxy: Mapped[list[Any] | None]
    """The thing in that frame which a rule with no class matches by appearance."""
    enabled: Mapped[bool] = mapped_column(default=True)
    snoozed_until: Mapped[datetime | None]
    created_by: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class CommandRow(Base):
    """Something for a camera's runner to do, in order of `id`. It waits here while the runner is away."""

    __tablename__ = "commands"
    __table_args__ = (Index(None, "done_at", "camera"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"))
    kind: Mapped[str]
    payload: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    done_at: Mapped[datetime | None]
    result: Mapped[dict[str, Any] | None]
