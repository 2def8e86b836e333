"""A finding made of one frame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from edgewatch.types import Box, Frame, Item, Reason, Region, new_id


def finding_of(camera: str, reason: Reason, frame: Frame, boxes: Sequence[Box] = (), **details: Any) -> Item:
    """It is about `boxes`, and goes on while they do. With none it is about the frame, and is over at once."""
    novelty = frame.score.novelty if frame.score and not frame.score.learning else 0.0
    kept = replace(frame, id=new_id(), regions=tuple(Region(box, novelty) for box in boxes))
    return Item(camera, frame.sample.time, frame.sample.time, {reason}, novelty, [kept], bool(boxes), details)
