import numpy as np
import pytest

from edgewatch.corpus.api import adapt
from edgewatch.corpus.jobs.adapting import perturb
from edgewatch.corpus.methods.contrastive import retrieval
from edgewatch.errors import EdgewatchError
from edgewatch.inference.graphs.builder import Graph
from tests.support.corpus import opened, texture, write_image


def thumbnail_embedder(folder):
    """Its vector is a 3x3 thumbnail, so a change of light moves it a long way."""
    graph = Graph()
    planes = graph.op("AveragePool", graph.image_input(), kernel_shape=[16, 16], strides=[16, 16])
    graph.output("cells", graph.channels_last(planes))
    graph.output("vector", graph.op("Flatten", planes))
    (folder / "model.onnx").write_bytes(graph.model.SerializeToString())
    (folder / "card.yaml").write_text("{layout: edgewatch, maps: [cells], vector: vector, input_size: [48, 48]}")
    return str(folder / "card.yaml")


def test_the_new_embedder_loads_and_finds_unseen_twins_better(tmp_path):
    for seed in range(100):
        write_image(tmp_path / ("set" if seed < 60 else "unseen") / f"{seed}.png", texture(seed) // 4 + 100)
    corpus = opened(tmp_path / "set", tmp_path / "data", embedder=thumbnail_embedder(tmp_path))
    result = adapt(corpus, tmp_path / "adapted")
    assert (result.trained_on, result.held_out) == (48, 12)
    assert result.after > result.before + 0.1

    def on_unseen(embedder):
        unseen = opened(tmp_path / "unseen", tmp_path / "data", embedder=embedder)
        return retrieval(unseen.embed(range(40), unseen.encoder.changed("new", perturb)), unseen.vectors, np.arange(40))

    assert on_unseen(str(result.card)) > on_unseen(corpus.embedder) + 0.1
    with pytest.raises(EdgewatchError, match="already holds a model"):
        adapt(corpus, tmp_path / "adapted")
    again = adapt(opened(tmp_path / "set", tmp_path / "data", embedder=str(result.card)), tmp_path / "twice")
    assert on_unseen(str(again.card)) > on_unseen(corpus.embedder)
