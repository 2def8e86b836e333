"""Privacy masks: areas that are painted black before anything looks at a picture."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from edgewatch.core.geometry import Outline
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Picture, Pixels, Sample, Size

_EDGE_PIXELS = 3
"""The width of a line along the outline, since video stores colour at half resolution and smears it over the edge."""


def masked(picture: Picture, masks: Sequence[Outline]) -> Picture:
    """A copy of the picture with the masks painted black.

    It is painted at full size, so that no scaling can mix a hidden pixel into a shown one, and keeps no hold on the
    original.
    """
    if not masks:
        return picture
    image = picture.bgr()
    shown = _shown(tuple(tuple(map(tuple, outline)) for outline in masks), picture.size_wh)
    return ArrayPicture(np.asarray(cv2.copyTo(image, shown), np.uint8))


def masked_sample(sample: Sample, masks: Sequence[Outline]) -> Sample:
    if not masks:
        return sample
    burst = sample.burst
    return replace(
        sample,
        picture=masked(sample.picture, masks),
        burst=lambda: [replace(frame, picture=masked(frame.picture, masks)) for frame in burst()],
    )


@lru_cache(maxsize=64)
def _shown(masks: tuple[Outline, ...], size_wh: Size) -> Pixels:
    shown = np.ones(size_wh[::-1], np.uint8)
    # One at a time: drawn together, two masks would cancel where they overlap.
    for outline in masks:
        corners = [np.rint(np.multiply(outline, size_wh)).astype(np.int32)]
        cv2.fillPoly(shown, corners, (0,))
        cv2.polylines(shown, corners, True, (0,), _EDGE_PIXELS)
    return shown
