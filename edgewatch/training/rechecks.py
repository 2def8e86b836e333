"""Sending suspect labels back to review, once a picture."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.config import Settings
from edgewatch.core.geometry import from_crop
from edgewatch.core.types import Box
from edgewatch.review.queueing import queue_frame
from edgewatch.storage.database.tables.learning import RecheckRow
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow, ItemState
from edgewatch.training.suspects import Suspect

MOST_A_TRAINING = 10
_COPIED = ("camera", "view_id", "time", "light", "width", "height", "image")


def rechecked_images(session: Session, camera: str) -> set[str]:
    """The pictures that a person has looked at a second time. Their labels are no longer questioned."""
    query = select(RecheckRow.image).join(ItemRow).where(ItemRow.camera == camera, ItemRow.state == ItemState.REVIEWED)
    return set(session.scalars(query))


def send_back(session: Session, settings: Settings, camera: str, crop: Box, suspects: Sequence[Suspect]) -> int:
    """Returns how many items were queued."""
    by_label = defaultdict(list)
    for suspect in suspects:
        by_label[suspect.example_id].append(suspect)
    queued = 0
    for label_id, found in by_label.items():
        label = session.get_one(LabelRow, label_id)
        if queued == MOST_A_TRAINING or label.withdrawn_at or session.get(RecheckRow, label.frame.image):
            continue
        regions = [{"xyxy": box, "novelty": 0.0} for box in from_crop([s.xyxy for s in found], crop).tolist()]
        frame = FrameRow(**{name: getattr(label.frame, name) for name in _COPIED}, regions=regions)
        frame.classes = label.classes
        message = " ".join(dict.fromkeys(suspect.message for suspect in found))
        item = queue_frame(session, frame, settings.timezone, message, label_id=label.id)
        session.add(RecheckRow(image=frame.image, item_id=item.id))
        queued += 1
    return queued
