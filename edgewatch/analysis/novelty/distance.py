"""How far a sample is from a set of frames, cell by cell.

There are five measures, because each is blind to what another sees:
- `anywhere`: a patch that looks like nothing in any part of those frames. A new thing.
- `lasting`: the same, but only where it stays. Passers-by do not raise its threshold, so it finds fainter things.
- `in_place`: an area that differs from what those frames show there, above all when what they show there is now
  nowhere in the picture. A thing taken away, or in the wrong place.
- `scene`: most of the picture differs at once. Snow, or the lights off.
- `motion`: something moves unlike what usually moves there. The scorer adds it from the frames next to the sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.novelty.cells import INT8_SCALE, EmbeddedSample, Mask, as_bytes, look_distances, unit
from edgewatch.analysis.novelty.likeness import largest_products
from edgewatch.analysis.novelty.parameters import DEFAULTS, DistanceParameters, ReferenceParameters
from edgewatch.core.types import Floats

MEASURES = 5
ANYWHERE, LASTING, IN_PLACE, SCENE, MOTION = range(MEASURES)

# Only the farthest cells decide anything, and a distance only falls as frames are added. So the nearest-looking
# frames are searched for many cells, and the others only for those that are still unexplained.
_SEARCHED_CELLS = (384, 256, 128, 96, 64, 64, 48, 48, 32)
_FEWEST_SEARCHED = 4
_SEARCHED_AMONG_PASSING = 64
_PLAINLY_ORDINARY = 0.04
_ALIKE, _LOOK_NOISE = 1.5, 0.02
_COLOUR_WEIGHT = 0.5 / 255


@dataclass(frozen=True, eq=False)
class Distances:
    """How far each cell of a sample is from the reference."""

    anywhere: Floats
    """(rows, columns): to the nearest cell at any position."""
    here: Floats
    """(rows, columns): to the nearest cell at the same position."""
    missing: Floats
    """(rows, columns): from what is usually at that position to the sample's nearest cell at any position."""
    scene: float
    watched: Mask
    earlier: Floats | float = 1.0
    """(rows, columns): the least `anywhere` of the samples just before."""
    motion: Floats | float = 0.0
    """(rows, columns): how many times more than is usual there a cell moves."""
    parameters: DistanceParameters = DEFAULTS.distance

    @cached_property
    def prominent(self) -> Floats:
        """`anywhere`, less what odd light and a passer-by on new ground add to it."""
        anywhere, limits = self.anywhere, self.parameters
        surroundings = cv2.GaussianBlur(anywhere, (0, 0), limits.surroundings_cells, borderType=cv2.BORDER_REFLECT)
        moved = (self.here - anywhere - limits.moved_above_medians * np.median(self.here[self.watched])).clip(0)
        return np.asarray(anywhere - limits.surroundings_share * surroundings - limits.moved_share * moved).clip(0)

    @cached_property
    def lasting(self) -> Floats:
        return np.minimum(self.anywhere, self.earlier)

    @cached_property
    def in_place(self) -> Floats:
        """(rows, columns): over 3x3 cells, above the level that the light gives the whole frame."""
        changed = np.sqrt(self.here * self.missing)
        above = np.where(self.watched, changed - np.median(changed[self.watched]), 0).astype(np.float32)
        return np.asarray(cv2.blur(above, (3, 3), borderType=cv2.BORDER_REFLECT)).clip(0) * self.watched

    @property
    def lasting_level(self) -> float:
        return _peak(self.lasting, self.parameters.lasting_cells)

    @cached_property
    def levels(self) -> Floats:
        """One number for each measure."""
        anywhere = _peak(self.prominent, self.parameters.prominent_cells)
        return np.array([anywhere, self.lasting_level, self.in_place.max(), self.scene, np.max(self.motion)])


def _peak(distances: Floats, cells: int) -> float:
    return float(np.sort(distances, axis=None)[-cells:].mean())


def same_place(vectors: Floats, other: EmbeddedSample, cells: Mask) -> Floats:
    """The distance of each of those cells to the other frame's cell there."""
    return 1 - np.vecdot(vectors[cells], other.cells[cells].astype(np.float32)) / INT8_SCALE


