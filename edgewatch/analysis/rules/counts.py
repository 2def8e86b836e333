"""Which boxes are in a zone, and how many of each class."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edgewatch.core.geometry import Outline, inside
from edgewatch.core.types import Detections, Floats

WHOLE_VIEW = ""
"""The zone name under which the whole frame is counted."""
Counts = dict[str, dict[str, int]]


def in_zone(xyxy: Floats, outline: Outline | None) -> NDArray[np.bool_]:
    """A box is where its bottom centre is: that is where a person or a car touches the ground."""
    if outline is None:
        return np.ones(len(xyxy), bool)
    feet = np.stack([(xyxy[:, 0] + xyxy[:, 2]) / 2, xyxy[:, 3]], axis=1)
    # A box cut off by the frame's edge is in a zone that is drawn up to that edge.
    return inside(feet.clip(1e-4, 1 - 1e-4), outline)


def count_by_zone(confident: Detections, classes: Sequence[str], zones: Mapping[str, Outline]) -> Counts:
    counts = {}
    for name, outline in {WHOLE_VIEW: None, **zones}.items():
        seen = Counter(confident[in_zone(confident.xyxy, outline)].labels)
        counts[name] = {label: seen[label] for label in classes}
    return counts
