"""One day at a site, gathered from the store."""

from collections import Counter
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from edgewatch.core.geometry import to_pixels
from edgewatch.core.types import FAULTS, Box, Reason, Size, Span, VerdictKind
from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.history.counts import peak_counts
from edgewatch.integrations.digest.blind_time import covered_seconds, gaps_by_camera
from edgewatch.storage.database.registry import list_cameras
from edgewatch.storage.database.tables.learning import EventKind, ModelEventRow
from edgewatch.storage.database.tables.review import VerdictRow
from edgewatch.storage.database.tables.watching import REASON_BITS, ItemRow, ItemState

_TOP_ITEMS = 6
_BLINDING = {Reason.COVERED, Reason.DARK, Reason.FROZEN, Reason.OFFLINE}
_MODEL_CHANGES = (EventKind.PROMOTED, EventKind.ROLLED_BACK, EventKind.DRIFT, EventKind.TRAINING_FAILED)
_COUNTED = (Reason.RULE, Reason.FAR, Reason.DOUBT, Reason.AUDIT)


class _Part(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class DigestItem(_Part):
    """One of the day's top items."""

    id: str
    camera: str
    time: datetime
    title: str
    frame_id: str | None
    size_wh: Size | None
    regions: list[Box]
    """In that frame's pixels."""


class DigestFault(_Part):
    """A camera's fault that lasted into the day."""

    id: str
    """Its item's."""
    camera: str
    fault: Reason
    time: datetime
    until: datetime | None
    """None while it lasts."""


class DigestModelChange(_Part):
    """A promotion, a rollback, a drift alert or a failed training."""

    camera: str
    time: datetime
    message: str


class Digest(_Part):
    """What happened on one day of the site."""

    day: date
    watched_cameras: int
    """How many were watched on that day, or should have been."""
    counts: dict[str, int]
    """Items by their first reason of `rule`, `far`, `doubt` and `audit`, and those put down to `weather`."""
    open_items: int
    """How many of them still wait for a verdict."""
    peak_objects: dict[str, dict[str, int]]
    """By camera and class, the most that were in view at once."""
    top_items: list[DigestItem]
    faults: list[DigestFault]
    blind_seconds: dict[str, int]
    """By camera, the time for which it was not watched."""
    model_changes: list[DigestModelChange]

    @property
    def is_quiet(self) -> bool:
        return not (self.top_items or self.faults or self.blind_seconds or self.model_changes)


def summarise(
    session: Session, timezone: ZoneInfo, day: date | None, only: Collection[str] = (), runner_id: str | None = None
) -> Digest:
    """Of the cameras named in `only`, or of all. With `runner_id`, of those that this runner watches.

    No `day` means yesterday or, if no camera was watched then, as on a new site or after a replay, the newest item's.
    """
    today = utc_now().astimezone(timezone).date()
    if day is None:
        digest = summarise(session, timezone, today - timedelta(days=1), only, runner_id)
        newest = select(func.max(ItemRow.day)).where(
            ItemRow.day <= today, *([ItemRow.camera.in_(only)] if only else [])
        )
        other = None if digest.watched_cameras else session.scalar(newest)
        return summarise(session, timezone, other, only, runner_id) if other else digest
    if not date(1970, 1, 2) <= day <= today:
        raise EdgewatchError(f"There is no digest for {day}. Choose today or an earlier day.")
    start, end = (datetime.combine(one, time(), timezone).astimezone(UTC) for one in (day, day + timedelta(days=1)))
    span = start, min(end, utc_now())
    cameras = [one for one in list_cameras(session) if not only or one.name in only]
    cameras = [one for one in cameras if runner_id in (None, one.runner_id)]
    names = [camera.name for camera in cameras]
    of_day = ItemRow.state.in_([ItemState.OPEN, ItemState.REVIEWED]), ItemRow.day == day, ItemRow.camera.in_(names)
    counts, open_items = _count(session, day, names)
    faults, unwatched = _faults(session, names, span), gaps_by_camera(session, cameras, span)
    for fault in faults:
        if fault.fault in _BLINDING:
            unwatched.setdefault(fault.camera, []).append((fault.time, fault.until or span[1]))
    dismissed = select(VerdictRow.id).where(
        VerdictRow.item_id == ItemRow.id, VerdictRow.kind == VerdictKind.NOTHING, VerdictRow.undone_at.is_(None)
    )
    top = select(ItemRow).where(*of_day, _has_any([Reason.RULE, Reason.FAR]), ~dismissed.exists())
    top_items = [_item(one) for one in session.scalars(top.order_by(ItemRow.priority.desc()).limit(_TOP_ITEMS))]
    changes = select(ModelEventRow).where(
        ModelEventRow.camera.in_(names),
        ModelEventRow.kind.in_(_MODEL_CHANGES),
        ModelEventRow.time >= start,
        ModelEventRow.time < end,
    )
    return Digest(
        day=day,
        watched_cameras=len(unwatched.keys() | {one.camera for one in faults} | {one.camera for one in top_items}),
        counts=counts,
        open_items=open_items,
        peak_objects={
            name: peaks
            for name, peaks in sorted(peak_counts(session, start, end).items())
            if name in names and any(peaks.values())
        },
        top_items=top_items,
        faults=faults,
        blind_seconds={name: n for name, spans in unwatched.items() if (n := round(covered_seconds(spans, span)))},
        model_changes=[
            DigestModelChange(camera=change.camera, time=change.time, message=change.message)
            for change in session.scalars(changes.order_by(ModelEventRow.time))
        ],
    )


def _has_any(reasons: Collection[Reason]) -> ColumnElement[bool]:
    return ItemRow.reason_bits.bitwise_and(sum(REASON_BITS[reason] for reason in reasons)) > 0


def _count(session: Session, day: date, cameras: list[str]) -> tuple[dict[str, int], int]:
    states = ItemState.OPEN, ItemState.REVIEWED, ItemState.WEATHER
    query = select(ItemRow.state, ItemRow.reason_bits, func.count()).group_by(ItemRow.state, ItemRow.reason_bits)
    counts, open_items = Counter[str](), 0
    for state, bits, n in session.execute(
        query.where(ItemRow.state.in_(states), ItemRow.day == day, ItemRow.camera.in_(cameras))
    ):
        if reason := next((reason for reason in _COUNTED if bits & REASON_BITS[reason]), None):
            counts[ItemState.WEATHER if state == ItemState.WEATHER else reason] += n
            open_items += n * (state == ItemState.OPEN)
    return {str(kind): counts[kind] for kind in (*_COUNTED, ItemState.WEATHER)}, open_items


def _faults(session: Session, cameras: list[str], day: Span) -> list[DigestFault]:
    during = ItemRow.time < day[1], ItemRow.ongoing | (ItemRow.last_seen >= day[0])
    query = select(ItemRow).where(ItemRow.camera.in_(cameras), _has_any(FAULTS), *during).order_by(ItemRow.time)
    return [
        DigestFault(
            id=item.id,
            camera=item.camera,
            fault=next(reason for reason in item.reasons if reason in FAULTS),
            time=item.time,
            until=None if item.ongoing else item.last_seen,
        )
        for item in session.scalars(query)
    ]


def _item(item: ItemRow) -> DigestItem:
    frame = next(iter(item.frames), None)
    size_wh = frame and (frame.width, frame.height)
    regions = to_pixels([one["xyxy"] for one in frame.regions], size_wh).round().tolist() if frame and size_wh else []
    return DigestItem(
        id=item.id,
        camera=item.camera,
        time=item.time,
        title=item.title or item.details.get("rule") or "Something unusual",
        frame_id=frame and frame.id,
        size_wh=size_wh,
        regions=regions,
    )
