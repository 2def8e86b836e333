"""What a runner writes to the store, as records that can wait in its journal. Applying one twice does no harm."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.config import CameraSettings
from edgewatch.core.pictures import encode_jpeg
from edgewatch.core.types import Frame
from edgewatch.core.wall_clock import utc_now
from edgewatch.review.ledger import Entry
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.distances import log_distances
from edgewatch.storage.database.health import apply_outage, apply_view
from edgewatch.storage.database.review import is_held
from edgewatch.storage.database.tables.review import LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import REASON_BITS, CommandRow, FrameRow, ItemRow, ItemState, RuleRow
from edgewatch.storage.journal.journal import DISTANCES, FILE, Record
from edgewatch.storage.media.files import Files, frame_key

LoggedDistance = tuple[datetime, float, float, str | None]
"""Time, distance, threshold and model."""


def configured(camera: CameraSettings) -> dict[str, Any]:
    return camera.model_dump(mode="json", exclude={"source"})


def camera_record(camera: str, settings: CameraSettings, runner_id: str) -> Record:
    return Record("camera", {"camera": camera, "configured": configured(settings), "runner_id": runner_id})


def distances_record(camera: str, distances: list[LoggedDistance]) -> Record:
    return Record(DISTANCES, {"camera": camera, "rows": distances})


def result_record(command_id: int, result: dict[str, Any]) -> Record:
    return Record("result", {"id": command_id, "result": result})


def detections_record(frame: Frame) -> Record:
    return Record("detections", {"id": frame.id, "columns": _detection_columns(frame)})


def item_records(camera: str, entry: Entry, new_frames: list[Frame]) -> list[Record]:
    """The pictures come first, so that no row names a file that is not there."""
    files = []
    for frame in new_frames:
        files.append(Record(FILE, {"key": frame_key(frame.id)}, encode_jpeg(frame.sample.picture.bgr())))
        if frame.ordinary_jpeg:
            files.append(Record(FILE, {"key": frame_key(frame.id, "-ordinary")}, frame.ordinary_jpeg))
    body = {
        "id": entry.id,
        "camera": camera,
        "time": entry.time,
        "last_seen": entry.last_seen,
        "day": entry.day,
        "reason_bits": sum(REASON_BITS[reason] for reason in entry.findings),
        "novelty": float(entry.novelty),
        "ongoing": bool(entry.ongoing),
        "alerted": bool(entry.alerted),
        "displaced": entry.displaced,
        "details": entry.details,
        "frame_ids": entry.frame_ids,
        "frames": [_frame_columns(frame) for frame in new_frames],
    }
    return [*files, Record("item", body)]


def _frame_columns(frame: Frame) -> dict[str, Any]:
    (width, height), score = frame.sample.picture.size_wh, frame.score
    return _detection_columns(frame) | {
        "id": frame.id,
        "time": frame.sample.time,
        "light": frame.light,
        "width": width,
        "height": height,
        "image": frame_key(frame.id),
        "ordinary_image": frame_key(frame.id, "-ordinary") if frame.ordinary_jpeg else None,
        "ordinary_time": frame.ordinary_time,
        "novelty": score and float(score.novelty),
        "heat": score and {"area": score.area, "cells": np.round(score.heat.astype(float), 2).tolist()},
        "regions": [{"xyxy": list(map(float, r.xyxy)), "novelty": float(r.novelty)} for r in frame.regions],
    }


def _detection_columns(frame: Frame) -> dict[str, Any]:
    if frame.detections is None:
        return {}
    classes = list(frame.detections.classes)
    return {"detections": frame.detections.to_rows(), "classes": classes, "model": frame.model, "cut": frame.cut}


def put_files(files: Files, records: list[Record]) -> None:
    for record in records:
        if record.kind == FILE and record.data is not None:
            files.put(record.body["key"], record.data)


def apply(session: Session, record: Record) -> list[str]:
    """Returns the keys of the files to delete once the transaction has been committed."""
    return _APPLIERS[record.kind](session, dict(record.body)) or []


def _apply_camera(session: Session, body: dict[str, Any]) -> None:
    camera = ensure_camera(session, body["camera"])
    camera.configured, camera.runner_id = body["configured"], body["runner_id"]


def _apply_distances(session: Session, body: dict[str, Any]) -> None:
    rows = [
        {"camera": body["camera"], "time": datetime.fromisoformat(time), "distance": d, "threshold": t, "model": model}
        for time, d, t, model in body["rows"]
    ]
    log_distances(session, rows)


def _apply_result(session: Session, body: dict[str, Any]) -> None:
    if command := session.get(CommandRow, body["id"]):
        command.done_at, command.result = utc_now(), body["result"]


def _apply_detections(session: Session, body: dict[str, Any]) -> None:
    frame = session.get(FrameRow, body["id"])
    if frame is None or frame.detections is not None:
        return
    # A verdict is about what the person saw.
    if session.get_one(ItemRow, frame.item_id, with_for_update=True).state != ItemState.REVIEWED:
        for column, value in body["columns"].items():
            setattr(frame, column, value)


def _apply_item(session: Session, body: dict[str, Any]) -> list[str]:
    frame_ids, new_frames, displaced = body.pop("frame_ids"), body.pop("frames"), body.pop("displaced")
    body |= {name: datetime.fromisoformat(body[name]) for name in ("time", "last_seen")}
    body["day"] = date.fromisoformat(body["day"])
    view_id = ensure_camera(session, body["camera"]).view_id
    item = session.get(ItemRow, body["id"], with_for_update=True) or ItemRow()
    for column, value in body.items():
        setattr(item, column, value)
    session.add(item)
    frames = {frame.id: frame for frame in session.scalars(select(FrameRow).where(FrameRow.item_id == item.id))}
    added = [columns for columns in new_frames if columns["id"] not in frames]
    if item.state == ItemState.REVIEWED:
        return [key for columns in added for key in (columns["image"], columns["ordinary_image"]) if key]

    item.state = ItemState.DISPLACED if displaced else ItemState.OPEN
    for columns in added:
        times = {name: datetime.fromisoformat(columns[name]) for name in ("time", "ordinary_time") if columns.get(name)}
        columns = columns | times
        frames[columns["id"]] = FrameRow(camera=item.camera, item_id=item.id, view_id=view_id, **columns)
    unused: list[str] = []
    for frame in frames.values():
        if frame.id in frame_ids or _is_referred_to(session, frame) or is_held(session, frame):
            frame.rank = frame_ids.index(frame.id) if frame.id in frame_ids else len(frame_ids)
            session.add(frame)
        else:
            unused += filter(None, (frame.image, frame.ordinary_image))
            session.delete(frame)
    return unused


def _is_referred_to(session: Session, frame: FrameRow) -> bool:
    """An undone verdict still names its frame."""
    columns = (VerdictRow.frame_id, LabelRow.frame_id, RuleRow.frame_id)
    return any(session.scalar(select(column).where(column == frame.id).limit(1)) for column in columns)


_APPLIERS: dict[str, Callable[[Session, dict[str, Any]], list[str] | None]] = {
    FILE: lambda session, body: None,
    "camera": _apply_camera,
    DISTANCES: _apply_distances,
    "result": _apply_result,
    "detections": _apply_detections,
    "item": _apply_item,
    "outage": apply_outage,
    "view": apply_view,
}
