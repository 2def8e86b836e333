"""Deleting old pictures and clips that nothing needs, by age and by the room that they take."""

import shutil
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, and_, delete, exists, or_, select, true

from edgewatch.config.retention import RetentionSettings
from edgewatch.core.types import Reason
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.deleting import delete_frames, delete_items, delete_media
from edgewatch.storage.database.history import IS_HISTORY, pictures_to_thin
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import PeriodRow
from edgewatch.storage.database.tables.learning import TrainingRow, VersionRow, VersionState
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.review import HoldRow, LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import (
    REASON_BITS,
    CameraRow,
    CommandRow,
    FrameRow,
    ItemRow,
    ItemState,
    RuleRow,
)

_GRACE = timedelta(days=1)
"""However full the disk, there is this long to follow an alert's link or to undo a verdict."""

_UNLISTED = ItemRow.state.in_([ItemState.DISPLACED, ItemState.WEATHER])
_REVIEWED = ItemRow.state == ItemState.REVIEWED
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
    _thin_history(store, sizes, now)
    if limits.max_age is not None:
        cutoff = now - timedelta(seconds=limits.max_age)
        _drop(store, sizes, (true() if limits.include_open else _UNLISTED | _REVIEWED) & _unneeded(cutoff), now)
        _drop_history(store, sizes, cutoff)
        _drop_refused_versions(store, sizes, cutoff)
        with store.writing() as session:
            seconds = cutoff.timestamp()
            session.execute(delete(PeriodRow).where(PeriodRow.end < seconds, PeriodRow.stored_at < seconds))
    if limits.max_disk is not None:
        _drop_history(store, sizes, now - _GRACE, sum(sizes.values()) - limits.max_disk)
        # The cap also holds on a box where nobody reviews, whose disk is the recorder's too.
        for kind in (_UNLISTED, _REVIEWED, _RULE_ALERT, true()):
            if (excess := sum(sizes.values()) - limits.max_disk) > 0:
                _drop(store, sizes, kind & _unneeded(now - _GRACE), now, excess)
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


def _unneeded(cutoff: datetime) -> Condition:
    """Of an item. Age also counts from storing, or a replay of old footage would be gone at once."""
    not_yet_followed = select(CommandRow.payload["verdict_id"].as_string()).where(
        CommandRow.done_at.is_(None), CommandRow.kind == Command.VERDICT
    )
    is_fresh = or_(VerdictRow.time >= cutoff, VerdictRow.undone_at >= cutoff, VerdictRow.id.in_(not_yet_followed))
    is_old = and_(ItemRow.stored_at < cutoff, ItemRow.last_seen < cutoff)
    return is_old & ~exists().where(VerdictRow.item_id == ItemRow.id, is_fresh)


def _spare_frames(items: Condition, now: datetime) -> Select[str, datetime, str, str | None, str]:
    """The frames of those items that no label, rule or open editor needs."""
    columns = ItemRow.id, ItemRow.last_seen, FrameRow.image, FrameRow.ordinary_image, FrameRow.id
    return (
        select(*columns)
        .join_from(FrameRow, ItemRow)
        .where(items, ~exists().where(LabelRow.frame_id == FrameRow.id))
        .where(~exists().where(RuleRow.frame_id == FrameRow.id))
        .where(~exists().where(HoldRow.frame_id == FrameRow.id, HoldRow.until > now))
    )


def _other_media(items: Condition) -> Select[str, datetime, str]:
    """The befores, afters and clips of those items."""
    return select(ItemRow.id, ItemRow.last_seen, MediaRow.key).join_from(MediaRow, ItemRow).where(items)


def _drop(store: Store, sizes: dict[str, int], items: Condition, now: datetime, enough: float = float("inf")) -> None:
    """Deletes the spare media of those items, the oldest first, until `enough` bytes are free."""
    by_item: Counter[tuple[datetime, str]] = Counter()
    with store.reading() as session:
        for query in (_spare_frames(items, now), _other_media(items)):
            for item_id, last_seen, *keys in session.execute(query):
                by_item[last_seen, item_id] += sum(sizes.get(key, 0) for key in keys)
    chosen = []
    for (_, item_id), size in sorted(by_item.items()):
        if enough > 0:
            chosen.append(item_id)
        enough -= size
    for item_ids in batches(chosen):
        these = ItemRow.id.in_(item_ids)
        with store.writing() as session:
            # A verdict takes the same lock, so none can come between the second look and the deleting.
            session.execute(select(ItemRow.id).where(these).order_by(ItemRow.id).with_for_update())
            keys = delete_frames(session, [row[-1] for row in session.execute(_spare_frames(items & these, now))])
            keys += delete_media(session, [row[-1] for row in session.execute(_other_media(items & these))])
            # A reviewed item stays as a record. Its runner may still know it, and would otherwise queue it again.
            delete_items(session, session.scalars(select(ItemRow.id).where(these, ~_REVIEWED, ~ItemRow.frames.any())))
        _delete_files(store, sizes, keys)


def _thin_history(store: Store, sizes: dict[str, int], now: datetime) -> None:
    with store.reading() as session:
        cameras = session.scalars(select(CameraRow.name)).all()
        spare = [key for camera in cameras for key in pictures_to_thin(session, camera, now)]
    _drop_media(store, sizes, spare)


def _drop_history(store: Store, sizes: dict[str, int], cutoff: datetime, enough: float = float("inf")) -> None:
    """The pictures that were stored first, until `enough` bytes are free."""
    old = select(MediaRow.key).where(IS_HISTORY, MediaRow.time < cutoff, MediaRow.stored_at < cutoff)
    chosen = []
    with store.reading() as session:
        for key in session.scalars(old.order_by(MediaRow.stored_at)).all() if enough > 0 else ():
            if enough > 0:
                chosen.append(key)
            enough -= sizes.get(key, 0)
    _drop_media(store, sizes, chosen)


def _drop_media(store: Store, sizes: dict[str, int], keys: list[str]) -> None:
    for some in batches(keys):
        with store.writing() as session:
            unused = delete_media(session, some)
        _delete_files(store, sizes, unused)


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
