"""The upright box around each shape that labelling tools write."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from edgewatch.core.types import Box, Size
from edgewatch.sources.images import FORMATS, PILLOW_ERRORS


def around_points(xy: Sequence[float]) -> Box:
    """The box around points given as x, y, x, y and so on."""
    return min(xy[::2]), min(xy[1::2]), max(xy[::2]), max(xy[1::2])


def around_rotated(xyxy: Box, degrees: float) -> Box:
    """The box around one that is turned about its centre. Both are in pixels."""
    left, top, right, bottom = xyxy
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    x, y, across, down = (left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2
    across, down = across * cos + down * sin, across * sin + down * cos
    return x - across, y - down, x + across, y + down


def around_segmentation(segmentation: Any) -> Box | None:
    """The box around COCO's polygons or run-length mask, in pixels, or None if there is nothing in it."""
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        return _around_runs(_unpacked_runs(counts) if isinstance(counts, str) else counts, int(segmentation["size"][0]))
    parts = segmentation if all(isinstance(part, list) for part in segmentation) else [segmentation]
    points = [float(value) for part in parts for value in np.reshape(part, (-1, 2)).ravel()]
    return around_points(points) if points else None


def _around_runs(counts: Sequence[int], height: int) -> Box | None:
    """Runs go down the columns, and are background and object by turns."""
    ends = np.cumsum(np.array(counts, np.int64))
    last, first = ends[1::2] - 1, ends[:-1:2]
    first, last = first[last >= first], last[last >= first]
    if not len(first) or height < 1:
        return None
    wraps = (first // height != last // height).any()
    top, bottom = (0, height) if wraps else (int((first % height).min()), int((last % height).max()) + 1)
    return int(first[0] // height), top, int(last[-1] // height) + 1, bottom


def _unpacked_runs(text: str) -> list[int]:
    """A number is five bits a character, the lowest first. From the fourth on, it adds to the last run of its kind."""
    runs: list[int] = []
    value = shift = 0
    for code in text.encode():
        bits = code - ord("0")
        value, shift = value | (bits & 31) << shift, shift + 5
        if shift > 60:
            raise ValueError("a run is too long")
        if not bits & 32:
            runs.append(value - (1 << shift if bits & 16 else 0) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


@dataclass(frozen=True)
class PixelGrid:
    """The pixels in which a label file measures an image's boxes."""

    size_wh: Size
    orientation: int = 1
    """The EXIF orientation that turns them upright, where they are the pixels as the file stores them."""

    @property
    def upright_wh(self) -> Size:
        return self.size_wh[::-1] if self.orientation > 4 else self.size_wh

    def holding(self, boxes: Sequence[Box]) -> "PixelGrid":
        """A box that reaches out of the stored pixels was drawn on the upright ones, whatever size is stated."""
        width, height = self.size_wh
        fits = all(right <= width + 2 and bottom <= height + 2 for _, _, right, bottom in boxes)
        return self if fits else PixelGrid(self.upright_wh)

    def to_fractions(self, xyxy: Box) -> Box:
        width, height = self.size_wh
        box = xyxy[0] / width, xyxy[1] / height, xyxy[2] / width, xyxy[3] / height
        return self._mirrored(self._transposed(box))

    def to_pixels(self, xyxy: Box) -> Box:
        (left, top, right, bottom), (width, height) = self._transposed(self._mirrored(xyxy)), self.size_wh
        return left * width, top * height, right * width, bottom * height

    def _transposed(self, box: Box) -> Box:
        return (box[1], box[0], box[3], box[2]) if self.orientation > 4 else box

    def _mirrored(self, box: Box) -> Box:
        left, top, right, bottom = box
        if self.orientation in (6, 7):
            left, right = 1 - right, 1 - left
        if self.orientation in (7, 8):
            top, bottom = 1 - bottom, 1 - top
        return left, top, right, bottom


def stated_grid(image: Path, size_wh: Size) -> PixelGrid:
    """A label file that gives a photo's size before its EXIF rotation measures in those pixels."""
    try:
        with Image.open(image, formats=FORMATS) as file:
            # Asking a PNG file that has not shown its EXIF data would decode the picture.
            orientation = file.getexif().get(ExifTags.Base.Orientation) if "exif" in file.info else 1
            is_sideways = orientation in (5, 6, 7, 8) and file.size == size_wh != size_wh[::-1]
    except PILLOW_ERRORS:  # Whoever reads the pixels says what is wrong with them.
        return PixelGrid(size_wh)
    return PixelGrid(size_wh, orientation if orientation and is_sideways else 1)
