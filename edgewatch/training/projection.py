"""The backbone's maps as one compact grid, small enough to keep for thousands of views."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edgewatch.core.types import FeatureMaps, Floats

CHANNELS = 128
STEP = 0.1
"""What one unit of the int8 form is worth."""


@dataclass(frozen=True, eq=False)
class ChannelProjection:
    """Reduces the backbone's maps to one grid: each times its matrix, stretched to the first, summed, plus `bias`."""

    matrices: dict[str, Floats]
    bias: Floats

    def __call__(self, maps: FeatureMaps) -> NDArray[np.int8]:
        """(rows x columns, channels)"""
        grid = maps[next(iter(self.matrices))].shape[:2]
        total = self.bias + sum(_stretch(maps[name] @ matrix, grid) for name, matrix in self.matrices.items())
        return (total / STEP).round().clip(-127, 127).astype(np.int8).reshape(-1, len(self.bias))


def stacked(maps: Sequence[Floats]) -> Floats:
    """(rows x columns, all channels) on the grid of the first map."""
    cells = np.concatenate([_stretch(one, maps[0].shape[:2]) for one in maps], axis=2)
    return cells.reshape(-1, cells.shape[2])


def fit_projection(cells: Floats, widths: dict[str, int]) -> ChannelProjection:
    """The principal components of stacked cells, half whitened, which makes the head converge in few steps."""
    mean, spread = cells.mean(axis=0), cells.std(axis=0)
    spread += 0.2 * spread.mean() + 1e-6
    variances, directions = np.linalg.eigh(np.cov((cells - mean) / spread, rowvar=False))
    matrix = (directions / spread[:, None] / variances.clip(1e-4) ** 0.25)[:, ::-1][:, :CHANNELS]
    matrix = (matrix / max(((cells - mean) @ matrix).std(), 1e-3)).astype(np.float32)
    by_map = np.split(matrix, np.cumsum(list(widths.values()))[:-1])
    return ChannelProjection(dict(zip(widths, by_map, strict=True)), -mean @ matrix)


def _stretch(cells: Floats, grid: tuple[int, ...]) -> Floats:
    if cells.shape[:2] == grid:
        return cells
    # OpenCV takes at most 128 channels at a time.
    blocks = [cv2.resize(cells[..., start : start + 128], grid[::-1]) for start in range(0, cells.shape[2], 128)]
    return np.dstack(blocks).astype(np.float32, copy=False)
