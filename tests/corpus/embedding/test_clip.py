import json
import shutil

import huggingface_hub.constants
import numpy as np
import pytest
from onnx import TensorProto, helper

from edgewatch.corpus.api import search_text
from edgewatch.errors import EdgewatchError
from edgewatch.inference.graphs.builder import Graph
from tests.support.corpus import names, opened, write_image

WORDS = {"<start>": 0, "<end>": 1, "<unknown>": 2, "red": 3, "green": 4, "blue": 5}


def write_clip_model(folder, tokens):
    """An image's vector is its mean colour, and a text's is the sum of the colours that it names."""
    (folder / "onnx").mkdir(parents=True)
    vision, text = Graph(), Graph()
    vision.model.graph.input.append(helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, ["n", 3, 8, 8]))
    vision.output("image_embeds", vision.op("Flatten", vision.op("GlobalAveragePool", "pixel_values")))
    for name in ("input_ids", "attention_mask"):
        text.model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.INT64, ["n", tokens]))
    meanings = text.op("Gather", np.eye(6)[:, 3:], text.op("Mul", "input_ids", "attention_mask"))
    text.output("text_embeds", text.op("ReduceSum", meanings, [1], keepdims=0))
    for name, graph in (("vision", vision), ("text", text)):
        (folder / "onnx" / f"{name}_model.onnx").write_bytes(graph.model.SerializeToString())
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {
            "type": "RobertaProcessing",
            "cls": ["<start>", 0],
            "sep": ["<end>", 1],
            "trim_offsets": False,
            "add_prefix_space": False,
        },
        "model": {"type": "WordLevel", "vocab": WORDS, "unk_token": "<unknown>"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    config = {"crop_size": {"height": 8, "width": 8}, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def corpus(tmp_path):
    for name, bgr in {"blue": (200, 0, 0), "green": (0, 200, 0), "red": (0, 0, 200)}.items():
        image = np.full((20, 100, 3), (0, 255, 0), np.uint8)
        image[:, 35:65] = bgr
        write_image(tmp_path / "set" / f"{name}.png", image)
    return opened(tmp_path / "set", tmp_path / "data")


@pytest.mark.parametrize("tokens", ["any", 16])
def test_words_find_the_image_whose_centre_they_describe(tokens, corpus, tmp_path):
    folder = str(write_clip_model(tmp_path / "clip", tokens))
    assert names(search_text(corpus, "Red truck at night", 1, folder)) == ["red.png"]
    assert names(search_text(corpus, "blue" + " sky" * 100 + " red" * 9, 1, folder)) == ["blue.png"]


def test_a_repository_is_read_through_the_hubs_cache(corpus, tmp_path, monkeypatch):
    repository, commit = tmp_path / "hub" / "models--tiny--clip", "a" * 40
    write_clip_model(repository / "snapshots" / commit, "any")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert names(search_text(corpus, "green", 1, "tiny/clip")) == ["green.png"]
    with pytest.raises(EdgewatchError, match="cannot be fetched"):
        search_text(corpus, "green", 1, "tiny/absent")


def test_a_broken_folder_names_the_file(corpus, tmp_path):
    folder = write_clip_model(tmp_path / "clip", "any")
    (folder / "tokenizer.json").write_text("{")
    with pytest.raises(EdgewatchError, match=r"tokenizer\.json"):
        search_text(corpus, "red", 1, str(folder))
    shutil.rmtree(folder / "onnx")
    with pytest.raises(EdgewatchError, match=r"no vision_model\.onnx"):
        search_text(corpus, "red", 1, str(folder))
