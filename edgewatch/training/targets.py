"""What each cell of a view should answer, and a stack of such views to draw batches from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgewatch.core.geometry import as_boxes, box_areas, centres
from edgewatch.core.types import Floats, Size
from edgewatch.review.examples import Example
from edgewatch.training.plan import TrainingPlan
from edgewatch.training.projection import STEP
from edgewatch.training.views import AugmentedView

Indices = NDArray[np.intp]

CENTRAL, NEAR = 0.3, 1e-3
"""The closeness from which a cell is at an object's centre, and from which it is around the object."""


@dataclass(frozen=True, eq=False)
class Targets:
    """What a head should answer in one view, cell by cell in reading order."""

    closeness: Floats
    """To the nearest object's centre, measured in that object's size: 1 on it, towards 0 at its edge."""
    class_id: NDArray[np.int16]
    box: Floats
    """(cells, 4) in pixels: the offset to that centre, and the object's width and height."""
    unit: Floats
    """In pixels, the size of a typical object centred here."""
    checked: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class EmbeddedView:
    """An augmented view as the head trains on it: its features and its targets."""

    example: Example
    drawn_from: frozenset[str]
    features: NDArray[np.int8]
    targets: Targets


def cell_centres(grid_hw: tuple[int, int], size_wh: Size) -> Floats:
    """(cells, 2) in pixels."""
    rows, columns = grid_hw
    places = np.mgrid[:rows, :columns][::-1].reshape(2, -1).T
    return ((places + 0.5) * size_wh / (columns, rows)).astype(np.float32)


def targets_of(view: AugmentedView, grid_hw: tuple[int, int], classes: Sequence[str], plan: TrainingPlan) -> Targets:
    height, width = view.scene.image.shape[:2]
    points = cell_centres(grid_hw, (width, height))
    in_frame = (points - view.offset) / view.scale
    checked = view.example.covers(in_frame)

    xyxy = view.scene.xyxy.clip(0, as_boxes([width, height] * 2))
    visible = box_areas(xyxy) >= 0.5 * box_areas(view.scene.xyxy)
    for sliver in xyxy[~visible]:
        checked &= ~((points >= sliver[:2]) & (points <= sliver[2:])).all(axis=1)

    closeness, class_id = np.zeros(len(points), np.float32), np.zeros(len(points), np.int16)
    box = np.ones((len(points), 4), np.float16)
    for corners, middle, name in zip(
        xyxy[visible], centres(xyxy[visible]), np.array(view.scene.names)[visible], strict=True
    ):
        size = (corners[2:] - corners[:2]).clip(1)
        # Never so narrow that an object falls between cells.
        spread = np.maximum(0.16 * size, 0.6 * width / grid_hw[1])
        to_this = np.exp(-0.5 * (((points - middle) / spread) ** 2) @ np.ones(2, np.float32))
        nearer = to_this > np.maximum(closeness, NEAR)
        closeness[nearer], class_id[nearer] = to_this[nearer], classes.index(name)
        box[nearer, :2], box[nearer, 2:] = middle - points[nearer], size
    return Targets(closeness, class_id, box, plan.unit_at(in_frame).astype(np.float16), checked)


class CellStack:
    """The cells of many embedded views of one grid, numbered through."""

    def __init__(self, embedded: Sequence[EmbeddedView], grid_hw: tuple[int, int], classes: Sequence[str]) -> None:
        self.grid_hw, self.classes = grid_hw, classes
        self.lights = np.array([view.example.light or "" for view in embedded])
        # The last row stands for whatever lies past a view's edge.
        self._features = np.concatenate([*(view.features for view in embedded), 0 * embedded[0].features[:1]])
        self.channels = self._features.shape[1]
        self.closeness = np.concatenate([view.targets.closeness for view in embedded])
        self.class_id = np.concatenate([view.targets.class_id for view in embedded])
        self.box = np.concatenate([view.targets.box for view in embedded])
        self.unit = np.concatenate([view.targets.unit for view in embedded])
        self.checked = np.concatenate([view.targets.checked for view in embedded])
        self._checked_classes = np.array([[name in one.example.classes for name in classes] for one in embedded])

    def view_of(self, cells: Indices) -> Indices:
        return cells // (self.grid_hw[0] * self.grid_hw[1])

    def neighbourhoods(self, cells: Indices, dilation: int) -> Floats:
        """(cells, 9, channels): what a 3x3 convolution sees."""
        rows, columns = self.grid_hw
        down, right = dilation * np.mgrid[-1:2, -1:2].reshape(2, 9)
        row, column = (cells // columns % rows)[:, None] + down, (cells % columns)[:, None] + right
        inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        taps = np.where(inside, cells[:, None] + down * columns + right, -1)
        return np.multiply(self._features[taps], np.float32(STEP), dtype=np.float32)

    def scores(self, cells: Indices) -> tuple[Floats, NDArray[np.bool_]]:
        """(cells, classes): the right scores, and which of them are known."""
        closeness = self.closeness[cells, None]
        own_class = self.class_id[cells, None] == np.arange(len(self.classes))
        known = self.checked[cells, None] & self._checked_classes[self.view_of(cells)]
        # The centre of a checked object is the centre of nothing else, whichever classes were checked.
        known |= (closeness > CENTRAL) | (own_class & (closeness > 0.01))
        return own_class * ((closeness - 0.1) / 0.6).clip(0, 1), known
