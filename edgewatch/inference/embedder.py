"""Embedders: pictures in, named feature maps out."""

import hashlib
import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.pictures import resize
from edgewatch.core.types import FeatureMaps, Floats, Pixels, Size
from edgewatch.errors import EdgewatchError
from edgewatch.inference.builtin import BUILT_INS, built_in_graph
from edgewatch.inference.cards import EmbedderCard, read_card, read_graph
from edgewatch.inference.graphs.adapter import adapt_embedder, fixed_shape
from edgewatch.inference.graphs.builder import CELLS, IMAGE, VECTOR, subgraph
from edgewatch.inference.sessions import Session, describe_shapes

BUILT_IN_CARDS = {
    "resnet18": EmbedderCard(
        layout="edgewatch",
        maps=("stage2", "stage3"),
        novelty_maps=(CELLS,),
        vector=VECTOR,
        pixels=640 * 360,
        size_multiple=16,
    ),
    "dinov2-small": EmbedderCard(
        layout="edgewatch", maps=("patches",), vector=VECTOR, pixels=448 * 252, size_multiple=14
    ),
}
_LEAST_UPRIGHT_WIDTH, _MOST_ENLARGED = 320, 1.5
"""A small stream on its side is so few cells wide that a bag would fill less than one."""


def size_for(source_wh: Size, pixels: float, multiple: int) -> Size:
    """About `pixels` pixels in the source's shape, with each side a whole number of `multiple`."""
    scale = math.sqrt(pixels / math.prod(source_wh))
    width, height = (max(1, round(side * scale / multiple)) * multiple for side in source_wh)
    return width, height


class Embedder:
    """Thread-safe. `card` describes the graphs that `graph` gives, so the two can be saved as a new embedder."""

    def __init__(
        self,
        name: str,
        checksum: str,
        card: EmbedderCard,
        read: Callable[[], bytes],
        settings: InferenceSettings,
        one_at_a_time: bool = False,
    ) -> None:
        self.name = name
        self.checksum = checksum
        self.card = card
        self.novelty_maps = card.novelty_maps or card.maps
        self._read = read
        self._settings = settings
        self._one_at_a_time = one_at_a_time
        self._sessions: dict[frozenset[str], Session] = {}
        self._lock = threading.Lock()
        self.device = self._session(card.all_maps).device

    def input_size(self, source_wh: Size) -> Size:
        """The pixel budget in the source's shape. A smaller source is enlarged only if upright and narrow."""
        width, height = source_wh
        scale = min(max(1.0, _LEAST_UPRIGHT_WIDTH / width), _MOST_ENLARGED) if height > width else 1.0
        pixels = min(self.card.pixels, width * height * scale**2)
        return self.card.input_size or size_for(source_wh, pixels, self.card.size_multiple)

    def embed(self, images: Sequence[Pixels], names: Sequence[str] | None = None) -> list[FeatureMaps]:
        """The named maps, by default those of novelty and training, of BGR images that have one size."""
        if not len(images):
            return []
        if self._one_at_a_time and len(images) > 1:
            return [self.embed([image], names)[0] for image in images]
        batch = np.stack([resize(image, self.card.input_size) for image in images])
        outputs = self._session(names or self.card.all_maps).run({IMAGE: batch})
        return [{name: maps[index] for name, maps in outputs.items()} for index in range(len(images))]

    def vectors(self, images: Sequence[Pixels]) -> Floats:
        """(images, dimensions): one vector for each whole image, not normalised."""
        return np.array([maps[VECTOR] for maps in self.embed(images, [VECTOR])], np.float32)

    def graph(self, names: Sequence[str]) -> onnx.ModelProto:
        """A graph that computes only the named outputs."""
        model = onnx.load_from_string(self._read())
        outputs = [output.name for output in model.graph.output]
        if unknown := set(names).difference(outputs):
            raise EdgewatchError(f"{self.name} has no map {min(unknown)}. It has: {', '.join(outputs)}.")
        return subgraph(model, names)

    def _session(self, names: Sequence[str]) -> Session:
        key = frozenset(names)
        with self._lock:
            if key not in self._sessions:
                self._sessions[key] = Session(self.name, self.graph(names), self._settings)
            return self._sessions[key]


def load_embedder(settings: InferenceSettings, name: str | None = None) -> Embedder:
    """A built-in embedder or the one that a card describes. Default: the one in `settings`."""
    name = name or settings.embedder
    if name not in BUILT_IN_CARDS:
        return _load_own(Path(name), settings)
    model = BUILT_INS[name]
    return Embedder(
        name, model.checksum, BUILT_IN_CARDS[name], lambda: built_in_graph(model, settings.models_dir), settings
    )


def _load_own(path: Path, settings: InferenceSettings) -> Embedder:
    card = read_card(path, EmbedderCard)
    own = read_graph(card)
    model = onnx.load_from_string(own)
    one_at_a_time, fixed_size = fixed_shape(model, card)
    graph = adapt_embedder(model, card).SerializeToString()
    feeding = repr((card.layout, card.maps, card.novelty_maps, card.vector, card.rgb, card.mean, card.std))
    adapted = card.model_copy(update={"layout": "edgewatch", "vector": VECTOR, "input_size": fixed_size})
    checksum = hashlib.sha256(own + feeding.encode()).hexdigest()
    embedder = Embedder(path.stem, checksum, adapted, lambda: graph, settings, one_at_a_time)

    width, height = embedder.input_size((640, 320))
    [maps] = embedder.embed([np.zeros((height, width, 3), np.uint8)])
    for cells in maps.values():
        # A grid has the picture's shape, give or take a cell. Channels mistaken for rows or columns do not.
        if cells.ndim != 3 or abs(cells.shape[1] * height / width - cells.shape[0]) > 1.5:
            raise EdgewatchError(
                f"{path} says layout: {card.layout}, but for a {width}x{height} picture that gives "
                f"{describe_shapes(maps)}, which is not (rows, columns, channels)."
            )
    return embedder
