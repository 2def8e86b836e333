"""The transformer encoder that DINOv2, SigLIP and OWL-ViT share, from weights named as in transformers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edgewatch.inference.graphs.builder import Graph, Weights

HEAD_WIDTH = 64


def gelu(graph: Graph, x: str) -> str:
    """The exact form, spelt the way that ONNX Runtime fuses."""
    gate = graph.op("Add", graph.op("Erf", graph.op("Div", x, math.sqrt(2))), 1.0)
    return graph.op("Mul", graph.op("Mul", x, gate), 0.5)


def tanh_gelu(graph: Graph, x: str) -> str:
    slope = graph.op("Add", graph.op("Mul", graph.op("Mul", x, x), 0.044715), 1.0)
    return graph.op("Mul", x, graph.op("Sigmoid", graph.op("Mul", graph.op("Mul", x, slope), math.sqrt(8 / math.pi))))


def quick_gelu(graph: Graph, x: str) -> str:
    return graph.op("Mul", x, graph.op("Sigmoid", graph.op("Mul", x, 1.702)))


@dataclass(frozen=True)
class TransformerEncoder:
    """A stack of blocks that normalise first. The default names of its layers are CLIP's."""

    activation: Callable[[Graph, str], str]
    epsilon: float
    blocks: str = "encoder.layers"
    norms: tuple[str, str] = ("layer_norm1", "layer_norm2")
    query_key_value: tuple[str, ...] = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
    projection: str = "self_attn.out_proj"
    layer_scales: tuple[str, str] | None = None

    def encode(self, graph: Graph, x: str, weights: Weights, last_norm: str, causal_length: int = 0) -> str:
        """(batch, tokens, width) in and out. With `causal_length` tokens, none attends to those after it."""
        width = len(weights[f"{last_norm}.bias"])
        mask = np.triu(np.full((causal_length, causal_length), -1e4), 1) if causal_length else None
        for number in range(sum(name.endswith(f".{self.norms[0]}.bias") for name in weights)):
            block = f"{self.blocks}.{number}"
            normed = graph.layer_norm(x, weights, f"{block}.{self.norms[0]}", self.epsilon)
            query, key, value = (graph.linear(normed, weights, f"{block}.{part}") for part in self.query_key_value)
            attended = graph.attention(query, key, value, width // HEAD_WIDTH, width, mask)
            x = self._add(graph, x, graph.linear(attended, weights, f"{block}.{self.projection}"), weights, block, 0)
            fed = self.feed_forward(graph, x, weights, f"{block}.{self.norms[1]}", f"{block}.mlp")
            x = self._add(graph, x, fed, weights, block, 1)
        return graph.layer_norm(x, weights, last_norm, self.epsilon)

    def feed_forward(self, graph: Graph, x: str, weights: Weights, norm: str, layer: str) -> str:
        hidden = graph.linear(graph.layer_norm(x, weights, norm, self.epsilon), weights, f"{layer}.fc1")
        return graph.linear(self.activation(graph, hidden), weights, f"{layer}.fc2")

    def _add(self, graph: Graph, x: str, change: str, weights: Weights, block: str, half: int) -> str:
        if self.layer_scales:
            change = graph.op("Mul", change, weights[f"{block}.{self.layer_scales[half]}"])
        return graph.op("Add", x, change)


def part_of(weights: Weights, name: str) -> Weights:
    """The weights under `name`, named without it."""
    return {key.removeprefix(f"{name}."): value for key, value in weights.items() if key.startswith(f"{name}.")}
