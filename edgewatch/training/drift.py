"""What follows from a camera's correction rate: a drift alert, a retraining, a rollback."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from edgewatch.config import Settings
from edgewatch.review.corrections import (
    STOCK,
    CorrectionRate,
    Outcome,
    correction_rate,
    read_outcomes,
    shares_of,
    window_outcomes,
)
from edgewatch.review.rate import LATEST_OF_A_REASON, STRATA, clearly_above, clearly_worse
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import EventKind, TrainingRow, Trigger, VersionRow
from edgewatch.storage.media.files import Files
from edgewatch.training.trainings import request_training
from edgewatch.training.versions import (
    fallback_of,
    latest_event,
    live_version,
    locked_camera,
    record_event,
    roll_back,
    title,
)


def follow_rate(store: Store, settings: Settings, camera: str, now: datetime) -> CorrectionRate:
    """Safe to repeat: what has been done is read from the store."""
    learning = settings.learning
    with store.reading() as session:
        live = live_version(session, camera)
        outcomes = window_outcomes(session, store.files, settings, camera, now)
        rate = correction_rate(session, settings, camera, outcomes)
        # After a rollback, the verdicts that once replaced this version must not replace it again.
        change = latest_event(session, camera, EventKind.PROMOTED, EventKind.ROLLED_BACK)
        fresh = [o for o in outcomes if o.reason in STRATA and (change is None or o.time > change.time)]
        crossed = len(fresh) >= learning.min_verdicts and clearly_above(
            rate.overall, rate.threshold, learning.min_verdicts
        )
        alert = crossed and not rate.drifting
        retrain = crossed and _training_is_due(session, settings, camera, fresh, now)
        recovered = rate.drifting and (rate.overall is None or rate.overall.value < rate.threshold)
        worse = live is not None and _is_worse(session, store.files, settings, live, fresh, now)
    if not (alert or retrain or recovered or worse):
        return rate

    with store.writing() as session:
        if locked_camera(session, camera).live_version == (live.id if live else None):
            if alert and (share := rate.overall):
                message = (
                    f"The correction rate of {title(live)} is {share.value:.0%} ({share.low:.0%} to {share.high:.0%}, "
                    f"from {share.count} verdicts), above the threshold of {rate.threshold:.0%}."
                )
                record_event(session, camera, EventKind.DRIFT, live, message)
            if recovered:
                message = f"The correction rate of {title(live)} is no longer above the threshold."
                record_event(session, camera, EventKind.RECOVERED, live, message)
            if retrain:
                request_training(session, camera, Trigger.CORRECTION_RATE)
            if worse:
                roll_back(session, camera, why="Its answers needed fixing clearly more often.")
    with store.reading() as session:
        return correction_rate(session, settings, camera, window_outcomes(session, store.files, settings, camera, now))


def _training_is_due(
    session: Session, settings: Settings, camera: str, outcomes: Sequence[Outcome], now: datetime
) -> bool:
    """The cool-down is over, and there is enough to learn that the last training did not have."""
    newest = select(func.max(TrainingRow.created_at)).where(TrainingRow.camera == camera)
    last, last_automatic = session.scalar(newest), session.scalar(newest.filter_by(trigger=Trigger.CORRECTION_RATE))
    if last_automatic and abs(now - last_automatic) < timedelta(seconds=settings.learning.cool_down):
        return False
    return sum(last is None or outcome.time > last for outcome in outcomes) >= settings.learning.min_verdicts


def _is_worse(
    session: Session, files: Files, settings: Settings, live: VersionRow, outcomes: Sequence[Outcome], now: datetime
) -> bool:
    """Only in a version's first window, and only in the classes that the change of version touched.

    A rise that comes later, or from a class that neither version knew, is the world's doing and calls for retraining.
    """
    window = timedelta(seconds=settings.learning.window)
    if live.promoted_at is None or now - live.promoted_at > window or len(outcomes) < settings.learning.min_verdicts:
        return False
    earlier = fallback_of(session, live)
    classes = {*live.classes, *(earlier.classes if earlier else ())}
    number = earlier.number if earlier else STOCK
    before = read_outcomes(session, files, live.camera, live.promoted_at - window, number, LATEST_OF_A_REASON)
    return clearly_worse(shares_of(outcomes, classes), shares_of(before, classes), settings.learning.min_verdicts)
