"""What a runner writes to the store, as records that can wait in its journal. Applying one twice does no harm."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.config import CameraSettings
from edgewatch.core.pictures import encode_jpeg
from edgewatch.core.types import Frame, Sample, new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database import records
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.deleting import delete_frames, delete_media
from edgewatch.storage.database.distances import log_distances
from edgewatch.storage.database.health import apply_move, apply_outage, apply_view
from edgewatch.storage.database.history import apply_period
from edgewatch.storage.database.records import LoggedDistance as LoggedDistance
from edgewatch.storage.database.records import StoredFrame, StoredItem, StoredMedia
from edgewatch.storage.database.review import is_held
from edgewatch.storage.database.tables.media import MediaKind, MediaRow
from edgewatch.storage.database.tables.review import LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import (
    REASON_BITS,
    CameraRow,
    CommandRow,
    FrameRow,
    ItemRow,
    ItemState,
    RuleRow,
)
from edgewatch.storage.formats import FORMATS
from edgewatch.storage.journal.journal import FILE, Record
from edgewatch.storage.media.files import Files, frame_key

_ITEM_COLUMNS = ("time", "last_seen", "day", "novelty", "priority", "title", "change", "ongoing", "alerted", "details")


def configured(camera: CameraSettings) -> dict[str, Any]:
    return camera.model_dump(mode="json", exclude={"source"})


def camera_record(camera: str, settings: CameraSettings, runner_id: str) -> Record:
    return Record.of(records.CAMERA, records.StoredCamera(camera, configured(settings), runner_id))


def distances_record(camera: str, distances: list[LoggedDistance]) -> Record:
    return Record.of(records.DISTANCES, records.StoredDistances(camera, distances))


def result_record(command_id: int, result: dict[str, Any]) -> Record:
    return Record.of(records.RESULT, records.StoredResult(command_id, result))


def detections_record(frame: Frame) -> Record:
    return Record.of(records.DETECTIONS, records.StoredDetections(frame.id, _detection_columns(frame)))


def item_writes(
    item: StoredItem, new_frames: Sequence[Frame] = (), before: Sample | None = None, after: Sample | None = None
) -> list[Record]:
    """The records that store an item. Give `before` and `after` only when they are new: each replaces the last."""
    files = [file for frame in new_frames for file in _files_of(frame)]
    either_side = [
        media_record(item.camera, item.id, kind, encode_jpeg(sample.picture.bgr()), sample.time)
        for kind, sample in ((MediaKind.BEFORE, before), (MediaKind.AFTER, after))
        if sample
    ]
    # The frames' files come first, so that no row names a file that is not there.
    return [*files, Record.of(records.ITEM, replace(item, frames=list(map(_stored_frame, new_frames)))), *either_side]


def media_record(
    camera: str,
    item_id: str,
    kind: MediaKind,
    data: bytes,
    time: datetime,
    until: datetime | None = None,
    **details: Any,
) -> Record:
    """An item's before or after as JPEG, or its clip as MP4. It must follow the item's own record."""
    key = frame_key(new_id(), f"-{kind}", ".mp4" if kind == MediaKind.CLIP else ".jpg")
    return Record.of(records.MEDIA, StoredMedia(camera, key, kind, time, until or time, item_id, details), data)


def frame_row(files: Files, camera: CameraRow, frame: Frame) -> FrameRow:
    """Store a frame's pictures at once, and return the row that names them."""
    put_files(files, _files_of(frame))
    return FrameRow(camera=camera.name, view_id=camera.view_id, **vars(_stored_frame(frame)))


def _files_of(frame: Frame) -> list[Record]:
    pictures = {"": encode_jpeg(frame.sample.picture.bgr()), "-ordinary": frame.ordinary_jpeg}
    return [Record(FILE, {"key": frame_key(frame.id, suffix)}, jpeg) for suffix, jpeg in pictures.items() if jpeg]


def _stored_frame(frame: Frame) -> StoredFrame:
    (width, height), score = frame.sample.picture.size_wh, frame.score
    return StoredFrame(
        id=frame.id,
        time=frame.sample.time,
        light=frame.light,
        width=width,
        height=height,
        image=frame_key(frame.id),
        ordinary_image=frame_key(frame.id, "-ordinary") if frame.ordinary_jpeg else None,
        ordinary_time=frame.ordinary_time,
        novelty=float(score.novelty) if score else None,
        heat={"area": score.area, "cells": np.round(score.heat.astype(float), 2).tolist()} if score else None,
        regions=[{"xyxy": list(map(float, r.xyxy)), "novelty": float(r.novelty)} for r in frame.regions],
        **_detection_columns(frame),
    )


