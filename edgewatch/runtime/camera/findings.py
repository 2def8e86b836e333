"""A finding made of one frame."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any

from edgewatch.analysis.novelty.cells import Grid
from edgewatch.core.types import Box, Frame, Item, Reason, Region, Score, new_id


def finding_of(camera: str, reason: Reason, frame: Frame, boxes: Sequence[Box] = (), **details: Any) -> Item:
    """It is about `boxes`, and goes on while they do. With none it is about the frame, and is over at once."""
    # Whatever is far in the frame has an item of its own, which a doubt beside it must not outrank.
    most = 1.0 if reason is Reason.DOUBT else inf
    regions = tuple(Region(box, min(_novelty_in(box, frame.score), most)) for box in boxes)
    novelty = max((region.novelty for region in regions), default=_novelty_in(None, frame.score))
    kept = replace(frame, id=new_id(), regions=regions)
    return Item(camera, frame.sample.time, frame.sample.time, {reason}, novelty, [kept], bool(boxes), details)


def _novelty_in(box: Box | None, score: Score | None) -> float:
    """A box's own, not that of a far thing elsewhere in its frame."""
    if score is None or score.learning:
        return 0.0
    if box is None:
        return score.novelty
    rows, columns = score.heat.shape
    return float(score.heat[Grid(rows, columns, score.area).mask([box])].max(initial=0))
