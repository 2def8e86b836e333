"""DINOv2-small, from weights named as in transformers."""

import math

import numpy as np
import onnx

from edgewatch.inference.graphs.builder import VECTOR, Graph, Weights
from edgewatch.inference.graphs.transformer import TransformerEncoder, gelu

PATCH, WIDTH = 14, 384
_ENCODER = TransformerEncoder(
    gelu,
    epsilon=1e-6,
    blocks="encoder.layer",
    norms=("norm1", "norm2"),
    query_key_value=("attention.attention.query", "attention.attention.key", "attention.attention.value"),
    projection="attention.output.dense",
    layer_scales=("layer_scale1.lambda1", "layer_scale2.lambda1"),
)


def build_dinov2(weights: Weights) -> onnx.ModelProto:
    graph = Graph()
    projection = "embeddings.patch_embeddings.projection"
    kernel, bias = weights[f"{projection}.weight"], weights[f"{projection}.bias"]
    patches = graph.op("Conv", graph.image_input(), kernel, bias, strides=[PATCH] * 2)

    class_position, positions = np.split(weights["embeddings.position_embeddings"][0], [1])
    side = math.isqrt(len(positions))

    # Resizing the positions themselves takes a quarter of the whole run. Resizing is linear, so two products do it.
    def stretching(axis: int) -> str:
        shape = graph.op("Concat", graph.op("Shape", patches, start=axis, end=axis + 1), [side], axis=0)
        return graph.op("Resize", np.eye(side), "", "", shape, mode="cubic")

    by_row = graph.op("MatMul", stretching(2), positions.reshape(side, side * WIDTH))
    stretched = graph.op("MatMul", stretching(3), graph.op("Reshape", by_row, [0, side, WIDTH]))
    cells = graph.op("Add", graph.channels_last(patches), stretched)

    one_token = graph.op("Concat", graph.op("Shape", patches, end=1), [1, WIDTH], axis=0)
    class_token = graph.op("Expand", weights["embeddings.cls_token"] + class_position, one_token)
    x = graph.op("Concat", class_token, graph.op("Reshape", cells, [0, -1, WIDTH]), axis=1)
    x = _ENCODER.encode(graph, x, weights, "layernorm")

    patch_tokens = graph.op("Slice", x, [1], [np.iinfo(np.int32).max], [1])
    graph.output("patches", graph.op("Reshape", patch_tokens, graph.op("Shape", cells)))
    graph.output(VECTOR, graph.op("Gather", x, 0, axis=1))
    return graph.model
