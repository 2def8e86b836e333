"""Saving what a person confirmed of one class as labels, which say nothing of any other class or place."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgewatch.core.geometry import box_areas, iou
from edgewatch.core.types import Box
from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.review.classes import MOST_CLASSES, speller
from edgewatch.storage.database.cameras import add_classes, effective_settings
from edgewatch.storage.database.review import standing_label
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import Trigger
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import FrameRow
from edgewatch.storage.media.files import frame_key
from edgewatch.training.teaching.frames import OfferedFrame, offered_frame
from edgewatch.training.trainings import request_training, requeue
from edgewatch.training.versions import locked_camera

_SAME_PLACE_IOU = 0.3
_LARGEST_WRONG = 3
"""Times the area of a usual right box. A larger wrong box may hold such a thing that nobody boxed."""


@dataclass(frozen=True)
class Confirmed:
    """What a person said of one class in one frame."""

    frame_id: str
    boxes: list[Box]
    wrong: list[Box]
    """Proposals that were struck out."""
    whole: bool
    """They saw the whole frame, and `boxes` are all that it has."""


def save_and_train(store: Store, name: str, label: str, frames: Sequence[Confirmed], user: str) -> str:
    """Returns the class as the camera spells it. Sending the same again replaces the labels, and adds none."""
    if not (right := [box for frame in frames for box in frame.boxes]):
        raise EdgewatchError("No box was confirmed, so there is nothing to teach.")
    largest = _LARGEST_WRONG * float(np.median(box_areas(right)))
    with store.writing() as session:
        camera = locked_camera(session, name)
        label, view = speller(camera)(label), effective_settings(camera)
        if len({*view.look_for, label}) > MOST_CLASSES:
            raise EdgewatchError(f"A camera can look for {MOST_CLASSES} classes.")
        offered = [offered_frame(session, confirmed.frame_id)[0] for confirmed in frames]
        if any(frame.camera != name for frame in offered):
            raise EdgewatchError(f"One of the frames is not {name}'s.")
        for frame, confirmed in zip(offered, frames, strict=True):
            if areas := [view.crop] if confirmed.whole else confirmed.boxes + _empty_places(confirmed, right, largest):
                row = session.merge(_stored(store, frame, label))
                if earlier := standing_label(session, row):
                    earlier.withdrawn_at = utc_now()
                boxes = [{"label": label, "xyxy": box} for box in confirmed.boxes]
                session.add(LabelRow(frame_id=row.id, boxes=boxes, classes=[label], areas=areas))
        add_classes(session, camera, [label])
        training = request_training(session, name, Trigger.PERSON, user)
        if training.claim:
            # It has read its labels already.
            requeue(training)
    return label


def _empty_places(confirmed: Confirmed, right: list[Box], largest: float) -> list[Box]:
    """The wrong boxes that show background. One where a right box stands in any frame may be just a bad fit."""
    return [box for box in confirmed.wrong if box_areas(box)[0] <= largest and iou(box, right).max() < _SAME_PLACE_IOU]


def _stored(store: Store, frame: OfferedFrame, label: str) -> FrameRow:
    """A frame has one label, so each class gets a row of its own for the same picture."""
    row = FrameRow(id=str(uuid.uuid5(uuid.UUID(frame.id), label)), camera=frame.camera, view_id=frame.view_id)
    row.time, row.light, (row.width, row.height) = frame.time, frame.light, frame.size_wh
    row.image = store.files.put(frame_key(frame.id), frame.jpeg)
    return row
