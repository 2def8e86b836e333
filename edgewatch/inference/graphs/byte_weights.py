"""Rewrites a transformer's linear layers in 8-bit integers: a quarter of the memory, and under half the CPU time."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

from edgewatch.inference.graphs.builder import Graph, subgraph

_LARGEST = 127
_NARROWEST = 64
"""Narrower layers, such as those that give boxes, cost little and need their precision."""
_ROTATION = hadamard(64).astype(np.float32) / 8


def with_byte_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Changes `model` in place. Tables of tokens become half floats.

    A few channels of a few tokens hold huge values, which would leave the rest a step or two. So each token gets a
    scale of its own, after a rotation that spreads each channel over its neighbours and is undone in the weights.
    """
    large = (table for table in model.graph.initializer if len(table.dims) == 2 and min(table.dims) >= _NARROWEST)
    tables = {table.name: table for table in large}
    nodes = list(model.graph.node)
    del model.graph.node[:]
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    graph = Graph(model, "bytes/")
    zero = graph.typed_constant(np.array(_LARGEST + 1, np.uint8))
    narrowed: dict[str, tuple[str, str]] = {}

    def narrow(tokens: str) -> tuple[str, str]:
        groups = graph.op("MatMul", graph.op("Reshape", tokens, [-1, len(_ROTATION)]), _ROTATION)
        tokens = graph.op("Reshape", groups, graph.op("Shape", tokens))
        largest = graph.op("Max", graph.op("ReduceMax", graph.op("Abs", tokens), axes=[-1]), 1e-12)
        return graph.op("QuantizeLinear", graph.op("Div", tokens, largest), 1 / _LARGEST, zero), largest

    for node in nodes:
        if node.op_type == "MatMul" and node.input[1] in tables:
            if node.input[0] not in narrowed:
                narrowed[node.input[0]] = narrow(node.input[0])
            tokens, largest = narrowed[node.input[0]]
            matrix = numpy_helper.to_array(tables[node.input[1]])
            matrix = (_ROTATION @ matrix.reshape(-1, len(_ROTATION), matrix.shape[1])).reshape(matrix.shape)
            steps = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _LARGEST
            weights = graph.typed_constant(np.rint(matrix / steps).astype(np.int8))
            product = graph.op(
                "MatMulIntegerToFloat", tokens, weights, 1 / _LARGEST, steps, zero, domain="com.microsoft"
            )
            model.graph.node.append(helper.make_node("Mul", [product, largest], node.output))
        elif node.op_type == "Gather" and node.input[0] in tables:
            halves = graph.typed_constant(numpy_helper.to_array(tables[node.input[0]]).astype(np.float16))
            rows = graph.op("Gather", halves, node.input[1])
            model.graph.node.append(helper.make_node("Cast", [rows], node.output, to=TensorProto.FLOAT))
        else:
            model.graph.node.append(node)
    return subgraph(model, [output.name for output in model.graph.output])
