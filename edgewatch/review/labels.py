"""A camera's checked labels as examples."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from edgewatch.core.geometry import Outline, box_areas, centres, inside, into_crop
from edgewatch.core.pictures import cropped
from edgewatch.core.types import WHOLE_FRAME, Box, Detections, Pixels, Size
from edgewatch.review.examples import Example
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import FrameRow
from edgewatch.storage.media.files import Files
from edgewatch.storage.media.pictures import Pictures

log = logging.getLogger(__name__)
_END_OF_JPEG = b"\xff\xd9"
_SLIVER = 0.3
"""With less than this share of it inside the crop, a thing is neither an example nor background."""


@dataclass(frozen=True, eq=False)
class StoredPicture:
    """A stored frame's picture. It is decoded anew each time, so that thousands of examples take no memory."""

    pictures: Pictures
    key: str
    size_wh: Size

    def bgr(self, size_wh: Size | None = None) -> Pixels:
        return self.pictures.picture(self.key).bgr(size_wh)

    def luma(self, size_wh: Size) -> Pixels:
        return self.pictures.picture(self.key).luma(size_wh)


def standing_labels(session: Session, camera: str) -> list[LabelRow]:
    """In the order of their frames' capture times."""
    query = select(LabelRow).join(FrameRow).where(FrameRow.camera == camera, LabelRow.withdrawn_at.is_(None))
    frames = joinedload(LabelRow.frame).defer(FrameRow.heat).defer(FrameRow.detections)
    return list(session.scalars(query.options(frames).order_by(FrameRow.time, LabelRow.time, LabelRow.frame_id)))


def with_whole_frames(files: Files, labels: Sequence[LabelRow]) -> list[LabelRow]:
    """One lost or cut-off file must not stand in the way of all the other labels."""
    whole = []
    for label in labels:
        with suppress(FileNotFoundError):
            if files.get(label.frame.image).endswith(_END_OF_JPEG):
                whole.append(label)
                continue
        log.warning("Leaving out a label, because the stored frame %s is missing or damaged.", label.frame.image)
    return whole


def under_masks(boxes: Detections, masks: Sequence[Outline]) -> NDArray[np.bool_]:
    """Which boxes have their centre painted over."""
    return np.any([np.zeros(len(boxes), bool), *(inside(centres(boxes.xyxy), mask) for mask in masks)], axis=0)


def as_example(pictures: Pictures, label: LabelRow, crop: Box = WHOLE_FRAME, masks: Sequence[Outline] = ()) -> Example:
    """The label as the detector sees it: only the `crop`, in fractions of that, and without what `masks` hide."""
    frame, boxes = label.frame, Detections.from_rows(label.boxes)
    whole = into_crop(boxes.xyxy, crop)
    seen = Detections(whole.clip(0, 1), boxes.scores, boxes.classes)
    enough = box_areas(seen.xyxy) > _SLIVER * box_areas(whole)
    enough &= ~under_masks(boxes, masks)
    return Example(
        id=label.id,
        picture=cropped(StoredPicture(pictures, frame.image, (frame.width, frame.height)), crop),
        time=frame.time,
        light=frame.light,
        item_id=frame.item_id,
        boxes=seen[enough],
        classes=frozenset(label.classes),
        areas=_with_area(into_crop(label.areas, crop).clip(0, 1).tolist()),
        left_out=_with_area(seen.xyxy[~enough].tolist()),
    )


def _with_area(boxes: Sequence[Sequence[float]]) -> tuple[Box, ...]:
    return tuple((left, top, right, bottom) for left, top, right, bottom in boxes if left < right and top < bottom)
