"""Cuttings around boxes, for a model to see them closely."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from edgewatch.core.geometry import from_crop, into_crop, to_fractions, to_pixels
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Box, Floats, Picture, Size

CELL, COLUMNS = 192, 4
MOST_CLOSE_UPS = COLUMNS**2
_CONTEXT = 4
"""A cutting's side, in longer sides of its box."""
_SMALLEST_CUTTING, _GREY = 24, 128
_MARGIN, _MOST_OBLONG, _SMALLEST_SURROUNDINGS = 1.2, 1.5, 56


def surroundings(picture: Picture, box: Floats) -> Picture:
    """The box with a margin, nearer to a square, and not so small that enlarging it leaves only a blur."""
    x0, y0, x1, y1 = to_pixels(box, picture.size_wh)[0]
    sides = _MARGIN * np.array([x1 - x0, y1 - y0])
    half = np.maximum(sides, max(sides.max(), _SMALLEST_SURROUNDINGS) / _MOST_OBLONG) / 2
    centre = np.array([x0 + x1, y0 + y1]) / 2
    left, top, right, bottom = (
        to_fractions([*(centre - half), *(centre + half)], picture.size_wh)[0].clip(0, 1).tolist()
    )
    return cropped(picture, (left, top, right, bottom))


def gains_from_close_up(xyxy: Floats, size_wh: Size) -> NDArray[np.bool_]:
    """For each box, whether its cell would show it larger than a pass over the whole picture does."""
    pixels = to_pixels(xyxy, size_wh)
    return (pixels[:, 2:] - pixels[:, :2]).max(axis=1) * _CONTEXT * COLUMNS < 1.5 * max(size_wh)


class CloseUps:
    """One image of enlarged cuttings, so that a single pass sees them all. It has as many rows as the boxes need."""

    def __init__(self, picture: Picture, xyxy: Floats) -> None:
        image, (width, height), rows = picture.bgr(), picture.size_wh, math.ceil(len(xyxy) / COLUMNS)
        self.sheet = np.full((rows * CELL, COLUMNS * CELL, 3), _GREY, np.uint8)
        self._cuttings: list[Box] = []
        self._cells: list[Box] = []
        for number, (x0, y0, x1, y1) in enumerate(to_pixels(xyxy, picture.size_wh)):
            side = int(min(max(_CONTEXT * max(x1 - x0, y1 - y0), _SMALLEST_CUTTING), width, height))
            x, y = (
                int(np.clip((x0 + x1 - side) / 2, 0, width - side)),
                int(np.clip((y0 + y1 - side) / 2, 0, height - side)),
            )
            row, column = divmod(number, COLUMNS)
            method = cv2.INTER_CUBIC if side < CELL else cv2.INTER_AREA
            cell = cv2.resize(image[y : y + side, x : x + side], (CELL, CELL), interpolation=method)
            self.sheet[row * CELL : (row + 1) * CELL, column * CELL : (column + 1) * CELL] = cell
            self._cuttings.append((x / width, y / height, (x + side) / width, (y + side) / height))
            self._cells.append((column / COLUMNS, row / rows, (column + 1) / COLUMNS, (row + 1) / rows))

    def in_picture(self, xyxy: Floats, number: int) -> Floats:
        """Boxes on the sheet, as the boxes of the picture that they are if they lie in cell `number`."""
        return from_crop(into_crop(xyxy, self._cells[number]), self._cuttings[number])
