"""The ONNX embedders as encoders of whole images and of regions."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from threading import Lock

import numpy as np

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.cluster import loaded_once, on_a_worker
from edgewatch.core.geometry import intersections
from edgewatch.core.types import Box, Floats, Picture, Pixels
from edgewatch.corpus.embedding.encoder import Encoder, on_one_thread
from edgewatch.datasets.arrays import unit_rows
from edgewatch.inference.builtin import BUILT_INS
from edgewatch.inference.embedder import BUILT_IN_CARDS, Embedder, load_embedder, size_for

_WHOLE_IMAGE_PIXELS = 224 * 224
_WHOLE_IMAGE_SIDE = 384
_MOST_OBLONG = 4


def _squares(side: float) -> list[Box]:
    corners = np.arange(0, 1 - side + 1e-6, side / 2).tolist()
    return [(x, y, x + side, y + side) for y in corners for x in corners]


WINDOWS = _squares(1) + _squares(1 / 2) + _squares(1 / 4)
"""The parts of each image that a region is compared with."""


class Network:
    """An ONNX embedder. A built-in one is loaded only when the cache lacks something."""

    def __init__(self, settings: InferenceSettings, name: str) -> None:
        self._settings, self._name = settings, name
        self._load, self._loading = cache(lambda: load_embedder(on_one_thread(settings), name)), Lock()
        built_in = name in BUILT_IN_CARDS
        self._card = BUILT_IN_CARDS[name] if built_in else self.embedder.card
        checksum = BUILT_INS[name].checksum if built_in else self.embedder.checksum
        sizes = self._card.input_size, self._card.size_multiple, self._card.pixels
        self._key = f"{checksum} {sizes} {settings.full_precision}"

    def __reduce__(self) -> tuple[object, ...]:
        name = self._name if self._name in BUILT_IN_CARDS else str(Path(self._name).expanduser().absolute())
        return loaded_once, (Network, on_a_worker(self._settings), name)

    @property
    def embedder(self) -> Embedder:
        with self._loading:
            return self._load()

    def whole_images(self) -> Encoder:
        return Encoder(
            f"whole 3 {self._key}",
            lambda picture: self._scaled(picture, _WHOLE_IMAGE_PIXELS),
            lambda images: np.concatenate([self.embedder.vectors(batch) for batch in self._batches(images)]),
            settings=self._settings,
            side=max(self._card.input_size or [_WHOLE_IMAGE_SIDE]),
        )

    def windows(self) -> Encoder:
        """Each image's vectors for `WINDOWS`, end to end."""
        return Encoder(
            f"windows 2 {self._key}",
            lambda picture: self._scaled(picture, self._card.pixels),
            lambda images: self._pooled(images, WINDOWS).reshape(len(images), -1),
            np.float16,
            self._settings,
        )

    def region(self, picture: Picture, box: Box) -> Floats:
        return self._pooled([self._scaled(picture, self._card.pixels)], [box])[0, 0]

    def _batches(self, images: Sequence[Pixels]) -> list[Sequence[Pixels]]:
        """On a CPU a batch saves nothing, and its larger buffers cost page faults."""
        return [[image] for image in images] if self.embedder.device == "cpu" else [images]

    def _scaled(self, picture: Picture, pixels: int) -> Pixels:
        width, height = picture.size_wh
        shape = min(width, _MOST_OBLONG * height), min(height, _MOST_OBLONG * width)
        return picture.bgr(self._card.input_size or size_for(shape, pixels, self._card.size_multiple))

    def _pooled(self, images: Sequence[Pixels], boxes: Sequence[Box]) -> Floats:
        """(images, boxes, dims): the mean of the last map's cells in each box."""
        name = self._card.maps[-1]
        maps = [found[name] for batch in self._batches(images) for found in self.embedder.embed(batch, [name])]
        rows, columns, dims = maps[0].shape
        cells = [(x / columns, y / rows, (x + 1) / columns, (y + 1) / rows) for y, x in np.ndindex(rows, columns)]
        shares = intersections(boxes, cells)
        return np.array([unit_rows(shares @ unit_rows(grid.reshape(-1, dims))) for grid in maps])
