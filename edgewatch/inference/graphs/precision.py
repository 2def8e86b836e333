"""Rewrites the convolutional part of a float graph in 8-bit integers, for CPUs, or in half floats, for GPUs.

A graph offers that part by recording, for each of its tensors, the largest value of each channel. Stored model
versions hold these ranges, so their format must stay readable. In integers, its widest linear layers follow.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper

from edgewatch.core.types import Floats
from edgewatch.inference.graphs.builder import Graph, subgraph

Ranges = Mapping[str, Floats]

_RANGES_KEY = "edgewatch.ranges"
_REWRITTEN = ("Conv", "Add", "Relu", "MaxPool")
_MIDDLE = 128
_LARGEST_WEIGHT, _LARGEST_WEIGHT_MID_BYTE = 126, 62
"""CPUs without VNNI add two products in 16 bits, which inputs that lie around 128 would overflow."""
_FEED_FORWARD_WIDTH = 2048
"""Only these layers of the stock transformer bear 8 bits. Its attention would lose a tenth of its finds."""
_CHANNEL_GROUP = 4
"""ONNX Runtime's fast convolution takes channels in fours, so a picture gets a fourth that counts for nothing."""


def record_ranges(model: onnx.ModelProto, ranges: Ranges) -> None:
    """The operands and the result of an addition must have the same ranges."""
    rounded = {tensor: [float(f"{value:.3g}") for value in values] for tensor, values in ranges.items()}
    model.metadata_props.add(key=_RANGES_KEY, value=json.dumps(rounded, separators=(",", ":")))


def read_ranges(model: onnx.ModelProto) -> Ranges:
    recorded = next((entry.value for entry in model.metadata_props if entry.key == _RANGES_KEY), "{}")
    return {tensor: np.array(values, np.float32) for tensor, values in json.loads(recorded).items()}


class _Rewriting(ABC):
    """Each tensor with a range gets a narrow twin. Its float form is made from the twin, if anything still reads it."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.ranges = read_ranges(model)
        self.nodes = list(model.graph.node)
        self.twins: dict[str, str] = {}
        self._constants = {constant.name: constant for constant in model.graph.initializer}
        copy = onnx.ModelProto()
        copy.CopyFrom(model)
        del copy.graph.node[:]
        self.graph = Graph(copy, "narrow/")

    @abstractmethod
    def narrow(self, tensor: str) -> str: ...

    @abstractmethod
    def widen(self, tensor: str) -> str: ...

    @abstractmethod
    def compute(self, node: onnx.NodeProto) -> str:
        """The twin of the node's result, from the twins of its operands."""

    def outside(self, node: onnx.NodeProto) -> onnx.NodeProto:
        """Return what takes the place of a node outside the convolutional part."""
        return node

    def rewritten(self) -> onnx.ModelProto:
        model = self.graph.model
        for node in self.nodes:
            result = node.output[0]
            if result in self.ranges and node.op_type in _REWRITTEN:
                self.twins[result] = self.compute(node)
                model.graph.node.append(helper.make_node("Identity", [self.widen(result)], [result]))
                continue
            model.graph.node.append(self.outside(node))
            if result in self.ranges:
                self.twins[result] = self.narrow(result)
        return subgraph(model, [output.name for output in model.graph.output])

    def values(self, constant: str) -> Floats:
        return numpy_helper.to_array(self._constants[constant])

    def typed(self, values: ArrayLike, kind: DTypeLike) -> str:
        return self.graph.typed_constant(np.asarray(values).astype(kind))

    def like(self, node: onnx.NodeProto, kind: str, *operands: str | ArrayLike) -> str:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        return self.graph.op(kind, *operands, **attributes)


class _InHalfFloats(_Rewriting):
    def narrow(self, tensor: str) -> str:
        return self.graph.op("Cast", tensor, to=TensorProto.FLOAT16)

    def widen(self, tensor: str) -> str:
        return self.graph.op("Cast", self.twins[tensor], to=TensorProto.FLOAT)

    def compute(self, node: onnx.NodeProto) -> str:
        operands = [self.twins.get(name) or self.typed(self.values(name), np.float16) for name in node.input]
        return self.like(node, node.op_type, *operands)


