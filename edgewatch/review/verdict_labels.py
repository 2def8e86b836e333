"""What each kind of verdict says about a frame: which boxes, for which classes, in which areas."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

from edgewatch.core.geometry import Outline, as_boxes, box_areas, centres, in_any_box, inside, intersections, iou
from edgewatch.core.types import Box
from edgewatch.storage.database.tables.watching import FrameRow

LabelledBox = dict[str, Any]
"""`label` and `xyxy`."""

_SAME_THING_IOU = 0.3
# A larger region is a change of scene. Calling that noise says nothing about the objects in it.
_LARGEST_THING = 0.25


@dataclass(frozen=True)
class Check:
    """What a person checked in one frame. Whatever is None is filled in from the frame."""

    frame_id: str | None = None
    boxes: list[LabelledBox] | None = None
    classes: list[str] | None = None
    areas: list[Box] | None = None

    def spelled(self, spell: Callable[[str], str]) -> "Check":
        boxes = self.boxes and [box | {"label": spell(box["label"])} for box in self.boxes]
        return replace(self, boxes=boxes, classes=self.classes and list(map(spell, self.classes)))


def confident_boxes(frame: FrameRow) -> list[LabelledBox]:
    rows = [row for row in frame.detections or [] if row["confidence"] >= (frame.cut or 0)]
    return [{"label": row["label"], "xyxy": row["xyxy"]} for row in rows]


def completed(check: Check, default: Check) -> Check:
    """A class that has a box was checked, whether or not the person said so. Boxes outside a marked part were not."""
    boxes = check.boxes if check.boxes is not None else default.boxes or []
    classes = check.classes if check.classes is not None else default.classes or []
    classes = list(dict.fromkeys(classes + [box["label"] for box in boxes]))
    if check.areas:
        within = in_any_box(centres(as_boxes([box["xyxy"] for box in boxes])), check.areas)
        boxes = list(compress(boxes, within))
    return replace(check, boxes=boxes, classes=classes, areas=check.areas or default.areas)


def nothing_there(frame: FrameRow, boxes: list[LabelledBox], classes: list[str]) -> Check:
    """The flagged regions hold nothing. Where one of the other `boxes` reaches into a region, that part is unknown."""
    regions = [tuple(region["xyxy"]) for region in frame.regions]
    areas: list[Box] = [region for region in regions if box_areas(region)[0] <= _LARGEST_THING]
    edges = [box["xyxy"] for box in boxes]
    overlaps = iou(areas, edges)
    flagged = {int(row.argmax()) for row in overlaps if row.max(initial=0) >= _SAME_THING_IOU}
    for index, other in enumerate(edges):
        if index not in flagged:
            areas = [part for area in areas for part in area_without(area, other)]
    return Check(frame.id, [], classes, areas)


def things_of_rule(frame: FrameRow, label: str | None, zone: Outline | None) -> list[Box]:
    """What a rule is about when the person drew no box: the model's boxes of its class in its zone."""
    found = [box["xyxy"] for box in confident_boxes(frame) if box["label"] == label]
    return [box for box in found if zone is None or inside(((box[0] + box[2]) / 2, box[3]), zone)]


def area_without(area: Box, hole: Box) -> list[Box]:
    if not intersections(area, hole).any():
        return [area]
    left, top, right, bottom = area
    upper, lower = max(top, hole[1]), min(bottom, hole[3])
    parts = [(left, top, right, upper), (left, lower, right, bottom)]
    parts += [(left, upper, hole[0], lower), (hole[2], upper, right, lower)]
    return [part for part in parts if part[0] < part[2] and part[1] < part[3]]
