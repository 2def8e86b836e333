"""The graphs, on small made-up weights. `benchmarks.corpus_text` runs the real ones."""

import numpy as np
import pytest

from edgewatch.inference.graphs.siglip import build_text, build_vision
from edgewatch.inference.sessions import Session
from tests.support.vision import ONE_THREAD

WIDTH = 128
PIXELS = np.sin(np.arange(2 * 3 * 8 * 8, dtype=np.float32)).reshape(2, 3, 8, 8)
WORDS = np.array([[5, 1, 1, 1], [7, 3, 4, 1]])


def weights(layers, **others):
    """`layers` is each one's weight's shape. It gets a bias to match."""
    for block in ("encoder.layers.0", "encoder.layers.1"):
        layers |= {f"{block}.self_attn.{part}_proj": (WIDTH, WIDTH) for part in ("q", "k", "v", "out")}
        layers |= {f"{block}.layer_norm1": (WIDTH,), f"{block}.layer_norm2": (WIDTH,)}
        layers |= {f"{block}.mlp.fc1": (16, WIDTH), f"{block}.mlp.fc2": (WIDTH, 16)}
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    shapes |= others | {"embeddings.position_embedding.weight": (4, WIDTH)}
    # Unlike NumPy's newer generators, this one's numbers never change.
    random = np.random.RandomState(0)
    return {name: random.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes.items()}


def vision_weights():
    layers = {"embeddings.patch_embedding": (WIDTH, 3, 4, 4), "post_layernorm": (WIDTH,), "head.layernorm": (WIDTH,)}
    layers |= {"head.attention.out_proj": (WIDTH, WIDTH), "head.mlp.fc1": (16, WIDTH), "head.mlp.fc2": (WIDTH, 16)}
    pooling = {"head.attention.in_proj_weight": (3 * WIDTH, WIDTH), "head.attention.in_proj_bias": (3 * WIDTH,)}
    return weights(layers, **pooling, **{"head.probe": (1, 1, WIDTH)})


def text_weights():
    layers = {"final_layer_norm": (WIDTH,), "head": (WIDTH, WIDTH)}
    return weights(layers, **{"embeddings.token_embedding.weight": (8, WIDTH)})


# The answers are those of transformers 5.27's SiglipVisionModel and SiglipTextModel with the same weights.
@pytest.mark.parametrize(
    ("build", "make_weights", "inputs", "answer"),
    [
        (
            build_vision,
            vision_weights,
            {"pixel_values": PIXELS},
            [[3.4681, 0.4525, -0.5769], [2.8074, -0.9257, -0.746]],
        ),
        (build_text, text_weights, {"input_ids": WORDS}, [[0.5764, 0.3574, 0.4654], [0.8263, 0.1306, 0.7555]]),
    ],
)
def test_a_tower_answers_as_the_publishers_code_does(build, make_weights, inputs, answer):
    [vectors] = Session("tower", build(make_weights()).SerializeToString(), ONE_THREAD).run(inputs).values()
    np.testing.assert_allclose(vectors[:, :3], answer, atol=2e-4)
