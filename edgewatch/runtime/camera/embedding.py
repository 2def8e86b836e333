"""A camera's pictures as cells, at one input size for as long as its reference lasts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.novelty.cells import EmbeddedSample, as_bytes, describe, pooled
from edgewatch.analysis.novelty.decoys import with_decoys
from edgewatch.analysis.overlays.painting import painted_out
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Box, FeatureMaps, Floats, Picture, Pixels, Size
from edgewatch.inference.embedder import Embedder

_SHOWS_A_DECOY = 0.3


@dataclass(frozen=True, eq=False)
class EmbedderInput:
    """A picture as the embedder takes it, with the camera embedder that made it."""

    embedder: "CameraEmbedder"
    pixels: Pixels


class CameraEmbedder:
    """The shared embedder with one camera's crop, input size and burnt-in text. It never changes."""

    def __init__(self, embedder: Embedder, crop: Box, input_wh: Size, overlays: tuple[Box, ...] = ()) -> None:
        self._embedder, self.crop, self.input_wh, self._overlays = embedder, crop, input_wh, overlays

    @classmethod
    def suited_to(cls, picture: Picture, embedder: Embedder, crop: Box, overlays: tuple[Box, ...] = ()) -> Self:
        return cls(embedder, crop, embedder.input_size(cropped(picture, crop).size_wh), overlays)

    def pixels(self, picture: Picture) -> Pixels:
        return painted_out(cropped(picture, self.crop).bgr(self.input_wh), self._overlays, self.crop)

    def input(self, picture: Picture) -> EmbedderInput:
        return EmbedderInput(self, self.pixels(picture))

    def luma(self, picture: Picture) -> Pixels:
        return painted_out(cropped(picture, self.crop).luma(self.input_wh), self._overlays, self.crop)

    def vectors(self, maps: FeatureMaps) -> Floats:
        return describe(maps, self._embedder.novelty_maps)

    def embed(self, time: datetime, picture: Picture) -> tuple[EmbeddedSample, Floats]:
        """At once, on this thread."""
        pixels = self.pixels(picture)
        vectors = self.vectors(self._embedder.embed([pixels])[0])
        return EmbeddedSample.of(time, vectors, pixels, picture), vectors

    def decoy_cells(self, pixels: Pixels, seed: int) -> NDArray[np.int8]:
        """(cells, dimensions) of made-up things on that picture. At once, on this thread."""
        drawn, covered = with_decoys(pixels, np.random.default_rng(seed))
        vectors = self.vectors(self._embedder.embed([drawn])[0])
        rows, columns, _ = vectors.shape
        return as_bytes(vectors[pooled(covered[..., None], (columns, rows))[..., 0] > _SHOWS_A_DECOY])
