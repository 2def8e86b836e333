"""Erasing an item or a time range from the store. The camera's runner does the rest on its own disk."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel
from sqlalchemy import delete, func, or_, select, update
from sqlalchemy.orm import Session

from edgewatch.core.types import Span, new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.storage.corpus_files import forget_corpus_files
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.commands import Command, send
from edgewatch.storage.database.deleting import delete_frames, delete_items, delete_media
from edgewatch.storage.database.history import IS_HISTORY, periods_between
from edgewatch.storage.database.registry import former_names, rename_camera
from edgewatch.storage.database.review import get_item
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import PeriodRow, RegionRow
from edgewatch.storage.database.tables.learning import ModelEventRow, TrainingRow, VersionRow
from edgewatch.storage.database.tables.media import MediaKind, MediaRow
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import (
    CameraRow,
    CommandRow,
    DistanceRow,
    FrameRow,
    ItemRow,
    OutageRow,
    RuleRow,
)
from edgewatch.storage.formats import Format
from edgewatch.storage.vectors.blocks import blocks_of, delete_blocks

_MARGIN = timedelta(minutes=1)
"""A thing is in view a little before it is noticed, and its `last_seen` is written only now and then."""
_YEARS = range(1900, 3000)
_ALL_TIME = datetime(_YEARS.start, 1, 1, tzinfo=UTC), datetime(_YEARS.stop, 1, 1, tzinfo=UTC)


class Erasure(BaseModel):
    """What is to go. As a command's payload it grows by what has gone, so that an interrupted erasure can finish."""

    camera: str
    """In a stored command this may be a former name. The command's own `camera` is the present one."""
    spans: list[Span]
    """From these times only the frames of other items stay: no sample of the reference, clip or other picture."""
    is_range: bool = False
    """The frames from `spans` go too."""
    is_whole_camera: bool = False
    """Its rules, model versions and settings go too."""
    item_ids: set[str] = set()
    frame_ids: set[str] = set()
    undeleted_files: set[str] = set()
    index_blocks: set[int] = set()
    """The search index's files that hold traces of what has gone. Each machine has its own."""
    user: str | None = None


ERASURE = Format("erasure", Erasure, [lambda old: old | {"is_whole_camera": False}])


@dataclass(frozen=True)
class Extent:
    items: int
    frames: int
    labels: int
    history_pictures: int
    rules: list[str]
    """Those that match by appearance, and cannot work without their frame."""

    def __str__(self) -> str:
        counts = {"item": self.items, "frame": self.frames, "label": self.labels}
        counts |= {"history picture": self.history_pictures} if self.history_pictures else {}
        parts = [f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items()]
        parts += [f"the rule {name!r}" for name in self.rules]
        return f"{', '.join(parts[:-1])} and {parts[-1]}"


def of_item(store: Store, item_id: str) -> Erasure:
    """The erasure of an item, and of the copies of its frames that other items hold."""
    with store.reading() as session:
        item = get_item(session, item_id)
        times = {frame.time for frame in item.frames}
        alike = session.scalars(select(FrameRow).where(FrameRow.camera == item.camera, FrameRow.time.in_(times))).all()
    own = {_content(store, frame) for frame in item.frames}
    return Erasure(
        camera=item.camera,
        spans=[(item.time - _MARGIN, item.last_seen + _MARGIN), *((time, time) for time in times)],
        item_ids={item.id},
        frame_ids={frame.id for frame in alike if _content(store, frame) in own},
    )


def of_range(store: Store, camera: str, since: datetime, until: datetime, timezone: ZoneInfo) -> Erasure:
    """The erasure of a time range.

    Times without an offset are in `timezone`. An hour that the clocks repeat counts both times.
    """
    if since.year not in _YEARS or until.year not in _YEARS:
        raise EdgewatchError(f"Times must be from the years {_YEARS[0]} to {_YEARS[-1]}.")
    since = since.replace(tzinfo=since.tzinfo or timezone).astimezone(UTC)
    until = until.replace(tzinfo=until.tzinfo or timezone, fold=1).astimezone(UTC)
    if until < since:
        raise EdgewatchError("The time range ends before it begins.")
    with store.reading() as session:
        get_camera(session, camera)
    return Erasure(camera=camera, spans=[(since, until)], is_range=True)


