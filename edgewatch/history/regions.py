"""Choosing the parts of a history picture to embed, since a small thing is lost in the embedding of a whole frame."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from edgewatch.core.geometry import iou
from edgewatch.core.pictures import fit_within
from edgewatch.core.types import WHOLE_FRAME, Box, Floats, Picture, Size

LabelledSquare = tuple[Box, str | None]
"""A square, and the detector's class of what is in it."""

_TILE_SIDES = (1 / 3, 2 / 3)
"""Shares of the picture's shorter side. A thing that fills 1% of the frame fills about a sixth of the smaller."""
_SMALLEST_SIDE = 1 / 8
_MARGIN = 1.3
_MOST_DETECTED, _MOST_CHANGED = 4, 3
_SAME_BOX_IOU = 0.5
_MAP_SIDE = 160
_LEAST_CHANGE = 0.01
"""Of a tile, on average."""


def choose_regions(
    picture: Picture, boxes: Sequence[Any], earlier: Picture | None, earlier_boxes: Sequence[Any], turn: int
) -> list[LabelledSquare]:
    """The detections that are new, what else has changed, and one tile in turn for the things that stay.

    With no `earlier` picture, every tile is taken.
    """
    size_wh = picture.size_wh
    new = [box for box in boxes if not (iou(box["xyxy"], [b["xyxy"] for b in earlier_boxes]) > _SAME_BOX_IOU).any()]
    # In a crowd, a class's first box goes ahead of another's second.
    places = [sum(other["label"] == box["label"] for other in new[:place]) for place, box in enumerate(new)]
    chosen = [new[place] for place in np.argsort(places, kind="stable")[:_MOST_DETECTED]]
    regions: list[LabelledSquare] = [(square_around(box["xyxy"], size_wh), box["label"]) for box in chosen]
    every_tile = tiles(size_wh)
    if earlier is None:
        return regions + [(tile, None) for tile in every_tile]
    change = _change_map(picture, earlier)
    for box in chosen:
        _clear(change, box["xyxy"])
    return regions + [(box, None) for box in [*_most_changed(change), every_tile[turn % len(every_tile)]]]


def square_around(xyxy: Sequence[float], size_wh: Size) -> Box:
    """With some of its surroundings, which help the model to tell what it is."""
    corners = np.reshape(xyxy, (2, 2))
    side = _MARGIN * ((corners[1] - corners[0]) * size_wh).max() / min(size_wh)
    return _square(corners.mean(axis=0), max(side, _SMALLEST_SIDE), size_wh)


def tiles(size_wh: Size) -> list[Box]:
    """The whole frame, and overlapping squares of each size."""
    found = [WHOLE_FRAME]
    for side in _TILE_SIDES:
        halves = side * min(size_wh) / np.array(size_wh) / 2
        across, down = (np.linspace(half, 1 - half, round((1 - 2 * half) / (1.4 * half)) + 1) for half in halves)
        found += [_square((x, y), side, size_wh) for y in down for x in across]
    return found


def _square(centre_xy: Any, side: float, size_wh: Size) -> Box:
    half = np.minimum(side * min(size_wh) / np.array(size_wh) / 2, 0.5)
    centre = np.clip(centre_xy, half, 1 - half)
    return tuple(np.concatenate([centre - half, centre + half]).round(4).tolist())


def _change_map(picture: Picture, earlier: Picture) -> Floats:
    """From 0 to 1, how far each place's pattern differs, whatever the brightness."""
    size_wh = fit_within(picture.size_wh, _MAP_SIDE)
    now, then = (local_contrast(one.bgr(size_wh).astype(np.float32), 3) for one in (picture, earlier))
    return np.clip(np.abs(now - then).max(axis=2) - 1, 0, 1)


def local_contrast(image: Floats, radius: float) -> Floats:
    """Each pixel against its surroundings, in their standard deviations. Flat areas stay near 0."""
    detail = image - cv2.GaussianBlur(image, (0, 0), radius)
    return np.asarray(detail / np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 2 * radius) + 16))


def _most_changed(change: Floats) -> list[Box]:
    found, size_wh = [], (change.shape[1], change.shape[0])
    for _ in range(_MOST_CHANGED):
        # A peaked window centres the tile on the change.
        peaks = cv2.GaussianBlur(change, (0, 0), _TILE_SIDES[0] * min(size_wh) / 5, borderType=cv2.BORDER_CONSTANT)
        row, column = np.unravel_index(peaks.argmax(), peaks.shape)
        small, large = (_square(np.add((column, row), 0.5) / size_wh, side, size_wh) for side in _TILE_SIDES)
        if (density := _within(change, small).mean()) < _LEAST_CHANGE:
            break
        found.append(large if _within(change, large).mean() > 0.8 * density else small)
        _clear(change, found[-1])
    return found


def _within(image: Floats, xyxy: Sequence[float]) -> Floats:
    left, top, right, bottom = np.rint(np.multiply(xyxy, image.shape[::-1] * 2)).astype(int)
    return image[top:bottom, left:right]


def _clear(image: Floats, xyxy: Sequence[float]) -> None:
    _within(image, xyxy)[:] = 0
