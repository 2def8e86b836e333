"""A picture as a grid of cells, each a unit vector that says what that patch looks like."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic_core import core_schema

from edgewatch.core.geometry import from_crop, into_crop
from edgewatch.core.types import Box, FeatureMaps, Floats, Picture, Pixels, new_id

Mask = NDArray[np.bool_]

INT8_SCALE = 127
_SLIVER = 0.05
_SIGNATURE_GRID_WH = (8, 6)
_SIGNATURE_CHANNELS = 32


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.sqrt(np.einsum("...d,...d->...", vectors, vectors)), 1e-6)[..., None]


def as_bytes(vectors: Floats) -> NDArray[np.int8]:
    return np.rint(vectors * INT8_SCALE).astype(np.int8)


def pooled(grid: NDArray[Any], size_wh: tuple[int, int]) -> Floats:
    """(rows, columns, channels) averaged down to another grid, for any number of channels."""
    rows, columns, channels = grid.shape
    if (columns, rows) == size_wh:
        return grid.astype(np.float32, copy=False)
    down = _averaging(rows, size_wh[1]) @ grid.reshape(rows, -1).astype(np.float32, copy=False)
    return _averaging(columns, size_wh[0]) @ down.reshape(-1, columns, channels)


@cache
def _averaging(before: int, after: int) -> Floats:
    return np.asarray(cv2.resize(np.eye(before, dtype=np.float32), (before, after), interpolation=cv2.INTER_AREA))


def describe(maps: FeatureMaps, names: Sequence[str]) -> Floats:
    """(rows, columns, dimensions) on the coarsest map's grid. Each map counts the same, whatever its scale."""
    rows, columns = min(maps[name].shape[:2] for name in names)
    parts = [unit(pooled(maps[name], (columns, rows))) for name in names]
    return unit(np.concatenate(parts, axis=2)) if len(parts) > 1 else parts[0]


@dataclass(frozen=True)
class Grid:
    """Where the cells lie in the whole frame."""

    rows: int
    columns: int
    area: Box

    def mask(self, boxes: Iterable[Sequence[float]]) -> Mask:
        """The cells that the boxes reach into by more than a sliver."""
        mask = np.zeros((self.rows, self.columns), bool)
        for edges in into_crop(list(boxes), self.area) * np.tile([self.columns, self.rows], 2):
            left, top = np.floor(edges[:2] + _SLIVER).clip(0).astype(int)
            right, bottom = np.ceil(edges[2:] - _SLIVER).clip(0).astype(int)
            mask[top:bottom, left:right] = True
        return mask

    def cells_at(self, points_xy: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the rows and columns of (points, 2), which are in fractions of the grid's own area."""
        columns, rows = (points_xy * (self.columns, self.rows)).astype(np.intp).T
        return rows, columns

    def box(self, mask: Mask, margin: float = 0.0) -> Box:
        """Around those cells, with `margin` cells to spare on each side."""
        rows, columns = np.nonzero(mask)
        edges = [columns.min() - margin, rows.min() - margin, columns.max() + 1 + margin, rows.max() + 1 + margin]
        corners = (edges / np.tile([self.columns, self.rows], 2)).clip(0, 1)
        left, top, right, bottom = (round(edge, 5) for edge in from_crop(corners, self.area)[0].tolist())
        return left, top, right, bottom


@dataclass(eq=False)
class EmbeddedSample:
    """What is remembered of a sample."""

    time: datetime
    cells: NDArray[np.int8]
    """(rows, columns, dimensions), times `INT8_SCALE`."""
    colours: Pixels
    """(rows, columns, 3). Features barely notice a scene turning white or dark."""
    picture: Picture | None = None
    """Held only until the frame has been stored."""
    frame_id: str = field(default_factory=new_id)
    id: str = field(default_factory=new_id)

    @classmethod
    def of(cls, time: datetime, cells: Floats, pixels: Pixels, picture: Picture | None = None) -> "EmbeddedSample":
        colours = cv2.resize(pixels, cells.shape[1::-1], interpolation=cv2.INTER_AREA)
        return cls(time, as_bytes(cells), np.asarray(colours, np.uint8), picture)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        """In JSON it is only its id. Reading looks that up in the context, and gives None if it is not there."""
        return core_schema.with_info_plain_validator_function(
            lambda sample_id, info: (info.context or {}).get(sample_id),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda sample: sample.id),
        )

    def vectors(self) -> Floats:
        return np.multiply(self.cells, 1 / INT8_SCALE, dtype=np.float32)

    @cached_property
    def signature(self) -> Floats:
        """A short vector of the whole look, to find the frames that are worth comparing cell by cell."""
        layout = pooled(self.cells, _SIGNATURE_GRID_WH) @ _projection(self.cells.shape[2]) / INT8_SCALE
        colours = pooled(self.colours, _SIGNATURE_GRID_WH) / 400
        return np.concatenate([layout, colours], axis=2).ravel() / np.float32(np.prod(_SIGNATURE_GRID_WH) ** 0.5)

    @cached_property
    def variety(self) -> float:
        """The mean distance between two of its own cells: the embedder's scale, on this scene."""
        mean = self.cells.sum(axis=(0, 1), dtype=np.int32) / (INT8_SCALE * self.cells[..., 0].size)
        return float(1 - mean @ mean)

    def patched(self, mask: Mask, donor: "EmbeddedSample | None") -> "EmbeddedSample":
        """A copy whose masked cells come from another frame, or match nothing where there is no other."""
        cells = np.where(mask[..., None], donor.cells if donor else 0, self.cells).astype(np.int8)
        colours = np.where(mask[..., None], donor.colours, self.colours) if donor else self.colours
        return EmbeddedSample(self.time, cells, colours, self.picture, self.frame_id)


def look_distances(signatures: Floats, others: Floats) -> Floats:
    """(signatures, others)"""
    squares = np.einsum("sd,sd->s", signatures, signatures)[:, None] + np.einsum("sd,sd->s", others, others)
    return np.sqrt(np.maximum(squares - 2 * signatures @ others.T, 0))


def nearest_looking(sample: EmbeddedSample, others: Sequence[EmbeddedSample], count: int) -> list[EmbeddedSample]:
    if not others:
        return []
    distances = look_distances(sample.signature[None], np.stack([other.signature for other in others]))[0]
    return [others[i] for i in np.argsort(distances, kind="stable")[:count]]


@cache
def _projection(dimensions: int) -> Floats:
    normal = np.random.default_rng(0).standard_normal((dimensions, _SIGNATURE_CHANNELS), np.float32)
    return normal / np.float32(_SIGNATURE_CHANNELS**0.5)
