"""Putting a camera's top frames in its review queue."""

from collections.abc import Sequence
from contextlib import closing

from sqlalchemy import inspect, select

from edgewatch.config import Settings
from edgewatch.core.types import Reason, new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.corpus.table import Table
from edgewatch.storage.database.review import standing_label
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import REASON_BITS, FrameRow, ItemRow, ItemState
from edgewatch.storage.media.files import frame_key


def send_to_review(settings: Settings, frames: Table, why: str) -> list[str]:
    """Makes a `teach` item for each row of a camera's table, and gives their ids.

    A frame that is already waiting as one, or has since been deleted, is left out.
    """
    ids: Sequence[str] = frames["frame"].tolist()
    with closing(Store.open(settings, create=False)) as store:
        return [item for frame in ids if (item := _send(store, settings, frame, why))]


def _send(store: Store, settings: Settings, frame_id: str, why: str) -> str | None:
    teach, now = REASON_BITS[Reason.TEACH], utc_now()
    with store.writing() as session:
        if (frame := session.get(FrameRow, frame_id)) is None:
            return None
        # The frame may itself be a copy that was sent before.
        earlier = session.get(ItemRow, frame.item_id) if frame.item_id else None
        original = earlier.details.get("corpus_frame", frame_id) if earlier else frame_id
        waiting = ItemRow.state == ItemState.OPEN, ItemRow.details["corpus_frame"].as_string() == original
        if session.scalar(select(ItemRow.id).where(ItemRow.camera == frame.camera, *waiting)):
            return None
        # The page starts from a label that is named here, and the verdict then replaces it.
        label = standing_label(session, frame)
        details = {"message": why, "corpus_frame": original} | ({"label_id": label.id} if label else {})
        item = ItemRow(
            id=new_id(),
            camera=frame.camera,
            time=now,
            last_seen=now,
            day=now.astimezone(settings.timezone).date(),
            reason_bits=teach,
            novelty=frame.novelty or 0.0,
            details=details,
        )
        # Its own copy of the picture, which outlives the item that the frame came from.
        copy_id = new_id()
        image = store.files.put(frame_key(copy_id), store.files.get(frame.image))
        values = {column.key: getattr(frame, column.key) for column in inspect(FrameRow).column_attrs}
        item.frames = [
            FrameRow(**values | {"id": copy_id, "item_id": item.id, "rank": 0, "image": image, "ordinary_image": None})
        ]
        session.add(item)
        return item.id