def extent_of(store: Store, erasure: Erasure) -> Extent:
    """What erasing would take. It changes nothing."""
    labels, rules = 0, list[dict[str, Any]]()
    with store.reading() as session:
        item_ids, frame_ids = _doomed(session, erasure)
        for ids in batches(frame_ids):
            standing = LabelRow.frame_id.in_(ids), LabelRow.withdrawn_at.is_(None)
            labels += session.scalar(select(func.count()).where(*standing)) or 0
            rules += session.scalars(select(RuleRow.settings).where(RuleRow.frame_id.in_(ids))).all()
        items = sum(session.scalar(select(func.count()).where(ItemRow.id.in_(ids))) or 0 for ids in batches(item_ids))
        from_then = or_(*(MediaRow.time.between(*span) for span in erasure.spans))
        history = session.scalar(select(func.count()).where(MediaRow.camera == erasure.camera, IS_HISTORY, from_then))
    return Extent(
        items,
        len(frame_ids),
        labels,
        history or 0,
        [rule["name"] for rule in rules if not (rule.get("label") or rule.get("when"))],
    )


def begin(store: Store, erasure: Erasure, user: str | None) -> int:
    """Erases what the store holds. Returns the id of the command that is done once the runner has followed."""
    with store.writing() as session:
        command_id = _send(session, erasure, user)
    return _carry_out(store, command_id)


def delete_camera(store: Store, name: str, user: str | None = None) -> int:
    """Erases a camera with all of its data, and frees its name. Returns the id of the erasure's command.

    Its row stays, removed and under a name of no meaning, so that its runner and a later restore can follow.
    """
    with store.writing() as session:
        rename_camera(session, name, hidden := f"deleted {new_id()}")
        camera = get_camera(session, hidden)
        camera.removed, camera.sealed_source, camera.shown_source, camera.source_hash = True, None, None, None
        command_id = _send(
            session, Erasure(camera=hidden, spans=[_ALL_TIME], is_range=True, is_whole_camera=True), user
        )
    return _carry_out(store, command_id)


def unfinished(store: Store, runner_id: str) -> list[CommandRow]:
    """The erasures that a runner has yet to follow, also for cameras that it no longer watches."""
    waiting = CommandRow.done_at.is_(None), CommandRow.kind == Command.ERASE, CameraRow.runner_id == runner_id
    with store.reading() as session:
        return list(session.scalars(select(CommandRow).join(CameraRow).where(*waiting).order_by(CommandRow.id)))


def sweep(store: Store, command_id: int) -> Erasure:
    """Deletes an erasure's rows and files. Doing it again takes what a runner has delivered since."""
    with store.writing() as session:
        command = session.get_one(CommandRow, command_id, with_for_update=True)
        erasure = ERASURE.load(command.payload | {"camera": command.camera})
        names = [erasure.camera, *former_names(session, get_camera(session, erasure.camera))]
        _delete_rows(session, erasure)
        command.payload = ERASURE.dump(erasure)
    for key in erasure.undeleted_files:
        store.files.delete(key)
    with store.writing() as session:
        command = session.get_one(CommandRow, command_id, with_for_update=True)
        left = set(command.payload["undeleted_files"]) - erasure.undeleted_files
        command.payload = command.payload | {"undeleted_files": sorted(left)}
    delete_blocks(store.data_dir, erasure.index_blocks)
    forget_corpus_files(store.data_dir, names, with_decisions=erasure.is_whole_camera)
    return erasure


def finish(store: Store, command_id: int) -> None:
    with store.writing() as session:
        session.execute(update(CommandRow).where(CommandRow.id == command_id).values(done_at=utc_now(), result={}))


def _send(session: Session, erasure: Erasure, user: str | None) -> int:
    return send(session, erasure.camera, Command.ERASE, **ERASURE.dump(erasure.model_copy(update={"user": user})))