def _detection_columns(frame: Frame) -> dict[str, Any]:
    if frame.detections is None:
        return {}
    classes = list(frame.detections.classes)
    return {
        "detections": frame.detections.to_rows(),
        "classes": classes,
        "model": frame.model,
        "cut": frame.confidence_threshold,
    }


def put_files(files: Files, waiting: list[Record]) -> None:
    for record in waiting:
        if record.data is not None:
            files.put(record.body["key"], record.data)


def apply(session: Session, record: Record) -> list[str]:
    """Applies a record. Returns the keys of the files to delete once the transaction has been committed."""
    if record.kind == FILE:
        return []
    return _APPLIERS[record.kind](session, FORMATS[record.kind].load(record.body)) or []


def _apply_camera(session: Session, stored: records.StoredCamera) -> None:
    camera = ensure_camera(session, stored.camera)
    camera.configured, camera.runner_id = stored.configured, stored.runner_id


def _apply_distances(session: Session, stored: records.StoredDistances) -> None:
    names = ("camera", "time", "distance", "threshold", "model")
    log_distances(session, [dict(zip(names, (stored.camera, *row), strict=True)) for row in stored.rows])


def _apply_result(session: Session, stored: records.StoredResult) -> None:
    if command := session.get(CommandRow, stored.id):
        command.done_at, command.result = utc_now(), stored.result


def _apply_detections(session: Session, stored: records.StoredDetections) -> None:
    frame = session.get(FrameRow, stored.id)
    if frame is None or frame.detections is not None:
        return
    # A verdict is about what the person saw.
    if session.get_one(ItemRow, frame.item_id, with_for_update=True).state != ItemState.REVIEWED:
        for column, value in stored.columns.items():
            setattr(frame, column, value)


def _apply_item(session: Session, stored: StoredItem) -> list[str]:
    view_id = ensure_camera(session, stored.camera).view_id
    item = session.get(ItemRow, stored.id, with_for_update=True) or ItemRow(id=stored.id, camera=stored.camera)
    for column in _ITEM_COLUMNS:
        setattr(item, column, getattr(stored, column))
    item.reason_bits = sum(REASON_BITS[reason] for reason in set(stored.reasons))
    session.add(item)
    frames = {frame.id: frame for frame in session.scalars(select(FrameRow).where(FrameRow.item_id == item.id))}
    added = [frame for frame in stored.frames if frame.id not in frames]
    if item.state == ItemState.REVIEWED:
        return [key for frame in added for key in (frame.image, frame.ordinary_image) if key]

    item.state, ranks, dropped = stored.state, {name: rank for rank, name in enumerate(stored.frame_ids)}, []
    frames |= {new.id: FrameRow(camera=item.camera, item_id=item.id, view_id=view_id, **vars(new)) for new in added}
    session.add_all(frames.values())
    for frame in frames.values():
        if frame.id in ranks or _is_referred_to(session, frame) or is_held(session, frame):
            frame.rank = ranks.get(frame.id, len(ranks))
        else:
            dropped.append(frame.id)
    return delete_frames(session, dropped)


def _apply_media(session: Session, stored: StoredMedia) -> list[str]:
    if stored.item_id and session.get(ItemRow, stored.item_id) is None:
        return [stored.key]
    same = MediaRow.item_id == stored.item_id if stored.item_id else MediaRow.time == stored.time
    earlier = select(MediaRow.key).where(same, MediaRow.camera == stored.camera, MediaRow.kind == stored.kind)
    replaced = delete_media(session, session.scalars(earlier.where(MediaRow.key != stored.key)))
    session.merge(MediaRow(view_id=ensure_camera(session, stored.camera).view_id, **vars(stored)))
    return replaced


def _is_referred_to(session: Session, frame: FrameRow) -> bool:
    """An undone verdict still names its frame."""
    columns = (VerdictRow.frame_id, LabelRow.frame_id, RuleRow.frame_id)
    return any(session.scalar(select(column).where(column == frame.id).limit(1)) for column in columns)


_APPLIERS: dict[str, Callable[[Session, Any], list[str] | None]] = {
    records.CAMERA.name: _apply_camera,
    records.DISTANCES.name: _apply_distances,
    records.RESULT.name: _apply_result,
    records.DETECTIONS.name: _apply_detections,
    records.ITEM.name: _apply_item,
    records.MEDIA.name: _apply_media,
    records.PERIOD.name: apply_period,
    records.OUTAGE.name: apply_outage,
    records.MOVE.name: apply_move,
    records.VIEW.name: apply_view,
}
