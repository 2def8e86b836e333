"""DETR with a ResNet-50 backbone, from weights named as in transformers."""

import numpy as np
import onnx
from onnx import TensorProto

from edgewatch.inference.coco import COCO_IDS
from edgewatch.inference.graphs.builder import BOXES, SCORES, Graph, Weights
from edgewatch.inference.graphs.precision import record_ranges
from edgewatch.inference.graphs.resnet import ResNet
from edgewatch.inference.layouts import CENTRE_TO_CORNERS

WIDTH, HEADS, LAYERS = 256, 8, 6
# Its backbone was trained on with batch normalisation frozen, and outgrew those statistics. 2 to 3 do equally well.
_HEADROOM = 2.5


def build_detr(weights: Weights) -> onnx.ModelProto:
    graph = Graph()
    backbone = {name.removeprefix("model.backbone.conv_encoder.model."): value for name, value in weights.items()}
    network, image = ResNet(graph, backbone), graph.image_input()
    features = network.stages(image)[-1]
    widened = {tensor: _HEADROOM * ranges for tensor, ranges in network.ranges.items() if tensor != image}
    record_ranges(graph.model, network.ranges | widened)
    cells = graph.op("Conv", features, weights["model.input_projection.weight"], weights["model.input_projection.bias"])
    positions = _sine_positions(graph, cells)

    def add_and_norm(x: str, change: str, layer: str) -> str:
        return graph.layer_norm(graph.op("Add", x, change), weights, f"{layer}_layer_norm")

    def attend(x: str, query: str, key: str, value: str, layer: str) -> str:
        q, k, v = (graph.linear(t, weights, f"{layer}.{p}_proj") for t, p in ((query, "q"), (key, "k"), (value, "v")))
        return add_and_norm(
            x, graph.linear(graph.attention(q, k, v, HEADS, WIDTH), weights, f"{layer}.out_proj"), layer
        )

    def attend_to_self(x: str, positions: str, layer: str) -> str:
        placed = graph.op("Add", x, positions)
        return attend(x, placed, placed, x, f"{layer}.self_attn")

    def feed_forward(x: str, layer: str) -> str:
        hidden = graph.op("Relu", graph.linear(x, weights, f"{layer}.fc1"))
        return add_and_norm(x, graph.linear(hidden, weights, f"{layer}.fc2"), f"{layer}.final")

    memory = graph.op("Reshape", graph.channels_last(cells), [0, -1, WIDTH])
    for layer in (f"model.encoder.layers.{index}" for index in range(LAYERS)):
        memory = feed_forward(attend_to_self(memory, positions, layer), layer)
    placed_memory = graph.op("Add", memory, positions)

    queries = weights["model.query_position_embeddings.weight"]
    query_positions = graph.constant(queries)
    x = graph.op("ConstantOfShape", graph.op("Concat", graph.op("Shape", cells, end=1), queries.shape, axis=0))
    for layer in (f"model.decoder.layers.{index}" for index in range(LAYERS)):
        x = attend_to_self(x, query_positions, layer)
        x = attend(x, graph.op("Add", x, query_positions), placed_memory, memory, f"{layer}.encoder_attn")
        x = feed_forward(x, layer)
    x = graph.layer_norm(x, weights, "model.decoder.layernorm")

    box = x
    for index, activation in enumerate(("Relu", "Relu", "Sigmoid")):
        box = graph.op(activation, graph.linear(box, weights, f"bbox_predictor.layers.{index}"))
    graph.output(BOXES, graph.op("MatMul", box, CENTRE_TO_CORNERS))
    shares = graph.op("Softmax", graph.linear(x, weights, "class_labels_classifier"), axis=-1)
    graph.output(SCORES, graph.op("Gather", shares, COCO_IDS, axis=2))
    return graph.model


def _sine_positions(graph: Graph, cells: str) -> str:
    """(cells, WIDTH): the first half encodes the row and the second the column, in alternating sines and cosines."""
    half = WIDTH // 2
    channel = np.arange(WIDTH)
    rate = 2 * np.pi / 10000 ** (channel % half // 2 * 2 / half)
    grid = graph.op("Cast", graph.op("Shape", cells, start=2), to=TensorProto.FLOAT)

    def angles(axis: int, shape: list[int]) -> str:
        length = graph.op("Gather", grid, axis)
        fractions = graph.op("Div", graph.op("Add", graph.op("Range", 0.0, length, 1.0), 1.0), length)
        return graph.op("Mul", graph.op("Reshape", fractions, shape), rate * (channel // half == axis))

    both = graph.op("Add", angles(0, [-1, 1, 1]), angles(1, [1, -1, 1]))
    return graph.op("Reshape", graph.op("Sin", graph.op("Add", both, channel % 2 * np.pi / 2)), [-1, WIDTH])
