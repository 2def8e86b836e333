"""Finding more things like one that a person has boxed, by matching a template of the embedder's features."""

import numpy as np
import scipy  # Its parts load when first used, which keeps them out of the start.

from edgewatch.core.geometry import as_boxes, box_areas, iou
from edgewatch.core.types import Box, Detections, Floats, Picture
from edgewatch.inference.embedder import Embedder, size_for
from edgewatch.training.projection import stacked

_EXAMPLE_SIDE = 48
"""Pixels across the example when it is embedded: a few cells."""
_FEWEST_PIXELS, _MOST_PIXELS = 320 * 180, 1280 * 720
_MOST_BOXES = 50
_SAME_THING_IOU = 0.25
_LEAST_LIKENESS = 0.3
_CLEAR_DROP = 0.08
"""A fall in likeness from one match to the next that marks where the thing's own kind ends."""
_JOINING = 3


class Template:
    """A boxed thing's features, weighted towards its middle since the corners of a box show the ground."""

    def __init__(self, picture: Picture, xyxy: Box, embedder: Embedder) -> None:
        pixels = min(max(_EXAMPLE_SIDE**2 / max(float(box_areas(xyxy)[0]), 1e-6), _FEWEST_PIXELS), _MOST_PIXELS)
        self._embedder, self._size_wh = embedder, size_for(picture.size_wh, pixels, embedder.card.size_multiple)
        cells, self._box = self._cells(picture), np.array(xyxy)
        grid = np.array(cells.shape[:2])
        self._corner = np.minimum(np.rint(self._box[1::-1] * grid), grid - 1).astype(int)
        height, width = self._shape = np.maximum(np.rint(self._box[:1:-1] * grid).astype(int) - self._corner, 1)
        self._weights = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1]).astype(np.float32)
        windows = self._windows(cells)
        self._features = windows[tuple(self._corner + self._shape // 2)]
        places, likeness, boxes = self._matches(cells, taken=[xyxy])
        self.threshold = _LEAST_LIKENESS
        """The likeness from which a match is probably of the same kind."""
        drops = np.flatnonzero(-np.diff(likeness) >= _CLEAR_DROP)
        self.is_distinct = bool(drops.size)
        """Its look-alikes stand clearly apart from the rest of the picture."""
        if self.is_distinct:
            self.threshold = float(likeness[drops[-1] : drops[-1] + 2].mean())
        else:
            # The kind is a varied one, so the best matches join the example, which then is not just one red car.
            self._features = np.mean([self._features, *windows[tuple(places[:_JOINING].T)]], axis=0)
            _, likeness, boxes = self._matches(cells, taken=[xyxy])
        self.look_alikes: list[Box] = [tuple(box) for box in boxes[likeness >= self.threshold].tolist()]
        """The other such things in the example's own picture, the likeliest first."""

    def find(self, picture: Picture, label: str) -> Detections:
        """The matches in another picture of the same view, with a confidence that is 0.5 at `threshold`."""
        _, likeness, boxes = self._matches(self._cells(picture), taken=[])
        confidence = np.interp(likeness, [_LEAST_LIKENESS, self.threshold, 1], [0, 0.5, 1]).astype(np.float32)
        return Detections(boxes, confidence[:, None], (label,))

    def _cells(self, picture: Picture) -> Floats:
        """(rows, columns, channels) on the finest map's grid, less what all of the picture has in common."""
        [maps] = self._embedder.embed([picture.bgr(self._size_wh)], names := self._embedder.card.maps)
        units = [maps[name] / np.linalg.norm(maps[name], axis=2, keepdims=True).clip(1e-6) for name in names]
        cells = stacked(units)
        return (cells - cells.mean(axis=0)).reshape(*units[0].shape[:2], -1)

    def _windows(self, cells: Floats) -> Floats:
        """(rows, columns, channels, height, width): what a box centred on each cell holds."""
        padded = np.pad(cells, [*((side // 2, (side - 1) // 2) for side in self._shape), (0, 0)])
        return np.lib.stride_tricks.sliding_window_view(padded, self._weights.shape, axis=(0, 1))

    def _matches(self, cells: Floats, taken: list[Box]) -> tuple[Floats, Floats, Floats]:
        """The cell, the likeness (a weighted cosine) and the box of each match, the likeliest first."""
        windows, weighted = self._windows(cells), self._features * self._weights
        products = sum(windows[..., y, x] @ weighted[:, y, x] for y, x in np.ndindex(self._weights.shape))
        energy = scipy.ndimage.correlate((cells**2).sum(axis=2), self._weights, mode="constant")
        likeness = products / np.sqrt(np.maximum(energy * (weighted * self._features).sum(), 1e-12))
        peaks = np.argwhere((likeness == scipy.ndimage.maximum_filter(likeness, 3)) & (likeness >= _LEAST_LIKENESS))
        places: list[Floats] = []
        boxes = list(taken)
        for peak in peaks[np.argsort(-likeness[tuple(peaks.T)])]:
            down, across = (peak - self._corner - self._shape // 2) / likeness.shape
            box = (self._box + [across, down] * 2).clip(0, 1)
            if len(places) < _MOST_BOXES and iou(box, boxes).max(initial=0) < _SAME_THING_IOU:
                places.append(peak)
                boxes.append(box)
        found = np.array(places, int).reshape(-1, 2)
        return found, likeness[tuple(found.T)], as_boxes(boxes[len(taken) :])


def find_look_alikes(picture: Picture, xyxy: Box, embedder: Embedder) -> list[Box]:
    """Boxes of the same size elsewhere in the picture whose content resembles that of `xyxy`, the likeliest first."""
    return Template(picture, xyxy, embedder).look_alikes
