"""DINOv2-small, from weights named as in transformers."""

import numpy as np
import onnx

from edgewatch.inference.graphs.builder import VECTOR, Graph, Weights
from edgewatch.inference.graphs.transformer import Encoder, embed_patches, gelu

PATCH = 14
_ENCODER = Encoder(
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
    x, cells = embed_patches(
        graph, patches, weights["embeddings.cls_token"], weights["embeddings.position_embeddings"][0]
    )
    x = _ENCODER.encode(graph, x, weights, "layernorm")

    patch_tokens = graph.op("Slice", x, [1], [np.iinfo(np.int32).max], [1])
    graph.output("patches", graph.op("Reshape", patch_tokens, graph.op("Shape", cells)))
    graph.output(VECTOR, graph.op("Gather", x, 0, axis=1))
    return graph.model