def colour_distance(sample: EmbeddedSample, other: EmbeddedSample, watched: Mask) -> float:
    return float(np.median(cv2.absdiff(sample.colours, other.colours)[watched].mean(axis=1))) * _COLOUR_WEIGHT


def scene_distance(sample: EmbeddedSample, vectors: Floats, others: Sequence[EmbeddedSample], watched: Mask) -> float:
    return min(
        float(np.median(same_place(vectors, other, watched))) + colour_distance(sample, other, watched)
        for other in others
    )


def missing_distances(
    sample: EmbeddedSample, vectors: Floats, frames: Sequence[EmbeddedSample], parameters: ReferenceParameters
) -> Floats:
    """Return `missing`. What the nearest-looking frames agree on outweighs, in their sum, whatever came and went."""
    usual = np.zeros(vectors.shape, np.int16)
    looks = look_distances(
        sample.signature[None], np.stack([frame.signature for frame in frames[: parameters.usual_frames]])
    )[0]
    # Summed with snowless frames, a few snowy ones would agree on nothing.
    alike = np.flatnonzero(looks <= _ALIKE * looks[:2].max() + _LOOK_NOISE).tolist()
    for position in alike:
        usual += frames[position].cells
    queries = unit(usual.astype(np.float32))
    missing = 1 - np.vecdot(queries, vectors)
    if (changed := missing > _PLAINLY_ORDINARY).any():
        missing[changed] = _to_nearest(as_bytes(queries[changed]), sample.cells)
    return missing.clip(0) * min(1.0, len(alike) / parameters.frames_for_a_fixture)


def cell_distances(
    sample: EmbeddedSample, vectors: Floats, frames: Sequence[EmbeddedSample], watched: Mask
) -> tuple[Floats, Floats]:
    """`anywhere` and `here`, against frames that come nearest-looking first. Unwatched cells are at 0."""
    queries = _rows(sample.cells)
    here = watched.ravel().astype(np.float32)
    anywhere = here.copy()
    for rank, frame in enumerate(frames):
        if not (unlike := here > _PLAINLY_ORDINARY).any():
            break
        here[unlike] = np.minimum(here[unlike], same_place(vectors, frame, unlike.reshape(watched.shape)))
        np.minimum(anywhere, here, out=anywhere)
        unexplained = max(_FEWEST_SEARCHED, int(np.count_nonzero(anywhere > _PLAINLY_ORDINARY)))
        farthest = np.argsort(anywhere)[-min(unexplained, _SEARCHED_CELLS[min(rank, len(_SEARCHED_CELLS) - 1)]) :]
        anywhere[farthest] = np.minimum(anywhere[farthest], _to_nearest(queries[farthest], frame.cells))
    return anywhere.clip(0).reshape(watched.shape), here.clip(0).reshape(watched.shape)


def standing_out(frame: EmbeddedSample, cells: Mask, around: Mask) -> float:
    """Return how far those cells are, on average, from the nearest of the cells around them."""
    return float(_to_nearest(frame.cells[cells], frame.cells[around]).mean())


def most_changed(frame: EmbeddedSample, others: Sequence[EmbeddedSample], count: int) -> tuple[NDArray[np.intp], ...]:
    """The rows and columns where the frame differs most from the others: people, cars and whatever else passed."""
    likeness = sum(np.einsum("rcd,rcd->rc", frame.cells, other.cells, dtype=np.int32) for other in others)
    return np.unravel_index(np.argsort(likeness, axis=None)[:count], frame.cells.shape[:2])


def with_passing_cells(sample: EmbeddedSample, anywhere: Floats, passing: NDArray[np.int8]) -> Floats:
    """Lower `anywhere` by what passed in other frames. A few frames show all the background, but not every pose."""
    farthest, lowered = np.argsort(anywhere, axis=None)[-_SEARCHED_AMONG_PASSING:], anywhere.flatten()
    lowered[farthest] = np.minimum(lowered[farthest], _to_nearest(_rows(sample.cells)[farthest], passing).clip(0))
    return lowered.reshape(anywhere.shape)


def _to_nearest(queries: NDArray[np.int8], cells: NDArray[np.int8]) -> Floats:
    return 1 - largest_products(queries, _rows(cells)).astype(np.float32) / INT8_SCALE**2


def _rows(grid: NDArray[Any]) -> NDArray[Any]:
    return grid.reshape(-1, grid.shape[-1])
