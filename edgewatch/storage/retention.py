"""Deleting old frames that nothing needs, by age and by the room that they take."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, and_, exists, or_, select, true
from sqlalchemy.orm import Session

from edgewatch.config.retention import RetentionSettings
from edgewatch.core.types import Reason
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.deleting import delete_frames, delete_items
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import TrainingRow, VersionRow, VersionState
from edgewatch.storage.database.tables.review import HoldRow, LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import REASON_BITS, CommandRow, FrameRow, ItemRow, ItemState, RuleRow

_GRACE = timedelta(days=1)
"""However full the disk, there is this long to follow an alert's link or to undo a verdict."""

_DISPLACED, _REVIEWED = ItemRow.state == ItemState.DISPLACED, ItemRow.state == ItemState.REVIEWED
_RULE_ALERT = ItemRow.reason_bits.bitwise_and(REASON_BITS[Reason.RULE]) != 0

Condition = ColumnElement[bool]


@dataclass(frozen=True)
class Retained:
    deleted_files: int
    stored_bytes: int
    is_over_cap: bool
    """What is left is all needed."""


def apply_retention(store: Store, limits: RetentionSettings, now: datetime) -> Retained:
    _delete_leftovers(store)
    sizes = store.files.sizes()
    files_before = len(sizes)
    if limits.max_age is not None:
        cutoff = now - timedelta(seconds=limits.max_age)
        _drop(store, sizes, (true() if limits.include_open else _DISPLACED | _REVIEWED) & _unneeded(cutoff, now))
        _drop_refused_versions(store, sizes, cutoff)
    if limits.max_disk is not None:
        # The cap also holds on a box where nobody reviews, whose disk is the recorder's too.
        for kind in (_DISPLACED, _REVIEWED, _RULE_ALERT, true()):
            if (excess := sum(sizes.values()) - limits.max_disk) > 0:
                _drop(store, sizes, kind & _unneeded(now - _GRACE, now), excess)
    total = sum(sizes.values())
    return Retained(files_before - len(sizes), total, limits.max_disk is not None and total > limits.max_disk)


def _delete_leftovers(store: Store) -> None:
    """The half-written files and scratch folders of killed processes. Files are dated by the machine's own clock."""
    with store.reading() as session:
        under_way = set(session.scalars(select(TrainingRow.id).where(TrainingRow.ended_at.is_(None))))
    for path in [*store.data_dir.rglob(".*.partial"), *store.data_dir.glob("scratch/*")]:
        with suppress(FileNotFoundError):
            if path.name not in under_way and time.time() - path.stat().st_mtime > _GRACE.total_seconds():
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _unneeded(cutoff: datetime, now: datetime) -> Condition:
    """Of a frame and its item. Age also counts from storing, or a replay of old footage would be gone at once."""
    not_yet_followed = select(CommandRow.payload["verdict_id"].as_string()).where(
        CommandRow.done_at.is_(None), CommandRow.kind == Command.VERDICT
    )
    is_fresh = or_(VerdictRow.time >= cutoff, VerdictRow.undone_at >= cutoff, VerdictRow.id.in_(not_yet_followed))
    return and_(
        ItemRow.stored_at < cutoff,
        ItemRow.last_seen < cutoff,
        ~exists().where(VerdictRow.item_id == ItemRow.id, is_fresh),
        ~exists().where(LabelRow.frame_id == FrameRow.id),
        ~exists().where(RuleRow.frame_id == FrameRow.id),
        ~exists().where(HoldRow.frame_id == FrameRow.id, HoldRow.until > now),
    )


def _frames(condition: Condition) -> Select[str, str, str, str | None]:
    columns = FrameRow.id, ItemRow.id, FrameRow.image, FrameRow.ordinary_image
    return select(*columns).join(ItemRow, FrameRow.item_id == ItemRow.id).where(condition)


def _drop(store: Store, sizes: dict[str, int], condition: Condition, enough: float = float("inf")) -> None:
    """The oldest first, until `enough` bytes are free."""
    with store.reading() as session:
        chosen = _oldest(session, sizes, condition, enough)
    for batch in batches(chosen):
        frame_ids, item_ids = zip(*batch, strict=True)
        with store.writing() as session:
            # A verdict takes the same lock, so none can come between the second look and the deleting.
            session.execute(select(ItemRow.id).where(ItemRow.id.in_(item_ids)).order_by(ItemRow.id).with_for_update())
            keys = delete_frames(session, session.scalars(_frames(condition & FrameRow.id.in_(frame_ids))))
            # A reviewed item stays as a record. Its runner may still know it, and would otherwise queue it again.
            emptied = select(ItemRow.id).where(ItemRow.id.in_(item_ids), ~_REVIEWED, ~ItemRow.frames.any())
            delete_items(session, session.scalars(emptied))
        _delete_files(store, sizes, keys)


def _oldest(session: Session, sizes: Mapping[str, int], condition: Condition, enough: float) -> list[tuple[str, str]]:
    """Ids of frames and of their items. No item is left half deleted."""
    chosen: list[tuple[str, str]] = []
    for frame_id, item_id, *keys in session.execute(_frames(condition).order_by(ItemRow.last_seen, ItemRow.id)).all():
        if enough <= 0 and item_id != chosen[-1][1]:
            break
        chosen.append((frame_id, item_id))
        enough -= sum(sizes.get(key, 0) for key in keys if key)
    return chosen


def _drop_refused_versions(store: Store, sizes: dict[str, int], cutoff: datetime) -> None:
    """No rollback can reach a version that was never live."""
    query = select(VersionRow).where(VersionRow.state == VersionState.REFUSED, VersionRow.created_at < cutoff)
    with store.writing() as session:
        versions = session.scalars(query.where(VersionRow.model.is_not(None)).with_for_update()).all()
        keys = [version.model for version in versions if version.model]
        for version in versions:
            version.model = None
    _delete_files(store, sizes, keys)


def _delete_files(store: Store, sizes: dict[str, int], keys: list[str]) -> None:
    for key in keys:
        store.files.delete(key)
        sizes.pop(key, None)
