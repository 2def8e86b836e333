"""A camera's pictures as cells, at one input size for as long as its reference lasts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from edgewatch.analysis.motion.movers import Movers, find_movers, flow_size
from edgewatch.analysis.motion.parameters import MotionParameters
from edgewatch.analysis.novelty.cells import EmbeddedSample, describe
from edgewatch.analysis.overlays.painting import painted_out
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Box, FeatureMaps, Floats, Picture, Pixels, Sample, Size
from edgewatch.inference.embedder import Embedder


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

    def luma(self, picture: Picture, size_wh: Size | None = None) -> Pixels:
        return painted_out(cropped(picture, self.crop).luma(size_wh or self.input_wh), self._overlays, self.crop)

    def vectors(self, maps: FeatureMaps) -> Floats:
        return describe(maps, self._embedder.novelty_maps)

    def embed(self, time: datetime, picture: Picture) -> tuple[EmbeddedSample, Floats]:
        """Embed a picture at once, on this thread."""
        pixels = self.pixels(picture)
        vectors = self.vectors(self._embedder.embed([pixels])[0])
        return EmbeddedSample.of(time, vectors, pixels, picture), vectors

    def movers(self, sample: Sample, parameters: MotionParameters) -> Movers | None:
        """Decode the frames next to a sample, and find what moves in it."""
        if not (burst := sample.burst()):
            return None
        size_wh = flow_size(self.input_wh, parameters)
        nearby = [(frame.offset_seconds, self.luma(frame.picture, size_wh)) for frame in burst]
        return find_movers(self.luma(sample.picture, size_wh), nearby, parameters)
