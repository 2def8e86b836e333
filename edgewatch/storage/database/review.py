"""The review queue."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import ColumnElement, String, cast, func, literal, literal_column, select, tuple_
from sqlalchemy.orm import Session, selectinload

from edgewatch.core.geometry import iou
from edgewatch.core.types import Change, Reason
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.tables.review import HoldRow, LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import REASON_BITS, FrameRow, ItemRow, ItemState
from edgewatch.storage.errors import NotFoundError

_ORDER = (ItemRow.day, ItemRow.priority, ItemRow.id)
_HOLD = timedelta(hours=2)
_SIMILAR_AMONG = 300
_SAME_PLACE_IOU = 0.2


def _camera_name() -> ColumnElement[str]:
    """As an expression, it keeps SQLite's planner on the list's own index, which covers it and is in order already."""
    return ItemRow.camera + literal_column("''", String)


@dataclass(frozen=True)
class ItemFilter:
    state: ItemState = ItemState.OPEN
    camera: str | None = None
    reason: Reason | None = None
    day: date | None = None
    accepted: bool = False
    """Only the changes that edgewatch itself accepted."""
    change: Change | None = None
    label: str | None = None
    """A class that is boxed in one of the item's frames, by the detector or by a person."""
    since: date | None = None
    until: date | None = None
    """Both days are included."""

    def conditions(self) -> list[ColumnElement[bool]]:
        conditions = [ItemRow.state == self.state]
        if self.camera is not None:
            conditions.append(_camera_name() == self.camera)
        if self.reason:
            conditions.append(ItemRow.reason_bits.bitwise_and(REASON_BITS[self.reason]) != 0)
        if self.day:
            conditions.append(ItemRow.day == self.day)
        if self.accepted:
            by_nobody = select(VerdictRow.item_id).where(VerdictRow.user.is_(None), VerdictRow.undone_at.is_(None))
            conditions.append(ItemRow.id.in_(by_nobody))
        if self.change:
            conditions.append(ItemRow.change == self.change)
        if self.label:
            conditions.append(_has_box(self.label))
        if self.since:
            conditions.append(ItemRow.day >= self.since)
        if self.until:
            conditions.append(ItemRow.day <= self.until)
        return conditions


def _has_box(label: str) -> ColumnElement[bool]:
    # Both databases keep JSON as the text that it was written in, and have different functions to take it apart.
    written = f'"label": {json.dumps(label)},'
    detected, checked = (
        cast(c, String).contains(written, autoescape=True) for c in (FrameRow.detections, LabelRow.boxes)
    )
    standing = select(LabelRow.id).where(LabelRow.frame_id == FrameRow.id, LabelRow.withdrawn_at.is_(None))
    return ItemRow.frames.any(standing.where(checked).exists() | (detected & ~standing.exists()))


def list_items(
    session: Session, wanted: ItemFilter, limit: int | None = None, after: tuple[date, float, str] | None = None
) -> list[ItemRow]:
    """The latest day first, and by priority within a day. `after` is the day, priority and id to go on from."""
    query = select(ItemRow).where(*wanted.conditions()).order_by(*(column.desc() for column in _ORDER)).limit(limit)
    if after:
        query = query.where(tuple_(*_ORDER) < tuple_(*map(literal, after)))
    return list(session.scalars(query))


def count_items(session: Session, wanted: ItemFilter) -> int:
    return session.scalar(select(func.count()).select_from(ItemRow).where(*wanted.conditions())) or 0


def open_items_by_camera(session: Session) -> dict[str, int]:
    query = select(_camera_name(), func.count()).where(ItemRow.state == ItemState.OPEN).group_by(_camera_name())
    return dict(session.execute(query).all())


def get_item(session: Session, item_id: str, *, lock: bool = False) -> ItemRow:
    if item := session.get(ItemRow, item_id, with_for_update=lock or None):
        return item
    raise NotFoundError("There is no such item.")


