"""Fitting an embedder to a set without labels, and saving it as a new one."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgewatch.core.pictures import resize
from edgewatch.core.types import Pixels
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.export import write_file
from edgewatch.corpus.methods.contrastive import Projection, retrieval, train_projection
from edgewatch.datasets import augment
from edgewatch.errors import EdgewatchError
from edgewatch.inference.cards import card_text
from edgewatch.inference.embedder import Embedder
from edgewatch.inference.graphs.builder import VECTOR, Graph

_TWINS = 4
_FEWEST_IMAGES = 20
_CARD, _MODEL = "card.yaml", "model.onnx"


@dataclass(frozen=True)
class Adaptation:
    """An embedder that was fitted to a set, and how much it gained."""

    card: Path
    """The name to give as `embedder`."""
    trained_on: int
    held_out: int
    before: float
    """The share of the held-out images' twins whose nearest image, among all those used, is their own."""
    after: float


def adapt(corpus: Corpus, out: Path | str, *, images: int = 2000) -> Adaptation:
    """Uses up to `images` of the set, a fifth of them only to measure, and writes the embedder in the folder `out`."""
    corpus.need_pictures("Adapting")
    out, embedder = Path(out), corpus.network.embedder
    if (out / _MODEL).exists() or (out / _CARD).exists() or out.is_file():
        raise EdgewatchError(f"{out} already holds a model, or is a file. Name a new folder.")
    distinct = np.unique(corpus.entries.digests, return_index=True)[1]
    rows = np.random.default_rng(0).permutation(distinct)[:images].tolist()
    if len(rows) < _FEWEST_IMAGES:
        raise EdgewatchError(f"Adapting needs at least {_FEWEST_IMAGES} different images, and has {len(rows)}.")
    encoders = [corpus.encoder, *(corpus.encoder.changed(f"twin {number}", perturb) for number in range(_TWINS))]
    views = np.stack([corpus.embed(rows, encoder) for encoder in encoders], axis=1)

    held = len(rows) // 5
    projection = train_projection(views[held:])
    gallery, twins, answers = views[:, 0], np.concatenate(views[:held, 1:]), np.repeat(np.arange(held), _TWINS)
    before, after = retrieval(twins, gallery, answers), retrieval(projection(twins), projection(gallery), answers)
    _write_embedder(embedder, projection, out)
    return Adaptation(out / _CARD, len(rows) - held, held, before, after)


def perturb(image: Pixels, rng: np.random.Generator) -> Pixels:
    """What a camera does to an unchanged scene: it sways, and its light, focus and noise vary."""
    height, width = image.shape[:2]
    share = rng.uniform(0.8, 1)
    left, top = (rng.uniform(0, 1 - share, 2) * (width, height)).astype(int)
    moved = resize(image[top : top + round(share * height), left : left + round(share * width)], (width, height))
    blurred = cv2.GaussianBlur(augment.random_light(moved, rng), (0, 0), rng.uniform(0.1, 1.5))
    return (blurred + rng.normal(0, rng.uniform(0, 6), image.shape)).clip(0, 255).astype(np.uint8)


def _write_embedder(embedder: Embedder, projection: Projection, out: Path) -> None:
    """The feature maps stay as they are; only the whole-image vector is projected."""
    model = embedder.graph([VECTOR, *embedder.card.all_maps])
    graph = Graph(model, f"adapt-{embedder.checksum[:8]}/")
    [last] = (node for node in model.graph.node if VECTOR in node.output)
    last.output[list(last.output).index(VECTOR)] = frozen = f"frozen-{embedder.checksum[:8]}"
    del model.graph.output[[output.name for output in model.graph.output].index(VECTOR)]
    centred = graph.op("Sub", graph.op("LpNormalization", frozen), projection.centre)
    graph.output(VECTOR, graph.op("MatMul", centred, projection.matrix))
    write_file(out / _MODEL, model.SerializeToString())
    write_file(out / _CARD, card_text(embedder.card.model_copy(update={"model": Path(_MODEL)})).encode())
