"""One checked frame, as training and the gate see it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edgewatch.core.geometry import box_areas, centres, in_any_box
from edgewatch.core.types import WHOLE_FRAME, Box, Detections, Floats, Picture


@dataclass(frozen=True, eq=False)
class Example:
    """A checked frame, with geometry in fractions of `picture`. What was not checked is unknown, not background."""

    id: str
    picture: Picture
    """Read only when needed, so it may load lazily."""
    time: datetime
    light: str | None
    item_id: str | None
    boxes: Detections
    classes: frozenset[str]
    """The classes that were checked."""
    areas: tuple[Box, ...] = (WHOLE_FRAME,)
    """The areas that were checked."""
    left_out: tuple[Box, ...] = ()
    """Places inside `areas` that are unknown all the same, such as a suspect label that awaits review."""
    trusted: bool = False
    """A person has looked a second time, so nothing in it is suspect."""
    seen_by_live: bool = False
    """The live version was trained on it."""

    @cached_property
    def truth(self) -> Detections:
        """The boxes that count."""
        return self.checked(self.boxes[box_areas(self.boxes.xyxy) > 0])

    def covers(self, points_xy: Floats) -> NDArray[np.bool_]:
        """Which of the (points, 2) were checked."""
        return in_any_box(points_xy, self.areas) & ~in_any_box(points_xy, self.left_out)

    def can_judge(self, detections: Detections) -> NDArray[np.bool_]:
        """Which boxes are of a checked class and centred where the frame was checked."""
        known_class = np.array([name in self.classes for name in detections.labels], bool)
        return known_class & self.covers(centres(detections.xyxy))

    def checked(self, detections: Detections) -> Detections:
        return detections[self.can_judge(detections)]