def _carry_out(store: Store, command_id: int) -> int:
    camera = sweep(store, command_id).camera
    with store.reading() as session:
        has_runner = get_camera(session, camera).runner_id is not None
    if not has_runner:
        finish(store, command_id)
    return command_id


def _content(store: Store, frame: FrameRow) -> bytes | str:
    try:
        return store.files.get(frame.image)
    except FileNotFoundError:
        return frame.image


def _doomed(session: Session, erasure: Erasure) -> tuple[set[str], set[str]]:
    """Ids of items and of frames. An item goes with the last of its frames."""
    query = select(FrameRow.id, FrameRow.item_id, FrameRow.time).where(FrameRow.camera == erasure.camera)
    frames, ranges = session.execute(query).all(), erasure.spans if erasure.is_range else []
    frame_ids = {
        frame_id
        for frame_id, item_id, time in frames
        if frame_id in erasure.frame_ids or item_id in erasure.item_ids or any(a <= time <= b for a, b in ranges)
    }
    touched = {item_id for frame_id, item_id, _ in frames if item_id and frame_id in frame_ids}
    item_ids = erasure.item_ids | (touched - {item_id for frame_id, item_id, _ in frames if frame_id not in frame_ids})
    for since, until in ranges:
        within = ItemRow.camera == erasure.camera, ItemRow.time >= since, ItemRow.last_seen <= until
        item_ids |= set(session.scalars(select(ItemRow.id).where(*within, ~ItemRow.frames.any())))
    return item_ids, frame_ids


def _delete_rows(session: Session, erasure: Erasure) -> None:
    camera = erasure.camera
    erasure.item_ids, frame_ids = _doomed(session, erasure)
    for ids in batches(erasure.item_ids):
        # Novelty knows an item that began as a doubt or a rule's alert by another id.
        far_ids = select(ItemRow.details["far_id"].as_string()).where(ItemRow.id.in_(ids))
        erasure.item_ids.update(filter(None, session.scalars(far_ids)))
    if any(session.scalar(select(LabelRow.id).where(LabelRow.frame_id.in_(ids))) for ids in batches(frame_ids)):
        # It has read those labels, and may have copied their pictures.
        unfinished = update(TrainingRow).where(TrainingRow.camera == camera, TrainingRow.ended_at.is_(None))
        session.execute(unfinished.values(ended_at=utc_now(), error="Training was stopped."))
    erasure.undeleted_files |= {*delete_frames(session, frame_ids), *delete_items(session, erasure.item_ids)}

    # An ordinary frame with no time may be from then.
    undated = select(FrameRow.ordinary_image).where(FrameRow.camera == camera, FrameRow.ordinary_time.is_(None))
    keys = set(filter(None, session.scalars(undated)))
    for since, until in erasure.spans:
        from_then = MediaRow.camera == camera, MediaRow.time <= until, MediaRow.until >= since
        keys.update(session.scalars(select(MediaRow.key).where(*from_then, MediaRow.kind != MediaKind.FRAME)))
        if erasure.is_range:
            session.execute(delete(PeriodRow).where(*periods_between(camera, since, until)))
            session.execute(
                delete(DistanceRow).where(DistanceRow.camera == camera, DistanceRow.time.between(since, until))
            )
    for some in batches(keys):
        erasure.index_blocks |= blocks_of(session.scalars(select(RegionRow.id).where(RegionRow.key.in_(some))))
    erasure.undeleted_files.update(delete_media(session, keys))
    if erasure.is_whole_camera:
        models = select(VersionRow.model).where(VersionRow.camera == camera)
        erasure.undeleted_files.update(filter(None, session.scalars(models)))
        for table in (RuleRow, ModelEventRow, TrainingRow, VersionRow, OutageRow):
            session.execute(delete(table).where(table.camera == camera))
        row = get_camera(session, camera)
        row.configured, row.edited, row.chosen, row.status, row.live_version = {}, {}, {}, {}, None
