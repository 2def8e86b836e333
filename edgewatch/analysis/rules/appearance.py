"""Finding a thing again by how it looks. Cells are (rows, columns, dimensions) unit vectors."""

from dataclasses import dataclass

import numpy as np
import scipy  # Its parts load when first used, which keeps them out of the start.

from edgewatch.analysis.novelty.cells import Grid, Mask
from edgewatch.core.geometry import as_boxes
from edgewatch.core.types import WHOLE_FRAME, Box, Detections, Floats


@dataclass(frozen=True)
class AppearanceParameters:
    match_score: float = 0.35
    most_cells: int = 200
    most_background_cells: int = 2000
    telling_share_of_cells: float = 0.5
    margin_likeness: float = 0.02
    """A cell must be this much more like the thing than like its scene."""


APPEARANCE = AppearanceParameters()
MATCH = APPEARANCE.match_score


@dataclass(frozen=True, eq=False)
class Appearance:
    """A thing's most telling cells, and those of the scene that it must be told from."""

    cells: Floats
    background: Floats

    @classmethod
    def of(cls, frame_cells: Floats, box: Box, ordinary_cells: Floats | None = None) -> "Appearance":
        within = _cells_in(box, frame_cells)
        around = frame_cells[~scipy.ndimage.binary_dilation(within)]
        ordinary = [] if ordinary_cells is None else [ordinary_cells.reshape(-1, frame_cells.shape[2])]
        background = _thinned(np.concatenate([around, *ordinary]), APPEARANCE.most_background_cells)
        cells = frame_cells[within]
        # A box also holds ground and sky, which would match everywhere.
        telling = np.argsort(_nearest(cells, background))[
            : max(1, round(APPEARANCE.telling_share_of_cells * len(cells)))
        ]
        return cls(_thinned(cells[telling], APPEARANCE.most_cells), background)

    def find(self, frame_cells: Floats) -> Detections:
        """Patches that are more like the thing than like its scene, scored by how much of the thing they show."""
        rows, columns, dimensions = frame_cells.shape
        cells = frame_cells.reshape(-1, dimensions)
        likeness = cells @ self.cells.T
        best, usual = likeness.max(axis=1), _nearest(self.cells, self.background)
        likely, margins = best > usual[likeness.argmax(axis=1)], np.zeros(len(cells))
        margins[likely] = best[likely] - _nearest(cells[likely], self.background)
        patches, count = scipy.ndimage.label(
            margins.reshape(rows, columns) > APPEARANCE.margin_likeness, np.ones((3, 3))
        )
        boxes, scores = [], []
        for number in range(1, count + 1):
            boxes.append(Grid(rows, columns, WHOLE_FRAME).box(patches == number))
            gain = (likeness[patches.ravel() == number].max(axis=0) - usual) / np.maximum(1 - usual, 1e-3)
            scores.append(gain.clip(0).mean() ** 0.5)
        return Detections(as_boxes(boxes), np.array(scores, np.float32).reshape(-1, 1), ("appearance",))


def _cells_in(box: Box, frame_cells: Floats) -> Mask:
    rows, columns, _ = frame_cells.shape
    within = Grid(rows, columns, WHOLE_FRAME).mask([box])
    centre = np.clip([(box[1] + box[3]) / 2 * rows, (box[0] + box[2]) / 2 * columns], 0, [rows - 1, columns - 1])
    within[tuple(centre.astype(int))] = True
    return within


def _nearest(cells: Floats, others: Floats) -> Floats:
    return (cells @ others.T).max(axis=1, initial=0.0)


def _thinned(cells: Floats, most: int) -> Floats:
    return cells[np.linspace(0, len(cells) - 1, most).astype(int)] if len(cells) > most else cells
