"""From distances to novelty, a heat map and regions."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from edgewatch.analysis.novelty.cells import Grid, Mask
from edgewatch.analysis.novelty.distance import ANYWHERE, IN_PLACE, LASTING, MOTION, SCENE, Distances
from edgewatch.core.geometry import Outline, covered_cells
from edgewatch.core.types import Floats, Region, Score

WARM = 0.8
"""The novelty down to which a region extends around its far cells."""
_HALO = 0.5
_MOST_REGIONS = 12


def grown(mask: Mask, cells: int = 1) -> Mask:
    """Return the mask with the cells around it, whose features also see what lies in it."""
    return cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8), iterations=cells).astype(bool)


def watched_cells(grid: Grid, ignore: Iterable[Outline]) -> Mask:
    return ~grown(covered_cells(ignore, (grid.rows, grid.columns), grid.area))


@dataclass(frozen=True, eq=False)
class Gauge:
    """A camera's thresholds, applied to a sample's distances."""

    thresholds: Floats
    grid: Grid

    def new_thing_heat(self, distances: Distances) -> Floats:
        """Return (rows, columns) of novelty by the two measures that find a thing never seen before."""
        anywhere = np.minimum(distances.prominent, distances.levels[ANYWHERE]) / self.thresholds[ANYWHERE]
        return np.maximum(anywhere, np.minimum(distances.lasting, distances.levels[LASTING]) / self.thresholds[LASTING])

    def heat(self, distances: Distances) -> Floats:
        """Return (rows, columns) of novelty, the whole scene's aside. No cell is hotter than the sample."""
        # The square root keeps a large but plain change from outranking a thing never seen before.
        looks = np.maximum(self.new_thing_heat(distances), np.sqrt(distances.in_place / self.thresholds[IN_PLACE]))
        return np.asarray(np.maximum(looks, distances.motion / self.thresholds[MOTION]), np.float32)

    def scene_novelty(self, scene_distance: float) -> float:
        return float(np.cbrt(scene_distance / self.thresholds[SCENE]))

    def regions(self, heat: Floats, above: float = 1.0) -> list[Region]:
        """Around each group of cells hotter than `above`, hottest first."""
        warm = heat > WARM * above
        # A gap of one cell does not cut a thing in two.
        groups = cv2.connectedComponents(cv2.dilate(warm.astype(np.uint8), np.ones((2, 2), np.uint8)))[1] * warm
        found = []
        for group in np.unique(groups[heat > above]):
            peak = float(heat[groups == group].max())
            # Features see well past their cell, so a glaring thing has a wide halo.
            found.append(Region(self.grid.box((groups == group) & (heat >= _HALO * peak), margin=0.5), peak))
        return sorted(found, key=lambda region: -region.novelty)[:_MOST_REGIONS]

    def score(self, distances: Distances, *, learning: bool = False) -> Score:
        heat, scene = self.heat(distances), self.scene_novelty(distances.scene)
        regions = self.regions(heat)
        if scene > 1:
            # A strange thing in a strange scene is stranger than either.
            regions = [*(Region(r.xyxy, r.novelty * scene) for r in regions), Region(self.grid.area, scene)]
            heat = np.maximum(heat, distances.watched, dtype=np.float32) * np.float32(scene)
        threshold = float(self.thresholds[ANYWHERE])
        # Below its threshold a broad measure says little about the sample, and would only blur the ranking.
        look, motion = (distances.levels / self.thresholds)[[ANYWHERE, MOTION]]
        # Whichever of two ordinary levels happens to be higher is mostly noise, so both have a say.
        novelty = float(heat.max()) if regions else np.hypot(look, motion) / 2**0.5 if motion else look
        return Score(float(novelty * threshold), threshold, heat, tuple(regions), self.grid.area, learning)
