"""The queue of trainings: one unfinished a camera, each finished by the one process that holds its claim."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.tables.learning import EventKind, TrainingRow, Trigger
from edgewatch.storage.errors import ConflictError
from edgewatch.training.versions import locked_camera, record_event

SILENCE = timedelta(seconds=30)
"""A claim whose heartbeat is older than this has died with its process or machine."""
_MOST_CRASHES = 3


def latest_training(session: Session, camera: str) -> TrainingRow | None:
    """The unfinished one if there is one."""
    query = select(TrainingRow).where(TrainingRow.camera == camera)
    return session.scalar(query.order_by(TrainingRow.ended_at.is_not(None), TrainingRow.created_at.desc()).limit(1))


def request_training(session: Session, camera: str, trigger: Trigger, user: str | None = None) -> TrainingRow:
    """A new training, or the one that is already queued or running."""
    locked_camera(session, camera)
    training = latest_training(session, camera)
    if training is None or training.ended_at:
        session.add(training := TrainingRow(camera=camera, trigger=trigger, user=user))
        session.flush()
    return training


def cancel_training(session: Session, camera: str, user: str | None = None) -> None:
    locked_camera(session, camera)
    training = latest_training(session, camera)
    if training is None or training.ended_at:
        raise ConflictError(f"{camera} is not being retrained.")
    training.ended_at, training.error = utc_now(), "Training was stopped."
    record_event(session, camera, EventKind.TRAINING_STOPPED, None, training.error, user)


def claimed(session: Session, claim: str) -> TrainingRow | None:
    """The unfinished training that this claim still holds, locked."""
    query = select(TrainingRow).where(TrainingRow.claim == claim, TrainingRow.ended_at.is_(None))
    return session.scalar(query.with_for_update())


def is_abandoned(training: TrainingRow) -> bool:
    return training.claim is not None and abs(utc_now() - (training.heartbeat or training.created_at)) > SILENCE


def fail(session: Session, training: TrainingRow, why: str) -> None:
    training.ended_at, training.error = utc_now(), why
    record_event(session, training.camera, EventKind.TRAINING_FAILED, None, f"Training failed. {why}")


def requeue(training: TrainingRow) -> None:
    training.claim, training.stage, training.progress = None, "Waiting to start again", 0.0
    training.starved = False


def note_crash(session: Session, training: TrainingRow) -> None:
    training.crashes += 1
    if training.crashes < _MOST_CRASHES:
        requeue(training)
    else:
        fail(session, training, f"Its process died {_MOST_CRASHES} times. The machine may be short of memory.")
