"""Embedders: pictures in, named feature maps out."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from edgewatch.config.inference import InferenceSettings
from edgewatch.errors import EdgewatchError
from edgewatch.types import FeatureMaps, Floats, Pixels, Size
from edgewatch.vision.builtin import BUILT_INS, built_in_graph
from edgewatch.vision.graphs.builder import IMAGE, cut
from edgewatch.vision.sessions import Session

VECTOR = "vector"


@dataclass(frozen=True)
class EmbedderTraits:
    strides: dict[str, int]
    """Each map's cell, in pixels of the input."""
    novelty_maps: tuple[str, ...]
    pixels: int
    size_multiple: int


BUILT_IN_TRAITS = {
    "resnet18": EmbedderTraits(
        {"stage1": 4, "stage2": 8, "stage3": 16, "stage4": 32}, ("stage2", "stage3"), 640 * 360, 16
    ),
    "dinov2-small": EmbedderTraits({"patches": 14}, ("patches",), 448 * 252, 14),
}


def size_for(source_wh: Size, pixels: float, multiple: int) -> Size:
    """About `pixels` pixels in the source's shape, with each side a whole number of `multiple`."""
    scale = math.sqrt(pixels / math.prod(source_wh))
    width, height = (max(1, round(side * scale / multiple)) * multiple for side in source_wh)
    return width, height


class Embedder:
    """Thread-safe."""

    def __init__(
        self, name: str, checksum: str, traits: EmbedderTraits, read: Callable[[], bytes], settings: InferenceSettings
    ) -> None:
        self.name = name
        self.checksum = checksum
        self.traits = traits
        self.novelty_maps = traits.novelty_maps
        self._read = read
        self._settings = settings
        self._sessions: dict[frozenset[str], Session] = {}
        self._lock = threading.Lock()
        self._session(self.novelty_maps)

    @property
    def device(self) -> str:
        return self._session(self.novelty_maps).device

    def input_size(self, source_wh: Size) -> Size:
        """The pixel budget in the source's shape. A smaller source is not enlarged."""
        return size_for(source_wh, min(self.traits.pixels, math.prod(source_wh)), self.traits.size_multiple)

    def embed(self, images: Sequence[Pixels], names: Sequence[str] | None = None) -> list[FeatureMaps]:
        """The named maps, by default novelty's, of BGR images that have one size."""
        if not len(images):
            return []
        names = list(names or self.novelty_maps)
        outputs = self._session(names).run({IMAGE: np.stack(images)}, names)
        return [dict(zip(names, maps, strict=True)) for maps in zip(*outputs, strict=True)]

    def vectors(self, images: Sequence[Pixels]) -> Floats:
        """(images, dimensions): one vector for each whole image, not normalised."""
        return np.array([maps[VECTOR] for maps in self.embed(images, [VECTOR])], np.float32)

    def graph(self, names: Sequence[str]) -> onnx.ModelProto:
        """A graph that computes only the named maps."""
        if unknown := set(names) - {*self.traits.strides, VECTOR}:
            raise EdgewatchError(f"{self.name} has no map {min(unknown)}. It has: {', '.join(self.traits.strides)}.")
        return cut(onnx.load_from_string(self._read()), names)

    def _session(self, names: Sequence[str]) -> Session:
        key = frozenset(names)
        with self._lock:
            if key not in self._sessions:
                self._sessions[key] = Session(self.graph(sorted(key)).SerializeToString(), self._settings)
            return self._sessions[key]


def load_embedder(settings: InferenceSettings, name: str | None = None) -> Embedder:
    """A built-in embedder or the one that a card describes. Default: the one in `settings`."""
    name = name or settings.embedder
    model = BUILT_INS[name]
    return Embedder(
        name, model.checksum, BUILT_IN_TRAITS[name], lambda: built_in_graph(model, settings.models_dir), settings
    )
