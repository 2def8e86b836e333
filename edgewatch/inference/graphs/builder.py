"""Writes, extends and cuts ONNX graphs.

Every embedder's graph has one form: `image`, uint8 (batch, height, width, BGR), in; named (batch, rows, columns,
channels) maps out. The detectors that edgewatch builds take the same input and give `boxes` and `scores`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

from edgewatch.core.types import Floats

IMAGE, CELLS, VECTOR, BOXES, SCORES = "image", "cells", "vector", "boxes", "scores"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

Weights = Mapping[str, Floats]


class Graph:
    """Tensors are known by name. Any other operand becomes a constant: int64 if it holds integers, else float32."""

    def __init__(self, model: onnx.ModelProto | None = None, prefix: str = "t") -> None:
        self.model = model or helper.make_model(
            helper.make_graph([], "edgewatch", [], []), opset_imports=[helper.make_opsetid("", 17)], ir_version=8
        )
        self._prefix = prefix
        self._count = 0

    def op(self, kind: str, *operands: str | ArrayLike, **attributes: Any) -> str:
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        name = self._new_name()
        self.model.graph.node.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        return self.typed_constant(array.astype(np.int64 if array.dtype.kind == "i" else np.float32, copy=False))

    def typed_constant(self, array: NDArray[Any]) -> str:
        name = self._new_name()
        self.model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def output(self, name: str, tensor: str, kind: int = TensorProto.FLOAT) -> None:
        self.model.graph.node.append(helper.make_node("Identity", [tensor], [name]))
        self.model.graph.output.append(helper.make_tensor_value_info(name, kind, None))

    def image_input(
        self, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD, rgb: bool = True
    ) -> str:
        """Declares `image`, and gives it as (batch, channels, height, width) of (value / 255 - mean) / std."""
        shape: list[str | int] = ["batch", "height", "width", 3]
        self.model.graph.input.append(helper.make_tensor_value_info(IMAGE, TensorProto.UINT8, shape))
        planes = self.channels_first(self.op("Cast", IMAGE, to=TensorProto.FLOAT))
        if rgb:
            planes = self.op("Gather", planes, [2, 1, 0], axis=1)
        centred = self.op("Sub", planes, 255.0 * np.reshape(mean, (3, 1, 1)))
        return self.op("Mul", centred, 1 / (255.0 * np.reshape(std, (3, 1, 1))))

    def channels_first(self, x: str) -> str:
        return self.op("Transpose", x, perm=[0, 3, 1, 2])

    def channels_last(self, x: str) -> str:
        return self.op("Transpose", x, perm=[0, 2, 3, 1])

    def linear(self, x: str, weights: Weights, layer: str) -> str:
        return self.op("Add", self.op("MatMul", x, weights[f"{layer}.weight"].T), weights[f"{layer}.bias"])

    def layer_norm(self, x: str, weights: Weights, layer: str, epsilon: float = 1e-5) -> str:
        return self.op("LayerNormalization", x, weights[f"{layer}.weight"], weights[f"{layer}.bias"], epsilon=epsilon)

    def attention(self, query: str, key: str, value: str, heads: int, width: int, mask: ArrayLike | None = None) -> str:
        """Scaled dot-product attention over projected (batch, tokens, width) tensors."""

        def by_head(x: str, order: list[int]) -> str:
            return self.op("Transpose", self.op("Reshape", x, [0, 0, heads, width // heads]), perm=order)

        scaled = self.op("Mul", query, (width // heads) ** -0.5)
        affinity = self.op("MatMul", by_head(scaled, [0, 2, 1, 3]), by_head(key, [0, 2, 3, 1]))
        if mask is not None:
            affinity = self.op("Add", affinity, mask)
        mixed = self.op("MatMul", self.op("Softmax", affinity, axis=-1), by_head(value, [0, 2, 1, 3]))
        return self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, width])

    def _new_name(self) -> str:
        self._count += 1
        return f"{self._prefix}{self._count}"


def subgraph(model: onnx.ModelProto, outputs: Sequence[str], inputs: Sequence[str] = ()) -> onnx.ModelProto:
    """Reduces `model`, in place, to what computes `outputs`, starting from the float tensors `inputs` if given.

    ONNX Runtime runs a whole graph whichever outputs are asked for.
    """
    graph = model.graph
    needed = set(outputs)
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if needed.intersection(node.output).difference(inputs):
            needed |= _operands(node)
        else:
            del graph.node[index]
    for tensors in (graph.initializer, graph.input):
        for index in reversed(range(len(tensors))):
            if tensors[index].name not in needed:
                del tensors[index]
    del graph.output[:], graph.value_info[:]
    graph.input.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in inputs)
    graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs)
    return model


def _operands(node: onnx.NodeProto) -> set[str]:
    """Branches and loop bodies read the enclosing graph's tensors without listing them."""
    nested = (_operands(inner) for attribute in node.attribute for inner in attribute.g.node)
    return set(node.input).union(*nested)