def get_frame(session: Session, frame_id: str) -> FrameRow:
    if frame := session.get(FrameRow, frame_id):
        return frame
    raise NotFoundError("There is no such frame.")


def hold_frames(session: Session, item: ItemRow) -> None:
    for frame in item.frames:
        session.merge(HoldRow(frame_id=frame.id, until=utc_now() + _HOLD))


def is_held(session: Session, frame: FrameRow) -> bool:
    hold = session.get(HoldRow, frame.id)
    return hold is not None and hold.until > utc_now()


def first_frames(session: Session, items: Sequence[ItemRow]) -> dict[str | None, str]:
    """The id of each item's most telling frame, by the item's id."""
    query = select(FrameRow.item_id, FrameRow.id).where(FrameRow.item_id.in_([item.id for item in items]))
    return dict(session.execute(query.order_by(FrameRow.rank.desc())).all())


def standing_verdicts(session: Session, items: Sequence[ItemRow]) -> dict[str, VerdictRow]:
    """The verdicts that have not been undone, by the item's id."""
    of_items = VerdictRow.item_id.in_([item.id for item in items])
    verdicts = session.scalars(select(VerdictRow).where(of_items, VerdictRow.undone_at.is_(None)))
    return {verdict.item_id: verdict for verdict in verdicts}


def verdict_history(session: Session, item: ItemRow) -> list[VerdictRow]:
    return list(session.scalars(select(VerdictRow).where(VerdictRow.item_id == item.id).order_by(VerdictRow.time)))


def standing_label(session: Session, frame: FrameRow) -> LabelRow | None:
    return session.scalar(select(LabelRow).where(LabelRow.frame_id == frame.id, LabelRow.withdrawn_at.is_(None)))


def questioned_label(session: Session, item: ItemRow) -> LabelRow | None:
    """The earlier label that training found suspect, and sent back as this item."""
    return session.get(LabelRow, label_id) if (label_id := item.details.get("label_id")) else None


def last_checked_label(session: Session, frame: FrameRow) -> LabelRow | None:
    """The newest label of this view that covers most of another frame."""
    query = (
        select(LabelRow)
        .join(FrameRow)
        .where(FrameRow.camera == frame.camera, FrameRow.view_id == frame.view_id, FrameRow.id != frame.id)
        .outerjoin(VerdictRow, LabelRow.verdict_id == VerdictRow.id)
        .where(LabelRow.withdrawn_at.is_(None), func.coalesce(VerdictRow.kind, "").not_in(["nothing", "rule"]))
        .order_by(LabelRow.time.desc())
        .limit(50)
    )
    return next((label for label in session.scalars(query) if label.boxes), None)


def similar_items(session: Session, item: ItemRow) -> list[ItemRow]:
    """Open items of the same camera and reasons that flag the same place or, flagging none, share the light."""
    if not item.frames:
        return []
    query = (
        select(ItemRow)
        .where(*ItemFilter(camera=item.camera).conditions(), ItemRow.reason_bits == item.reason_bits)
        .where(ItemRow.id != item.id)
        .options(selectinload(ItemRow.frames).load_only(FrameRow.regions, FrameRow.light, FrameRow.view_id))
        .order_by(*(column.desc() for column in _ORDER))
        .limit(_SIMILAR_AMONG)
    )
    return [other for other in session.scalars(query) if other.frames and _alike(item.frames[0], other.frames[0])]


def _alike(first: FrameRow, second: FrameRow) -> bool:
    if first.view_id != second.view_id:
        return False
    if not first.regions and not second.regions:
        return first.light == second.light
    overlaps = iou([region["xyxy"] for region in first.regions], [region["xyxy"] for region in second.regions])
    # Each of the other's regions needs a match, or a bulk verdict would also cover something new.
    return bool(overlaps.size and overlaps.max(axis=0).min() >= _SAME_PLACE_IOU)
