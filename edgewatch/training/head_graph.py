"""A trained head and its backbone as one ONNX graph."""

from collections.abc import Sequence

import numpy as np
import onnx

from edgewatch.inference.graphs.builder import BOXES, SCORES, Graph, subgraph
from edgewatch.inference.layouts import CENTRE_TO_CORNERS
from edgewatch.training.calibration import Calibration
from edgewatch.training.head import Head
from edgewatch.training.plan import TrainingPlan
from edgewatch.training.projection import ChannelProjection
from edgewatch.training.targets import cell_centres


def append_head(
    backbone: onnx.ModelProto,
    projection: ChannelProjection,
    head: Head,
    calibration: Calibration,
    class_ids: Sequence[int],
    plan: TrainingPlan,
    grid_hw: tuple[int, int],
) -> onnx.ModelProto:
    """The graph gives each cell's box, as fractions of the picture, and its scores for `class_ids`."""
    graph = Graph(backbone, "head/")
    channels = len(projection.bias)
    grid = graph.constant(projection.bias[:, None, None])
    for name, matrix in projection.matrices.items():
        projected = graph.channels_first(graph.op("MatMul", name, matrix))
        stretched = graph.op("Resize", projected, np.empty(0), np.empty(0), [1, channels, *grid_hw], mode="linear")
        grid = graph.op("Add", stretched, grid)

    kernel = head.weights[0].reshape(3, 3, channels, -1).transpose(3, 2, 0, 1)
    x = graph.op("Conv", grid, kernel, head.biases[0], dilations=[head.dilation] * 2, pads=[head.dilation] * 4)
    x = graph.op("Reshape", graph.channels_last(x), [0, -1, len(kernel)])
    for weight, bias in zip(head.weights[1:], head.biases[1:], strict=True):
        x = graph.op("Add", graph.op("MatMul", graph.op("Relu", x), weight), bias)

    def columns(numbers: Sequence[int]) -> str:
        return graph.op("Gather", x, numbers, axis=2)

    places = cell_centres(grid_hw, (1, 1))
    unit = plan.unit_at(places)[:, None] / plan.input_size
    middle = graph.op("Add", graph.op("Mul", columns([0, 1]), unit), places)
    size = graph.op("Mul", graph.op("Exp", graph.op("Clip", columns([2, 3]), -6.0, 6.0)), unit)
    graph.output(BOXES, graph.op("MatMul", graph.op("Concat", middle, size, axis=2), CENTRE_TO_CORNERS))
    logits = graph.op("Mul", columns([4 + number for number in class_ids]), calibration.slope)
    graph.output(SCORES, graph.op("Sigmoid", graph.op("Add", logits, calibration.shift)))
    return subgraph(graph.model, [BOXES, SCORES])
