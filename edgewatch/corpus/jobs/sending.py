"""Putting samples of a set in a camera's review queue."""

import uuid
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

from sqlalchemy import inspect, select
from sqlalchemy.orm import Session

from edgewatch.config import Settings
from edgewatch.core.pictures import encode_jpeg
from edgewatch.core.types import new_id
from edgewatch.corpus.stored import StoredSet
from edgewatch.corpus.table import Table
from edgewatch.review.queueing import queue_frame
from edgewatch.sources.capture_time import date_file
from edgewatch.sources.images import read_image
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.review import standing_label
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow, ItemState
from edgewatch.storage.media.files import frame_key


def send_to_review(settings: Settings, frames: Table, why: str) -> list[str]:
    """Makes a `teach` item for each row of a camera's table, and gives their ids.

    A frame that is already waiting as one, or has since been deleted, is left out.
    """
    with closing(Store.open(settings, create=False)) as store:
        return send_frames(store, settings, frames["frame"].tolist(), why)


def send_frames(store: Store, settings: Settings, frame_ids: Sequence[str], why: str) -> list[str]:
    """As `send_to_review`, with an open store."""
    items = []
    for frame_id in frame_ids:
        with store.writing() as session:
            if (frame := session.get(FrameRow, frame_id)) and (item := _send_copy(session, settings, frame, why)):
                items.append(item.id)
    return items


def send_files(
    store: Store, settings: Settings, stored: StoredSet, rows: Sequence[int], camera: str, why: str
) -> list[str]:
    """Makes pictures of a folder frames of `camera`, each in a `teach` item. One that was sent before is left out."""
    items = []
    for row in rows:
        frame_id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{camera} {stored.tables['samples']['digest'][row]}"))
        with store.reading() as session:
            view_id = get_camera(session, camera).view_id
            if session.get(FrameRow, frame_id):
                continue
        picture, times = read_image(path := Path(stored.pictures[row])), stored.table.columns.get("time")
        in_video = "seconds" in stored.manifest.key_fields and times is not None and times[row]
        frame = FrameRow(id=frame_id, camera=camera, view_id=view_id)
        frame.time = datetime.fromisoformat(in_video) if in_video else date_file(path, settings.timezone).start
        frame.width, frame.height = picture.size_wh
        frame.image = store.files.put(frame_key(frame_id), encode_jpeg(picture.bgr(), 95))
        with store.writing() as session:
            items.append(queue_frame(session, frame, settings.timezone, why, corpus_frame=frame_id).id)
    return items


def _send_copy(session: Session, settings: Settings, frame: FrameRow, why: str) -> ItemRow | None:
    # The frame may itself be a copy that was sent before.
    earlier = session.get(ItemRow, frame.item_id) if frame.item_id else None
    original = earlier.details.get("corpus_frame", frame.id) if earlier else frame.id
    waiting = ItemRow.state == ItemState.OPEN, ItemRow.details["corpus_frame"].as_string() == original
    if session.scalar(select(ItemRow.id).where(ItemRow.camera == frame.camera, *waiting)):
        return None
    # The page starts from a label that is named here, and the verdict then replaces it.
    label = standing_label(session, frame)
    values = {column.key: getattr(frame, column.key) for column in inspect(FrameRow).column_attrs}
    copy = FrameRow(**values | {"id": new_id(), "item_id": None, "rank": 0, "ordinary_image": None})
    details = {"corpus_frame": original} | ({"label_id": label.id} if label else {})
    return queue_frame(session, copy, settings.timezone, why, **details)
