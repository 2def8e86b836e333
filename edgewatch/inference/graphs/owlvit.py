"""OWL-ViT's image and text towers as ONNX graphs, from weights named as in transformers."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from edgewatch.core.types import Floats
from edgewatch.inference.graphs.builder import BOXES, Graph, Weights
from edgewatch.inference.graphs.transformer import TransformerEncoder, gelu, part_of, quick_gelu
from edgewatch.inference.layouts import CENTRE_TO_CORNERS

SIDE, PATCH = 768, 32
EMBEDDINGS, LOGIT_SHIFTS, LOGIT_SCALES = "embeddings", "logit_shifts", "logit_scales"

_ENCODER = TransformerEncoder(quick_gelu, epsilon=1e-5)
_MEAN, _STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_START, _END = "<|startoftext|>", "<|endoftext|>"


def build_owlvit(weights: Weights, files: Mapping[str, Path]) -> Iterator[tuple[str, onnx.ModelProto | bytes]]:
    """Each file of the model's folder, with its name."""
    yield "vision_model.onnx", build_vision(weights)
    yield "text_model.onnx", build_text(weights)
    yield "tokenizer.json", _tokenizer(files["vocab.json"], files["merges.txt"])


def build_vision(weights: Weights) -> onnx.ModelProto:
    """Each patch gives a box. Its logit for a phrase is (embedding . phrase + shift) * scale, with unit vectors.

    It takes one picture, of `SIDE` by `SIDE` pixels or any top left part of that, and boxes are fractions of the whole
    square. It was trained on pictures padded to the square; leaving the padding out is as accurate, and cheaper.
    """
    graph, tower = Graph(), part_of(weights, "owlvit.vision_model")
    image = graph.image_input(_MEAN, _STD)
    patches = graph.op("Conv", image, tower["embeddings.patch_embedding.weight"], strides=[PATCH] * 2)

    def for_each_patch(table: Floats) -> str:
        grid = table.reshape(SIDE // PATCH, SIDE // PATCH, -1)
        shown = graph.op("Slice", grid, [0, 0], graph.op("Shape", patches, start=2))
        return graph.op("Reshape", shown, [1, -1, grid.shape[-1]])

    positions = tower["embeddings.position_embedding.weight"]
    x = graph.op("Reshape", graph.channels_last(patches), [1, -1, positions.shape[1]])
    first = tower["embeddings.class_embedding"] + positions[None, :1]
    x = graph.op("Concat", first, graph.op("Add", x, for_each_patch(positions[1:])), axis=1)
    x = _ENCODER.encode(graph, graph.layer_norm(x, tower, "pre_layernorm"), tower, "post_layernorm")
    class_token, tokens = graph.op("Slice", x, [0], [1], [1]), graph.op("Slice", x, [1], [2**31 - 1], [1])
    features = graph.layer_norm(graph.op("Mul", tokens, class_token), weights, "layer_norm")

    hidden = features
    for layer in ("box_head.dense0", "box_head.dense1"):
        hidden = gelu(graph, graph.linear(hidden, weights, layer))
    box = graph.op("Add", graph.linear(hidden, weights, "box_head.dense2"), for_each_patch(_box_bias()))
    graph.output(BOXES, graph.op("MatMul", graph.op("Sigmoid", box), CENTRE_TO_CORNERS))
    embeddings = graph.linear(features, weights, "class_head.dense0")
    graph.output(EMBEDDINGS, graph.op("Div", embeddings, graph.op("ReduceL2", embeddings, axes=[-1])))
    graph.output(LOGIT_SHIFTS, graph.linear(features, weights, "class_head.logit_shift"))
    scales = graph.op("Elu", graph.linear(features, weights, "class_head.logit_scale"))
    graph.output(LOGIT_SCALES, graph.op("Add", scales, 1.0))
    return graph.model


def build_text(weights: Weights) -> onnx.ModelProto:
    """It reads its answer at the first end token, which has the highest id."""
    graph, tower = Graph(), part_of(weights, "owlvit.text_model")
    positions = tower["embeddings.position_embedding.weight"]
    graph.model.graph.input.append(helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["n", len(positions)]))
    x = graph.op("Add", graph.op("Gather", tower["embeddings.token_embedding.weight"], "input_ids"), positions)
    x = _ENCODER.encode(graph, x, tower, "final_layer_norm", causal_length=len(positions))
    last = graph.op("GatherND", x, graph.op("ArgMax", "input_ids", axis=1), batch_dims=1)
    graph.output("text_embeds", graph.op("MatMul", last, weights["owlvit.text_projection.weight"].T))
    return graph.model


def _box_bias() -> Floats:
    """For each patch, the logits of a box as large as the patch, centred on its lower right corner."""
    count = SIDE // PATCH
    rows, columns = np.mgrid[1 : count + 1, 1 : count + 1]
    boxes = np.stack([columns, rows, np.ones_like(rows), np.ones_like(rows)], axis=-1) / count
    return np.log((boxes + 1e-4) / (1 - boxes + 1e-4)).astype(np.float32)


def _tokenizer(vocabulary: Path, merges: Path) -> bytes:
    """CLIP's byte-pair encoding in the format of `tokenizers`, which the publisher does not ship."""
    ids = json.loads(vocabulary.read_bytes())
    words = {"Regex": r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"}
    plain = {"add_prefix_space": False, "trim_offsets": False}
    steps = [
        {"type": "Split", "pattern": words, "behavior": "Removed", "invert": True},
        {"type": "ByteLevel", "use_regex": False, **plain},
    ]
    pairs = merges.read_text(encoding="utf-8").splitlines()[1:]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "Lowercase"}]},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "post_processor": {
            "type": "RobertaProcessing",
            "cls": [_START, ids[_START]],
            "sep": [_END, ids[_END]],
            **plain,
        },
        "model": {"type": "BPE", "vocab": ids, "merges": pairs, "end_of_word_suffix": "</w>", "unk_token": _END},
    }
    return json.dumps(tokenizer).encode()
