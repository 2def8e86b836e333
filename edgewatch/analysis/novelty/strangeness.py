"""What sets a foreign thing apart from all that one camera usually shows.

Distance alone counts a walker in a new coat the same as a crate, since both are far from any one remembered cell. One
direction among the features, fitted between the reference and decoys, tells the two kinds of difference apart.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.novelty.cells import INT8_SCALE, Mask
from edgewatch.core.types import Floats

DECOY_FRAMES = 16

_SHRINKAGE = 0.3
_CELLS_AT_ONCE = 1024
_ORDINARY, _GAIN = 0.25, 0.8
_OUTGROWN, _STALE_SECONDS = 4, 86400


@dataclass
class Strangeness:
    direction: list[float] = field(default_factory=list)
    """Along it, the mean decoy lies 1 beyond the mean ordinary cell. Empty until fitted."""
    age_seconds: float = 0.0
    """The camera's, when it was fitted."""

    def is_stale(self, age_seconds: float) -> bool:
        return age_seconds >= min(_OUTGROWN * self.age_seconds, self.age_seconds + _STALE_SECONDS)

    def fit(self, ordinary: NDArray[np.int8], decoys: NDArray[np.int8], age_seconds: float = 0.0) -> None:
        """Fisher's linear discriminant between two sets of (cells, dimensions)."""
        self.direction, self.age_seconds = [], age_seconds
        if len(decoys) < 2:
            return
        (usual, usual_spread), (foreign, foreign_spread) = _moments(ordinary), _moments(decoys)
        spread, gap = usual_spread + foreign_spread, foreign - usual
        if (scale := spread.diagonal().mean()) > 0 and gap.any():
            direction = np.linalg.solve(spread + _SHRINKAGE * scale * np.eye(len(gap)), gap)
            self.direction = (direction / (direction @ gap)).round(4).tolist()

    def weights(self, vectors: Floats, watched: Mask) -> Floats | float:
        """(rows, columns), from 1 to 1.6. Never below 1: a real thing need not look like any decoy."""
        if not self.direction:
            return 1.0
        along = vectors @ np.array(self.direction, np.float32)
        # Light or weather that the fit has not met moves the whole picture along it.
        return 1 + _GAIN * (along - np.median(along[watched]) - _ORDINARY).clip(0, 1 - _ORDINARY)


def _moments(cells: NDArray[np.int8]) -> tuple[Floats, Floats]:
    """Mean and covariance. In parts, since a whole reference's cells would take 30 MB as floats."""
    mean = cells.mean(axis=0).astype(np.float32)
    parts = (cells[start : start + _CELLS_AT_ONCE] - mean for start in range(0, len(cells), _CELLS_AT_ONCE))
    return mean / INT8_SCALE, np.asarray(sum(part.T @ part for part in parts)) / (len(cells) * INT8_SCALE**2)
