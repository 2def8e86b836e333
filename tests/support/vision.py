"""What the vision tests and the parity benchmark share."""

import numpy as np
from onnx import TensorProto, helper

from edgewatch.config import InferenceSettings
from edgewatch.inference.graphs.builder import Graph
from tests.support.needs import ROOT

ONE_THREAD = InferenceSettings(threads=1)
FULL_PRECISION = InferenceSettings(threads=1, full_precision=True)
RECORDED = ROOT / "tests" / "inference" / "publishers.npz"
"""The publishers' answers for `pattern()`, written by `python -m benchmarks.parity PYTHON --record`."""


def pattern():
    """A made-up BGR picture: a red disc with a white bar, on a pole, before waves of blue and green."""
    y, x = np.mgrid[:168, :224]
    image = np.dstack([230 - y + x % 16, 150 + (x + y) % 64, 60 + x // 2]).astype(np.uint8)
    image[(abs(x - 90) < 4) & (y > 70)] = 90
    image[(x - 90) ** 2 + (y - 60) ** 2 < 42**2] = (30, 20, 210)
    image[(abs(x - 90) < 30) & (abs(y - 60) < 7)] = 250
    return image


def thinned(values):
    """A few hundred of an output's numbers, from all over it."""
    return values.ravel()[:: max(1, values.size // 300) | 1]


def graph_taking(*inputs):
    """An empty graph with these (name, shape) or (name, shape, type) inputs."""
    graph = Graph()
    for name, shape, *kind in inputs:
        graph.model.graph.input.append(helper.make_tensor_value_info(name, *kind or [TensorProto.FLOAT], shape))
    return graph
