"""A camera's pictures as cells, at one input size for as long as its reference lasts."""

from datetime import datetime
from typing import Self

from edgewatch.pictures import cropped
from edgewatch.types import Box, FeatureMaps, Floats, Picture, Pixels, Size
from edgewatch.vision.embedder import Embedder
from edgewatch.watch.cells import EmbeddedSample, describe


class CameraEmbedder:
    def __init__(self, embedder: Embedder, crop: Box, input_wh: Size) -> None:
        self._embedder, self.crop, self.input_wh = embedder, crop, input_wh

    @classmethod
    def suited_to(cls, picture: Picture, embedder: Embedder, crop: Box) -> Self:
        return cls(embedder, crop, embedder.input_size(cropped(picture, crop).size_wh))

    def pixels(self, picture: Picture) -> Pixels:
        return cropped(picture, self.crop).bgr(self.input_wh)

    def luma(self, picture: Picture) -> Pixels:
        return cropped(picture, self.crop).luma(self.input_wh)

    def vectors(self, maps: FeatureMaps) -> Floats:
        return describe(maps, self._embedder.novelty_maps)

    def embed(self, time: datetime, picture: Picture) -> tuple[EmbeddedSample, Floats]:
        """At once, on this thread."""
        pixels = self.pixels(picture)
        vectors = self.vectors(self._embedder.embed([pixels])[0])
        return EmbeddedSample.of(time, vectors, pixels, picture), vectors
