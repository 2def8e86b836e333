"""A camera's timeline: its pictures, with the items, faults and gaps between them."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from edgewatch.core.types import FAULTS, Reason, Span
from edgewatch.storage.database.history import history_pictures, periods_between, picture_id
from edgewatch.storage.database.tables.history import PeriodRow
from edgewatch.storage.database.tables.watching import REASON_BITS, ItemRow, ItemState

MOST_PICTURES = 1000
MOST_MARKS = 300
"""Of items, of faults and of gaps, each."""
_SHORTEST_GAP_SECONDS = 120
_FAULT_BITS = sum(REASON_BITS[fault] for fault in FAULTS)
_EVENT_BITS = REASON_BITS[Reason.FAR] | REASON_BITS[Reason.RULE]


@dataclass(frozen=True)
class Moment:
    picture_id: str
    time: datetime


@dataclass(frozen=True)
class Mark:
    item_id: str
    since: datetime
    until: datetime
    reasons: list[Reason]
    title: str | None


@dataclass(frozen=True)
class CameraTimeline:
    kept: Span | None
    """From the first to the last sample of all the camera's history."""
    pictures: list[Moment]
    """Where there are more than 1,000, an even choice of them."""
    items: list[Mark]
    faults: list[Mark]
    gaps: list[Span]
    """Times between samples in which the camera was not watched, or that were erased."""


def timeline(
    session: Session, camera: str, since: datetime | None = None, until: datetime | None = None
) -> CameraTimeline:
    pictures = history_pictures(session, camera, since, until)
    places = np.unique(np.linspace(0, len(pictures) - 1, min(len(pictures), MOST_PICTURES)).round().astype(int))
    items = select(ItemRow).where(ItemRow.camera == camera, ItemRow.state.in_([ItemState.OPEN, ItemState.REVIEWED]))
    items = items.where(*([ItemRow.last_seen >= since] if since else []), *([ItemRow.time <= until] if until else []))

    def marks(bits: int) -> list[Mark]:
        chosen = items.where(ItemRow.reason_bits.bitwise_and(bits) != 0)
        rows = session.scalars(chosen.order_by(ItemRow.priority.desc(), ItemRow.time.desc()).limit(MOST_MARKS))
        return [
            Mark(row.id, row.time, row.last_seen, row.reasons, row.title) for row in sorted(rows, key=lambda r: r.time)
        ]

    return CameraTimeline(
        kept=kept_span(session, camera),
        pictures=[Moment(picture_id(pictures[place][0]), pictures[place][1]) for place in places],
        items=marks(_EVENT_BITS),
        faults=marks(_FAULT_BITS),
        gaps=_gaps(session, camera, since, until),
    )


def kept_span(session: Session, camera: str) -> Span | None:
    own = select(PeriodRow).where(PeriodRow.camera == camera)
    first, last = (session.scalar(own.order_by(order).limit(1)) for order in (PeriodRow.start, PeriodRow.start.desc()))
    return (_time(first.start), _time(last.end)) if first and last else None


def _gaps(session: Session, camera: str, since: datetime | None, until: datetime | None) -> list[Span]:
    query = select(PeriodRow.start, PeriodRow.end).where(*periods_between(camera, since, until))
    periods = [tuple(row) for row in session.connection().execute(query.order_by(PeriodRow.start))]
    # A gap may reach past either end.
    own = PeriodRow.camera == camera
    if since and (
        before := session.scalar(select(func.max(PeriodRow.end)).where(own, PeriodRow.end < since.timestamp()))
    ):
        periods.insert(0, (before, before))
    if until and (
        after := session.scalar(select(func.min(PeriodRow.start)).where(own, PeriodRow.start > until.timestamp()))
    ):
        periods.append((after, after))
    if len(periods) < 2:
        return []
    starts, ends = np.array(periods).T
    ends = np.maximum.accumulate(ends)
    pauses = starts[1:] - ends[:-1]
    # Where every period is one snapshot, the usual time between two is no gap.
    usual = np.median(pauses) if np.median(ends - starts) == 0 and len(pauses) > 2 else 0
    longest = np.argsort(-pauses)[:MOST_MARKS]
    gaps = np.sort(longest[pauses[longest] > max(_SHORTEST_GAP_SECONDS, 3 * usual)])
    return [(_time(ends[gap]), _time(starts[gap + 1])) for gap in gaps.tolist()]


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
