"""A camera's correction rate, and what follows from its corrections: a drift alert, a retraining, a rollback."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from edgewatch.config import Settings
from edgewatch.core.types import Reason
from edgewatch.review.corrections import STOCK, CheckedAnswer, CorrectionRate, corrected_share, judged, read_outcomes
from edgewatch.review.rate import COUNTED_REASONS, DRIFT_HISTORY, SUSPECT_EVIDENCE, clearly_worse, drift_evidence
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import EventKind, TrainingRow, Trigger, VersionRow
from edgewatch.storage.media.pictures import Pictures
from edgewatch.training.trainings import request_training
from edgewatch.training.versions import (
    camera_settings,
    fallback_of,
    guarded_classes,
    is_drifting,
    latest_event,
    live_version,
    locked_camera,
    record_event,
    roll_back,
    title,
)

_RECOVERED_EVIDENCE = 0.5
"""Well under the 1 that raises the alert, so that it does not come and go with every verdict."""


def correction_rate(
    session: Session, pictures: Pictures, settings: Settings, camera: str, now: datetime
) -> CorrectionRate:
    """The live version's rate over `learning.window`."""
    watching, live = camera_settings(session, settings, camera), live_version(session, camera)
    detecting = bool(watching.look_for or guarded_classes(session, camera, watching))
    since = now - timedelta(seconds=settings.learning.window)
    outcomes = read_outcomes(session, pictures, camera, since, live.number if live else STOCK) if detecting else []
    by_reason = {reason: share for reason in Reason if (share := corrected_share(outcomes, [reason]))}
    why_unknown = None
    if (overall := corrected_share(outcomes)) is None:
        why_unknown = f"Nobody has recently checked the boxes of {title(live)}."
        if not detecting:
            why_unknown = "No detector runs, because the camera has no classes to look for."
        elif by_reason:
            why_unknown = "Only frames that a person picked have been checked, and those do not count."
    if (threshold := watching.correction_threshold) is None:
        threshold = settings.learning.correction_threshold
    drifting = is_drifting(session, camera)
    return CorrectionRate(overall, why_unknown, by_reason.get(Reason.AUDIT), by_reason, threshold, drifting)


def follow_rate(store: Store, settings: Settings, camera: str, now: datetime) -> CorrectionRate:
    """Runs the drift test and acts on it. It is safe to repeat: what has been done is read from the store."""
    since = now - timedelta(seconds=settings.learning.window)
    with store.reading() as session:
        live, rate = live_version(session, camera), correction_rate(session, store.pictures, settings, camera, now)
        # After a rollback, the verdicts that once replaced this version must not replace it again.
        change = latest_event(session, camera, EventKind.PROMOTED, EventKind.ROLLED_BACK)
        history = read_outcomes(session, store.pictures, camera, since, live.number if live else STOCK, DRIFT_HISTORY)
        history = [o for o in history if o.reason in COUNTED_REASONS and (change is None or o.time > change.time)]
        fresh = [outcome for outcome in history if outcome.time >= since]
        evidence = drift_evidence(judged(history), rate.threshold) if rate.overall else 0.0
        crossed = len(fresh) >= settings.learning.min_verdicts and evidence >= 1
        alert = crossed and not rate.drifting
        retrain = crossed and _training_is_due(session, settings, camera, fresh, now)
        recovered = rate.drifting and evidence < _RECOVERED_EVIDENCE
        worse = live is not None and _is_worse(session, store.pictures, settings, live, fresh, now)
    if not (alert or retrain or recovered or worse):
        return replace(rate, suspect=evidence >= SUSPECT_EVIDENCE and not rate.drifting)

    with store.writing() as session:
        if locked_camera(session, camera).live_version == (live.id if live else None):
            if alert:
                message = (
                    f"The boxes of {title(live)} need fixing clearly more often than they should. "
                    f"Its correction rate is {rate.overall}."
                )
                record_event(session, camera, EventKind.DRIFT, live, message)
            if recovered:
                message = f"The latest verdicts on {title(live)} no longer show drift."
                record_event(session, camera, EventKind.RECOVERED, live, message)
            if retrain:
                request_training(session, camera, Trigger.CORRECTION_RATE)
            if worse:
                roll_back(session, camera, why="Its answers needed fixing clearly more often.")
    with store.reading() as session:
        return correction_rate(session, store.pictures, settings, camera, now)


def _training_is_due(
    session: Session, settings: Settings, camera: str, outcomes: Sequence[CheckedAnswer], now: datetime
) -> bool:
    """The cool-down is over, and there is enough to learn that the last training did not have."""
    newest = select(func.max(TrainingRow.created_at)).where(TrainingRow.camera == camera)
    last, last_automatic = session.scalar(newest), session.scalar(newest.filter_by(trigger=Trigger.CORRECTION_RATE))
    if last_automatic and abs(now - last_automatic) < timedelta(seconds=settings.learning.cool_down):
        return False
    return sum(last is None or outcome.time > last for outcome in outcomes) >= settings.learning.min_verdicts


def _is_worse(
    session: Session,
    pictures: Pictures,
    settings: Settings,
    live: VersionRow,
    outcomes: Sequence[CheckedAnswer],
    now: datetime,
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
    before = read_outcomes(session, pictures, live.camera, live.promoted_at - window, number)
    return clearly_worse(judged(outcomes, classes), judged(before, classes))
