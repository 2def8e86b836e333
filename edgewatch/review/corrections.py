"""Which verdicts were corrections, and the correction rate that follows from them."""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from edgewatch.core.geometry import to_pixels
from edgewatch.core.types import FAULTS, Detections, Reason, Size, VerdictKind
from edgewatch.review.labels import as_example
from edgewatch.review.matching import match
from edgewatch.review.rate import COUNTED_REASONS, Judged, Share, share_of
from edgewatch.review.verdict_labels import confident_boxes
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.tables.learning import VersionRow
from edgewatch.storage.database.tables.review import LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import REASON_BITS, FrameRow, ItemRow
from edgewatch.storage.media.pictures import Pictures

_NUDGE_PIXELS = 4
_MOST_VERDICTS = 2000
_MOST_POINTS = 200
_MOST_REMEMBERED = 20_000
_remembered: dict[str, frozenset[str]] = {}
_remembering = threading.Lock()
_REASONS_IN_ORDER = (*FAULTS, *COUNTED_REASONS, Reason.TEACH)
STOCK = 0
"""The stock detector's number among a camera's versions."""


@dataclass(frozen=True)
class CheckedAnswer:
    """One verdict on a detector's answer."""

    time: datetime
    version: int
    reason: Reason
    fixed_classes: frozenset[str]
    """Empty where the answer was right."""


@dataclass(frozen=True)
class CorrectionRate:
    """The share of a version's recent verdicts that were corrections."""

    overall: Share | None
    why_unknown: str | None
    audits: Share | None
    """The only unbiased estimate of how often the model is wrong."""
    by_reason: dict[Reason, Share]
    threshold: float
    drifting: bool
    """A drift alert has been raised, and neither a new version nor later verdicts have ended it."""
    suspect: bool = False
    """Evidence of drift is building, so audits take the day's places that far items leave."""


@dataclass(frozen=True)
class RatePoint:
    """A version's correction rate as it stood after one verdict."""

    time: datetime
    version: int
    overall: Share
    audits: Share | None


def fixed_classes(answer: Detections, truth: Detections, size_wh: Size) -> frozenset[str]:
    """The classes of the boxes that were added, deleted, renamed or moved by more than a nudge."""
    claims, is_missed = match(answer, truth), np.ones(len(truth), bool)
    is_missed[claims[claims >= 0]] = False
    false, missed = answer[claims < 0], truth[is_missed]
    if not (len(false) and len(missed)):
        return frozenset(false.labels + missed.labels)
    # A few pixels are enough to ruin a small box's overlap.
    moves = np.abs(to_pixels(false.xyxy, size_wh)[:, None] - to_pixels(missed.xyxy, size_wh)).max(axis=2)
    nudged = (moves <= _NUDGE_PIXELS) & (np.array(false.labels, str)[:, None] == np.array(missed.labels, str))
    return frozenset(false[~nudged.any(axis=1)].labels + missed[~nudged.any(axis=0)].labels)


def read_outcomes(
    session: Session, pictures: Pictures, camera: str, since: datetime, version: int | None = None, at_least: int = 0
) -> list[CheckedAnswer]:
    """The verdicts that checked a detector's boxes, oldest first. Earlier ones than `since` fill up to `at_least`."""
    query = (
        select(LabelRow.id, VerdictRow.kind, VerdictRow.time, ItemRow.reason_bits, VersionRow.number)
        .join(VerdictRow, (LabelRow.verdict_id == VerdictRow.id) & (LabelRow.frame_id == VerdictRow.frame_id))
        .join(ItemRow, VerdictRow.item_id == ItemRow.id)
        .join(FrameRow, LabelRow.frame_id == FrameRow.id)
        .outerjoin(VersionRow, FrameRow.model == VersionRow.id)
        .where(ItemRow.camera == camera, VerdictRow.undone_at.is_(None))
        .where(FrameRow.detections.is_not(None))
        .order_by(VerdictRow.time.desc())
        .limit(_MOST_VERDICTS)
    )
    counted: list[tuple[Any, Reason]] = []
    for row in session.execute(query).all():
        if row.time < since and len(counted) >= at_least:
            break
        reason = next((reason for reason in _REASONS_IN_ORDER if row.reason_bits & REASON_BITS[reason]), None)
        if reason and reason not in FAULTS and version in (None, row.number or STOCK):
            counted.append((row, reason))
    fixed = _fixed_by(session, pictures, {row.id for row, _ in counted if row.kind != VerdictKind.RIGHT})
    return [
        CheckedAnswer(row.time, row.number or STOCK, reason, fixed.get(row.id, frozenset()))
        for row, reason in counted[::-1]
    ]


def _fixed_by(session: Session, pictures: Pictures, label_ids: set[str]) -> dict[str, frozenset[str]]:
    """Remembered, since neither a label nor its frame ever changes, and open pages keep asking."""
    query = select(LabelRow).options(joinedload(LabelRow.frame).defer(FrameRow.heat).defer(FrameRow.regions))
    with _remembering:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        for some in batches(label_ids - _remembered.keys()):
            for label in session.scalars(query.where(LabelRow.id.in_(some))):
                example, answer = as_example(pictures, label), Detections.from_rows(confident_boxes(label.frame))
                _remembered[label.id] = fixed_classes(example.checked(answer), example.truth, example.picture.size_wh)
        return {label_id: _remembered[label_id] for label_id in label_ids & _remembered.keys()}


def judged(outcomes: Iterable[CheckedAnswer], classes: Collection[str] | None = None) -> Judged:
    """The outcomes that count. With `classes`, corrections of other classes are overlooked."""
    return [
        (outcome.reason, any(classes is None or name in classes for name in outcome.fixed_classes))
        for outcome in outcomes
        if outcome.reason in COUNTED_REASONS
    ]


def corrected_share(outcomes: Sequence[CheckedAnswer], reasons: Collection[Reason] = COUNTED_REASONS) -> Share | None:
    return share_of([bool(outcome.fixed_classes) for outcome in outcomes if outcome.reason in reasons])


def rate_history(
    session: Session, pictures: Pictures, camera: str, since: datetime, window: timedelta
) -> list[RatePoint]:
    """The rate of the version concerned, as it stood after each verdict. Many verdicts are thinned."""
    outcomes = [o for o in read_outcomes(session, pictures, camera, since - window) if o.reason in COUNTED_REASONS]
    step, points = 1 + sum(outcome.time >= since for outcome in outcomes) // _MOST_POINTS, []
    by_version = defaultdict[int, list[CheckedAnswer]](list)
    for left, last in zip(reversed(range(len(outcomes))), outcomes, strict=True):
        (own := by_version[last.version]).append(last)
        if last.time >= since and left % step == 0:
            recent = own[bisect_left(own, last.time - window, key=lambda outcome: outcome.time) :]
            if overall := corrected_share(recent):
                points.append(RatePoint(last.time, last.version, overall, corrected_share(recent, [Reason.AUDIT])))
    return points
