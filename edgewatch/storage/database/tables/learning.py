"""Model versions and the trainings that make them."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.tables.base import Base

_UNFINISHED = text("ended_at IS NULL")


class VersionState(StrEnum):
    WAITING = "waiting"
    """It passed the gate and waits for approval."""
    REFUSED = "refused"
    LIVE = "live"
    REPLACED = "replaced"
    ROLLED_BACK = "rolled_back"
    FAILED = "failed"
    """It could not be loaded or run."""


class VersionRow(Base):
    """An ONNX detector for one camera. Only the columns from `state` on ever change."""

    __tablename__ = "versions"
    __table_args__ = (UniqueConstraint("camera", "number"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"))
    number: Mapped[int]
    """What people call it: 1 for the camera's first."""
    view_id: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    origin: Mapped[str]
    """`trained`, `command` or `registered`."""
    sha256: Mapped[str]
    card: Mapped[dict[str, Any]]
    classes: Mapped[list[Any]]
    """The classes that it answers for. The stock detector keeps the others."""
    crop: Mapped[list[Any]]
    """The part of the frame that it was trained and gated on."""
    label_ids: Mapped[list[Any]] = mapped_column(deferred=True)
    frames: Mapped[int]
    """How many `label_ids` there are."""
    settings: Mapped[dict[str, Any]]
    compared_with: Mapped[str | None]
    """The version that was live at the gate. None for the stock detector."""
    report: Mapped[dict[str, Any]]
    """The gate's scores, decision and advice."""
    state: Mapped[str]
    model: Mapped[str | None]
    """The key of its ONNX file. A refused version loses the file when the next one is made."""
    promoted_at: Mapped[datetime | None]
    replaced: Mapped[str | None]
    """The version that a rollback returns to. None for the stock detector."""


class Trigger(StrEnum):
    PERSON = "person"
    CORRECTION_RATE = "correction_rate"


class TrainingRow(Base):
    """One retraining of a camera. It is queued until claimed, and then runs until `ended_at`."""

    __tablename__ = "trainings"
    __table_args__ = (
        Index("uq_trainings_unfinished", "camera", unique=True, sqlite_where=_UNFINISHED, postgresql_where=_UNFINISHED),
        Index(None, "camera", "created_at"),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"))
    trigger: Mapped[str]
    user: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    claim: Mapped[str | None]
    """Held by the one process that may finish it."""
    heartbeat: Mapped[datetime | None]
    crashes: Mapped[int] = mapped_column(default=0)
    stage: Mapped[str] = mapped_column(default="Waiting to start")
    progress: Mapped[float] = mapped_column(default=0.0)
    starved: Mapped[bool] = mapped_column(default=False)
    """Its process mostly waits for a processor."""
    ended_at: Mapped[datetime | None]
    version_id: Mapped[str | None] = mapped_column(ForeignKey("versions.id"))
    rechecks: Mapped[int] = mapped_column(default=0)
    """How many frames it sent back to review."""
    error: Mapped[str | None]


class EventKind(StrEnum):
    DRIFT = "drift"
    RECOVERED = "recovered"
    """The rate is back under the threshold or another version is live, so the next crossing alerts again."""
    WAITING = "waiting"
    REFUSED = "refused"
    PROMOTED = "promoted"
    ROLLED_BACK = "rolled_back"
    TRAINING_FAILED = "training_failed"
    TRAINING_STOPPED = "training_stopped"


class ModelEventRow(Base):
    """A camera's history of drift, promotions and rollbacks."""

    __tablename__ = "model_events"
    __table_args__ = (Index(None, "camera", "time"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    camera: Mapped[str] = mapped_column(ForeignKey("cameras.name"))
    time: Mapped[datetime] = mapped_column(default=utc_now)
    kind: Mapped[str]
    version_id: Mapped[str | None] = mapped_column(ForeignKey("versions.id"))
    """The version that it is about. None for the stock detector."""
    message: Mapped[str]
    user: Mapped[str | None]
    published: Mapped[bool] = mapped_column(default=False, index=True)


class RecheckRow(Base):
    """A suspect label's picture went back to review. That happens once a picture."""

    __tablename__ = "rechecks"

    image: Mapped[str] = mapped_column(primary_key=True)
    item_id: Mapped[str] = mapped_column(ForeignKey("items.id"))
