"""The nearest of many 8-bit vectors. ONNX Runtime multiplies them several times faster than BLAS does floats."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from edgewatch.config.inference import InferenceSettings
from edgewatch.inference.graphs.builder import Graph
from edgewatch.inference.sessions import Session

_SIGN_BIT = np.uint8(128)


def largest_products(queries: NDArray[np.int8], others: NDArray[np.int8]) -> NDArray[np.int32]:
    """For each of (queries, dimensions), its largest dot product with any of (others, dimensions)."""
    # The fast kernels take one unsigned operand.
    return _session().run({"others": others.view(np.uint8) ^ _SIGN_BIT, "queries": queries})["largest"]


@cache
def _session() -> Session:
    graph = Graph()
    tensors = graph.model.graph
    for name, kind in (("others", TensorProto.UINT8), ("queries", TensorProto.INT8)):
        tensors.input.append(helper.make_tensor_value_info(name, kind, None))
    zero = graph.typed_constant(np.asarray(_SIGN_BIT))
    products = graph.op("MatMulInteger", "others", graph.op("Transpose", "queries", perm=[1, 0]), zero)
    graph.output("largest", graph.op("ReduceMax", products, axes=[0], keepdims=0), TensorProto.INT32)
    return Session("the search for like patches", graph.model, InferenceSettings(device="cpu", threads=1))
