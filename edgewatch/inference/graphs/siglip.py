"""SigLIP's image and text encoders as ONNX graphs."""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper

from edgewatch.inference.graphs.builder import Graph, Weights

_HEAD_WIDTH, _EPSILON = 64, 1e-6


def build_vision(weights: Weights) -> onnx.ModelProto:
    """`weights` are named as in transformers, without the tower's own name."""
    graph = Graph()
    graph.model.graph.input.append(helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, ["n", 3, "h", "w"]))
    kernel, bias = (weights[f"embeddings.patch_embedding.{part}"] for part in ("weight", "bias"))
    width = len(bias)
    patches = graph.channels_last(graph.op("Conv", "pixel_values", kernel, bias, strides=kernel.shape[2:]))
    tokens = _encoder(graph, graph.op("Reshape", patches, [0, -1, width]), weights, "post_layernorm")

    # One learnt query attends to every patch.
    matrices, biases = (np.split(weights[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
    key, value = (graph.op("Add", graph.op("MatMul", tokens, matrices[n].T), biases[n]) for n in (1, 2))
    query = graph.constant(weights["head.probe"] @ matrices[0].T + biases[0])
    attended = graph.attention(query, key, value, width // _HEAD_WIDTH, width)
    pooled = graph.linear(attended, weights, "head.attention.out_proj")
    pooled = _feed_forward(graph, pooled, weights, "head.layernorm", "head.mlp")
    graph.output("image_embeds", graph.op("Gather", pooled, 0, axis=1))
    return graph.model


def build_text(weights: Weights) -> onnx.ModelProto:
    """It was trained on texts padded to one length with no mask, and reads its answer at the last place."""
    graph, length = Graph(), len(weights["embeddings.position_embedding.weight"])
    graph.model.graph.input.append(helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["n", length]))
    words = graph.op("Gather", weights["embeddings.token_embedding.weight"], "input_ids")
    last = graph.op("Gather", _encoder(graph, words, weights, "final_layer_norm"), -1, axis=1)
    graph.output("text_embeds", graph.linear(last, weights, "head"))
    return graph.model


def _encoder(graph: Graph, x: str, weights: Weights, last_norm: str) -> str:
    positions = weights["embeddings.position_embedding.weight"]
    x, width = graph.op("Add", x, positions), positions.shape[1]
    for number in range(sum(name.endswith(".layer_norm1.bias") for name in weights)):
        layer = f"encoder.layers.{number}"
        normed = graph.layer_norm(x, weights, f"{layer}.layer_norm1", _EPSILON)
        query, key, value = (graph.linear(normed, weights, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        attended = graph.attention(query, key, value, width // _HEAD_WIDTH, width)
        x = graph.op("Add", x, graph.linear(attended, weights, f"{layer}.self_attn.out_proj"))
        x = _feed_forward(graph, x, weights, f"{layer}.layer_norm2", f"{layer}.mlp")
    return graph.layer_norm(x, weights, last_norm, _EPSILON)


def _feed_forward(graph: Graph, x: str, weights: Weights, norm: str, layer: str) -> str:
    hidden = graph.linear(graph.layer_norm(x, weights, norm, _EPSILON), weights, f"{layer}.fc1")
    # GELU by its tanh approximation, which this operator set has no name for.
    slope = graph.op("Add", graph.op("Mul", graph.op("Mul", hidden, hidden), 0.044715), 1.0)
    gate = graph.op("Sigmoid", graph.op("Mul", graph.op("Mul", hidden, slope), math.sqrt(8 / math.pi)))
    return graph.op("Add", x, graph.linear(graph.op("Mul", hidden, gate), weights, f"{layer}.fc2"))