class _InIntegers(_Rewriting):
    """Each channel fills the byte, whatever its range: the steps are folded into the weights on either side."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__(model)
        self.graph.model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        rectifying = [node for node in self.nodes if node.op_type in ("Relu", "MaxPool")]
        self._unsigned = {tensor for node in rectifying for tensor in (node.input[0], node.output[0])}

    def narrow(self, tensor: str) -> str:
        steps = self.graph.op("Mul", tensor, 1 / self._step(tensor)[:, None, None])
        return self.graph.op("QuantizeLinear", steps, 1.0, self._zero(tensor))

    def widen(self, tensor: str) -> str:
        steps = self.graph.op("Cast", self.twins[tensor], to=TensorProto.FLOAT)
        if tensor not in self._unsigned:
            steps = self.graph.op("Sub", steps, float(_MIDDLE))
        return self.graph.op("Mul", steps, self._step(tensor)[:, None, None])

    def compute(self, node: onnx.NodeProto) -> str:
        first, result = node.input[0], node.output[0]
        if node.op_type == "Relu":
            return self.twins[first]
        if node.op_type == "MaxPool":
            return self.like(node, "MaxPool", self.twins[first])
        if node.op_type == "Conv":
            return self._convolution(node)
        operands = [x for name in node.input for x in (self.twins[name], self._share(name), self._zero(name))]
        return self.graph.op("QLinearAdd", *operands, self._share(result), self._zero(result), domain="com.microsoft")

    def outside(self, node: onnx.NodeProto) -> onnx.NodeProto:
        # Not `with_byte_weights`: these layers need no rotation, and its full-range weights overflow without VNNI.
        matrix = self._constants.get(node.input[1]) if node.op_type == "MatMul" else None
        if matrix is None or max(matrix.dims) < _FEED_FORWARD_WIDTH:
            return node
        values = numpy_helper.to_array(matrix)
        steps = np.maximum(np.abs(values).max(axis=0) / _LARGEST_WEIGHT_MID_BYTE, 1e-12)
        operands = node.input[0], self.typed(np.rint(values / steps), np.int8), self.graph.constant(steps)
        return helper.make_node("DynamicQuantizeMatMul", operands, node.output, domain="com.microsoft")

    def _convolution(self, node: onnx.NodeProto) -> str:
        source, result = node.input[0], node.output[0]
        kernel = self.values(node.input[1]) * self._step(source)[:, None, None]
        kernel /= self._step(result)[:, None, None, None]
        values, channels = self.twins[source], kernel.shape[1]
        if spare := -channels % _CHANNEL_GROUP:
            values = self.graph.op("Gather", values, [*range(channels), *[0] * spare], axis=1)
            kernel = np.pad(kernel, [(0, 0), (0, spare), (0, 0), (0, 0)])
        largest = _LARGEST_WEIGHT if source in self._unsigned else _LARGEST_WEIGHT_MID_BYTE
        scale = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)) / largest, 1e-6)
        weights = self.typed(_round_keeping_sums(kernel / scale[:, None, None, None]), np.int8)
        bias = self.typed(np.rint(self.values(node.input[2]) / self._step(result) / scale).clip(-1e9, 1e9), np.int32)
        source_operands = values, 1.0, self._zero(source)
        weight_operands = weights, scale, self.typed(np.zeros(len(scale)), np.int8)
        return self.like(node, "QLinearConv", *source_operands, *weight_operands, 1.0, self._zero(result), bias)

    def _share(self, tensor: str) -> float:
        """One step, as a share of the range."""
        return 1 / 255 if tensor in self._unsigned else 1 / (_MIDDLE - 1)

    def _step(self, tensor: str) -> Floats:
        return self.ranges[tensor] * np.float32(self._share(tensor))

    def _zero(self, tensor: str) -> str:
        return self.typed(0 if tensor in self._unsigned else _MIDDLE, np.uint8)


def in_half_floats(model: onnx.ModelProto) -> onnx.ModelProto:
    return _InHalfFloats(model).rewritten()


def in_integers(model: onnx.ModelProto) -> onnx.ModelProto:
    return _InIntegers(model).rewritten()


def _round_keeping_sums(kernel: Floats) -> Floats:
    """Neighbouring pixels are alike, so errors that cancel within each window barely show in the result."""
    outputs, inputs, height, width = kernel.shape
    windows = kernel.reshape(outputs, inputs if height * width > 1 else 1, -1)
    floors = np.floor(windows)
    remainders = windows - floors
    raised = np.rint(remainders.sum(axis=2, keepdims=True)).astype(np.intp)
    ascending = np.concatenate([np.sort(remainders, axis=2), np.ones_like(raised, np.float32)], axis=2)
    least_raised = np.take_along_axis(ascending, windows.shape[2] - raised, axis=2)
    return (floors + (remainders >= least_raised)).reshape(kernel.shape)
