"""SigLIP's image and text encoders as ONNX graphs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from edgewatch.inference.graphs.builder import Graph, Weights
from edgewatch.inference.graphs.transformer import HEAD_WIDTH, TransformerEncoder, part_of, tanh_gelu

_ENCODER = TransformerEncoder(tanh_gelu, epsilon=1e-6)


def build_siglip(weights: Weights, files: Mapping[str, Path]) -> Iterator[tuple[str, onnx.ModelProto | bytes]]:
    """Each file of the model's folder, with its name."""
    yield "vision_model.onnx", build_vision(part_of(weights, "vision_model"))
    yield "text_model.onnx", build_text(part_of(weights, "text_model"))
    yield from ((name, path.read_bytes()) for name, path in files.items())


def build_vision(weights: Weights) -> onnx.ModelProto:
    """`weights` are named as in transformers, without the tower's own name."""
    graph = Graph()
    graph.model.graph.input.append(helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, ["n", 3, "h", "w"]))
    kernel, bias = (weights[f"embeddings.patch_embedding.{part}"] for part in ("weight", "bias"))
    width = len(bias)
    patches = graph.channels_last(graph.op("Conv", "pixel_values", kernel, bias, strides=kernel.shape[2:]))
    tokens = _encode(graph, graph.op("Reshape", patches, [0, -1, width]), weights, "post_layernorm")

    # One learnt query attends to every patch.
    matrices, biases = (np.split(weights[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
    key, value = (graph.op("Add", graph.op("MatMul", tokens, matrices[n].T), biases[n]) for n in (1, 2))
    query = graph.constant(weights["head.probe"] @ matrices[0].T + biases[0])
    attended = graph.attention(query, key, value, width // HEAD_WIDTH, width)
    pooled = graph.linear(attended, weights, "head.attention.out_proj")
    pooled = graph.op("Add", pooled, _ENCODER.feed_forward(graph, pooled, weights, "head.layernorm", "head.mlp"))
    graph.output("image_embeds", graph.op("Gather", pooled, 0, axis=1))
    return graph.model


def build_text(weights: Weights) -> onnx.ModelProto:
    """It was trained on texts padded to one length with no mask, and reads its answer at the last place."""
    graph, length = Graph(), len(weights["embeddings.position_embedding.weight"])
    graph.model.graph.input.append(helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["n", length]))
    words = graph.op("Gather", weights["embeddings.token_embedding.weight"], "input_ids")
    last = graph.op("Gather", _encode(graph, words, weights, "final_layer_norm"), -1, axis=1)
    graph.output("text_embeds", graph.linear(last, weights, "head"))
    return graph.model


def _encode(graph: Graph, x: str, weights: Weights, last_norm: str) -> str:
    placed = graph.op("Add", x, weights["embeddings.position_embedding.weight"])
    return _ENCODER.encode(graph, placed, weights, last_norm)
