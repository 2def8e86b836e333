"""Boxes and polygons as fractions of the frame."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgewatch.core.types import WHOLE_FRAME, Box, Floats, Size

Outline = Sequence[Sequence[float]]


def as_boxes(xyxy: ArrayLike) -> Floats:
    return np.asarray(xyxy, np.float32).reshape(-1, 4)


def box_areas(xyxy: ArrayLike) -> Floats:
    boxes = as_boxes(xyxy)
    return (boxes[:, 2:] - boxes[:, :2]).clip(0).prod(axis=1)


def intersections(first: ArrayLike, second: ArrayLike) -> Floats:
    """(first, second) shared areas."""
    a, b = as_boxes(first)[:, None], as_boxes(second)[None]
    return (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=2)


def iou(first: ArrayLike, second: ArrayLike) -> Floats:
    """(first, second) intersection over union."""
    shared = intersections(first, second)
    return shared / np.maximum(box_areas(first)[:, None] + box_areas(second) - shared, 1e-12)


def centres(xyxy: Floats) -> Floats:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def in_any_box(points_xy: Floats, xyxy: ArrayLike) -> NDArray[np.bool_]:
    """Which of the (points, 2) lie in one of the boxes."""
    boxes, points = as_boxes(xyxy), points_xy[:, None]
    return np.asarray(((points >= boxes[:, :2]) & (points <= boxes[:, 2:])).all(axis=2)).sum(axis=1) > 0


def to_pixels(xyxy: ArrayLike, size_wh: Size) -> Floats:
    return as_boxes(xyxy) * as_boxes(size_wh * 2)


def to_fractions(xyxy: ArrayLike, size_wh: Size) -> Floats:
    return as_boxes(xyxy) / as_boxes(size_wh * 2)


def from_crop(xyxy: ArrayLike, crop: Box) -> Floats:
    """Fractions of `crop` as fractions of the whole frame."""
    left, top, right, bottom = crop
    return as_boxes(xyxy) * as_boxes([right - left, bottom - top] * 2) + as_boxes([left, top] * 2)


def into_crop(xyxy: ArrayLike, crop: Box) -> Floats:
    """Fractions of the whole frame as fractions of `crop`."""
    left, top, right, bottom = crop
    return (as_boxes(xyxy) - as_boxes([left, top] * 2)) / as_boxes([right - left, bottom - top] * 2)


def box_outline(xyxy: Sequence[float]) -> list[tuple[float, float]]:
    left, top, right, bottom = xyxy
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def inside(points_xy: ArrayLike, outline: Outline) -> NDArray[np.bool_]:
    """Which of the (..., 2) points lie in the polygon, by the even-odd rule."""
    points = np.asarray(points_xy, np.float64)
    x, y = points[..., 0, None], points[..., 1, None]
    (x1, y1), (x2, y2) = np.transpose(outline), np.roll(outline, 1, axis=0).T
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return crossings.sum(axis=-1) % 2 == 1


def covered_cells(outlines: Iterable[Outline], grid_hw: tuple[int, int], area: Box = WHOLE_FRAME) -> NDArray[np.bool_]:
    """(rows, columns): the cells of a grid over `area` that any polygon touches, judged at 4x4 points a cell."""
    rows, columns = grid_hw
    left, top, right, bottom = area
    xs = left + (np.arange(4 * columns) + 0.5) / (4 * columns) * (right - left)
    ys = top + (np.arange(4 * rows) + 0.5) / (4 * rows) * (bottom - top)
    covered = np.zeros((4 * rows, 4 * columns), bool)
    for outline in outlines:
        covered |= inside(np.stack(np.meshgrid(xs, ys), axis=-1), outline)
    return np.asarray(covered.reshape(rows, 4, columns, 4).any(axis=(1, 3)))
