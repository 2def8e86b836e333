"""What the Models page and `edgewatch models` show."""

from collections import Counter
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict
from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.config import Settings
from edgewatch.core.wall_clock import utc_now
from edgewatch.review.corrections import STOCK, CorrectionRate
from edgewatch.storage.database.tables.learning import (
    EventKind,
    ModelEventRow,
    TrainingRow,
    Trigger,
    VersionRow,
    VersionState,
)
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import FrameRow
from edgewatch.storage.media.pictures import Pictures
from edgewatch.training.drift import correction_rate
from edgewatch.training.gate import GateReport
from edgewatch.training.trainings import is_abandoned, latest_training
from edgewatch.training.versions import (
    camera_settings,
    fallback_of,
    latest_event,
    list_versions,
    live_version,
    title,
    version_by_id,
)

_MOST_EVENTS = 30


class _Summary(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)


class Version(_Summary):
    """One model version."""

    id: str
    """What samples are stamped with."""
    number: int
    state: VersionState
    created_at: datetime
    promoted_at: datetime | None
    origin: str
    classes: list[str]
    frames: int
    """How many checked frames it was trained on."""
    sha256: str
    has_file: bool
    crop: list[float]
    settings: dict[str, Any]
    compared_with: int
    """The number of the version that was live at the gate, 0 for the stock detector."""
    report: GateReport


class Training(_Summary):
    """One training and its progress."""

    id: str
    trigger: Trigger
    user: str | None
    created_at: datetime
    running: bool
    stage: str
    progress: float
    starved: bool
    """It is slow, because the machine is busy and other work comes first."""
    ended_at: datetime | None
    error: str | None
    rechecks: int
    """Frames with suspect labels that it sent back to review."""


class HistoryEntry(_Summary):
    """One line of a camera's model history."""

    time: datetime
    kind: EventKind
    message: str
    user: str | None


class Labels(_Summary):
    """How much has been labelled on a camera."""

    frames: int
    new_frames: int
    """Checked too late for the latest version."""
    boxes: dict[str, int]
    """By class."""


class Models(_Summary):
    """All that the Models page shows of a camera."""

    camera: str
    live: int
    """The live version's number, 0 for the stock detector."""
    live_since: datetime | None
    """When it last went live, by a promotion or a rollback."""
    stock_title: str
    """What stands for version 0 on this camera, as people know it."""
    rolls_back_to: int | None
    look_for: list[str]
    crop_changed: bool
    """The live version was trained under another crop."""
    rate: CorrectionRate
    labels: Labels
    training: Training | None
    """The latest."""
    versions: list[Version]
    events: list[HistoryEntry]


def describe_version(session: Session, version: VersionRow) -> Version:
    known = {
        "has_file": version.model is not None,
        "compared_with": _number(version_by_id(session, version.compared_with)),
    }
    return Version(**{name: getattr(version, name) for name in Version.model_fields.keys() - known.keys()}, **known)


def describe_training(training: TrainingRow) -> Training:
    running = bool(training.claim and not training.ended_at and not is_abandoned(training))
    return Training(
        **{name: getattr(training, name) for name in Training.model_fields.keys() - {"running"}}, running=running
    )


def describe_models(session: Session, pictures: Pictures, settings: Settings, camera: str) -> Models:
    versions, live = list_versions(session, camera), live_version(session, camera)
    watching, training = camera_settings(session, settings, camera), latest_training(session, camera)
    events = select(ModelEventRow).where(ModelEventRow.camera == camera).order_by(ModelEventRow.time.desc())
    change = latest_event(session, camera, EventKind.PROMOTED, EventKind.ROLLED_BACK)
    return Models(
        camera=camera,
        live=_number(live),
        live_since=change.time if change else None,
        stock_title="Frigate" if watching.frigate_events else title(None),
        rolls_back_to=_number(fallback_of(session, live)) if live else None,
        look_for=watching.look_for,
        crop_changed=live is not None and tuple(live.crop) != watching.crop,
        rate=correction_rate(session, pictures, settings, camera, utc_now()),
        labels=_count_labels(session, camera, versions[0] if versions else None),
        training=describe_training(training) if training else None,
        versions=[describe_version(session, version) for version in versions],
        events=[HistoryEntry.model_validate(event) for event in session.scalars(events.limit(_MOST_EVENTS))],
    )


def _number(version: VersionRow | None) -> int:
    return version.number if version else STOCK


def _count_labels(session: Session, camera: str, latest: VersionRow | None) -> Labels:
    query = select(LabelRow.id, LabelRow.time, LabelRow.boxes).join(FrameRow)
    labels = session.execute(query.where(FrameRow.camera == camera, LabelRow.withdrawn_at.is_(None))).all()
    boxes = Counter(box["label"] for label in labels for box in label.boxes)
    new_frames = len(labels)
    if latest:
        # A version is made when its training ends, from the labels that there were when that began.
        asked = session.scalar(select(TrainingRow.created_at).where(TrainingRow.version_id == latest.id))
        learnt = set(latest.label_ids)
        new_frames = sum(label.time > (asked or latest.created_at) and label.id not in learnt for label in labels)
    return Labels(frames=len(labels), new_frames=new_frames, boxes=dict(boxes.most_common()))
