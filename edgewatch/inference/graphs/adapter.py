"""Gives a user's embedder the form that the built-in ones have."""

import onnx

from edgewatch.core.types import Size
from edgewatch.errors import EdgewatchError
from edgewatch.inference.cards import EmbedderCard
from edgewatch.inference.graphs.builder import IMAGE, VECTOR, Graph

_OLDEST_OPSET = 11


def fixed_shape(model: onnx.ModelProto, card: EmbedderCard) -> tuple[bool, Size | None]:
    """Whether the model takes only one image at a time, and the only size that it takes, if so."""
    batch, *rest = (dimension.dim_value for dimension in _picture_input(model, card).type.tensor_type.shape.dim)
    height, width = rest[:2] if card.layout == "edgewatch" else rest[1:]
    return batch == 1, card.input_size or ((width, height) if width > 0 and height > 0 else None)


def adapt_embedder(model: onnx.ModelProto, card: EmbedderCard) -> onnx.ModelProto:
    """Changes `model` in place. Its outputs become the card's maps and `vector`."""
    outputs = [output.name for output in model.graph.output]
    if missing := [name for name in (*card.all_maps, card.vector) if name and name not in outputs]:
        raise EdgewatchError(f"{card.model} has no output named {missing[0]}. It has: {', '.join(outputs)}.")
    if max(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")) < _OLDEST_OPSET:
        raise EdgewatchError(f"{card.model} is too old: export it with opset {_OLDEST_OPSET} or later.")
    own_input = _picture_input(model, card)
    if card.layout == "edgewatch" and card.vector == VECTOR:
        return model

    own_name, own_type = f"own/{own_input.name}", own_input.type.tensor_type.elem_type
    own = onnx.compose.add_prefix(model, "own/")
    own_nodes = list(own.graph.node)
    del own.graph.node[:], own.graph.input[:], own.graph.output[:]
    graph = Graph(own, "adapter/")
    planes = graph.image_input(card.mean, card.std, card.rgb)
    fed = IMAGE if card.layout == "edgewatch" else planes
    own.graph.node.extend([onnx.helper.make_node("Cast", [fed], [own_name], to=own_type), *own_nodes])

    def as_floats(name: str) -> str:
        return graph.op("Cast", f"own/{name}", to=onnx.TensorProto.FLOAT)

    for name in card.all_maps:
        cells = as_floats(name)
        if card.layout == "channels-first":
            cells = graph.channels_last(cells)
        elif card.layout == "tokens":
            cells = _tokens_as_grid(graph, cells, card.size_multiple)
        graph.output(name, cells)
    vector = as_floats(card.vector) if card.vector else graph.op("GlobalAveragePool", graph.channels_first(cells))
    graph.output(VECTOR, graph.op("Flatten", vector))
    return own


def _tokens_as_grid(graph: Graph, tokens: str, patch: int) -> str:
    """Class and register tokens come first, so the patches are the last rows x columns."""
    grid = graph.op("Div", graph.op("Slice", graph.op("Shape", IMAGE), [1], [3]), patch)
    patches = graph.op("Slice", tokens, graph.op("Neg", graph.op("ReduceProd", grid)), [2**31 - 1], [1])
    return graph.op("Reshape", patches, graph.op("Concat", [0], grid, [-1], axis=0))


def _picture_input(model: onnx.ModelProto, card: EmbedderCard) -> onnx.ValueInfoProto:
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [tensor for tensor in model.graph.input if tensor.name not in constants]
    shapes = {
        tensor.name: tuple(side.dim_value or side.dim_param for side in tensor.type.tensor_type.shape.dim)
        for tensor in inputs
    }
    channels, wanted = (3, "height, width, 3") if card.layout == "edgewatch" else (1, "3, height, width")
    if [(len(shape), shape[channels : channels + 1]) for shape in shapes.values()] != [(4, (3,))]:
        raise EdgewatchError(f"{card.model} must have one input, (batch, {wanted}). It has: {shapes}.")
    return inputs[0]
