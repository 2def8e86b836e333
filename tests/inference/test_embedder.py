import numpy as np
import onnx
import pytest

from edgewatch.errors import EdgewatchError
from edgewatch.inference.cards import card_text
from edgewatch.inference.embedder import load_embedder
from tests.support.vision import FULL_PRECISION, ONE_THREAD, RECORDED, graph_taking, pattern, thinned


@pytest.fixture(scope="module")
def resnet():
    return load_embedder(ONE_THREAD)


@pytest.mark.parametrize("name", ["resnet18", "dinov2-small"])
def test_it_answers_as_the_publishers_code_did(name):
    recorded = {key.split("/")[2]: values for key, values in np.load(RECORDED).items() if key.startswith(name)}
    [_, maps] = load_embedder(FULL_PRECISION, name).embed([pattern() // 2, pattern()], list(recorded))
    assert "vector" in recorded
    for output, theirs in recorded.items():
        np.testing.assert_allclose(thinned(maps[output]), theirs, atol=1e-3 * np.abs(theirs).max())


def test_no_images_give_no_maps(resnet):
    assert resnet.embed([]) == []


def test_any_size_is_taken_and_only_the_needed_stages_run(resnet):
    [maps] = resnet.embed([np.zeros((50, 97, 3), np.uint8)])
    shapes = {"cells": (4, 7, 448), "stage2": (7, 13, 128), "stage3": (4, 7, 256)}
    assert {name: cells.shape for name, cells in maps.items()} == shapes
    convolutions = [
        sum(node.op_type == "Conv" for node in resnet.graph([name]).graph.node) for name in ("stage2", "vector")
    ]
    assert convolutions == [10, 20]


def test_an_unknown_map_is_named(resnet):
    with pytest.raises(EdgewatchError, match=r"no map stage5. It has: stage1"):
        resnet.embed([pattern()], ["stage5"])


@pytest.mark.parametrize("source", [(1, 1), (320, 240), (1920, 1080), (1080, 1920), (8000, 200)])
def test_the_input_keeps_the_sources_shape_within_the_budget(resnet, source):
    width, height = resnet.input_size(source)
    assert width % 16 == height % 16 == 0
    assert width * height <= 1.1 * max(16 * 16, min(resnet.card.pixels, source[0] * source[1]))
    assert width / height == pytest.approx(source[0] / source[1], rel=0.1)


def own_embedder(folder, card, shape=("n", 3, "h", "w")):
    """Its maps are the mean colour of each 8x8 cell, in every layout."""
    graph = graph_taking(("image", list(shape)))
    cells = graph.op("AveragePool", "image", kernel_shape=[8, 8], strides=[8, 8])
    tokens = graph.op("Reshape", graph.channels_last(cells), [0, -1, 3])
    graph.output("first", cells)
    graph.output("last", graph.channels_last(cells))
    graph.output("tokens", graph.op("Pad", tokens, [0, 2, 0, 0, 0, 0]))
    onnx.save(graph.model, folder / "model.onnx")
    (folder / "mine.yaml").write_text(f"size_multiple: 8\nmean: [0, 0, 0.5]\nstd: [1, 1, 0.5]\n{card}")
    return load_embedder(ONE_THREAD, str(folder / "mine.yaml"))


@pytest.mark.parametrize(
    ("name", "layout"), [("first", "channels-first"), ("last", "channels-last"), ("tokens", "tokens")]
)
def test_a_users_model_is_fed_and_read_as_its_card_says(tmp_path, name, layout):
    embedder = own_embedder(tmp_path, f"maps: [{name}]\nlayout: {layout}")
    image = np.zeros((16, 24, 3), np.uint8)
    image[8:, 16:] = (255, 0, 51)
    expected = np.tile(np.float32([0, 0, -1]), (2, 3, 1))
    expected[1, 2] = (0.2, 0, 1)
    np.testing.assert_allclose(embedder.embed([image, image])[1][name], expected, atol=1e-5)
    np.testing.assert_allclose(embedder.vectors([image]), [expected.mean(axis=(0, 1))], atol=1e-5)


def test_a_model_of_fixed_size_and_batch_takes_any_images(tmp_path):
    embedder = own_embedder(tmp_path, "maps: [first]", shape=(1, 3, 32, 48))
    assert embedder.input_size((1920, 1080)) == (48, 32)
    assert [maps["first"].shape for maps in embedder.embed([pattern()] * 3)] == [(4, 6, 3)] * 3


def test_the_checksum_follows_what_changes_the_features(tmp_path):
    cards = ["maps: [first]", "maps: [first]\npixels: 50000", "maps: [first]\nrgb: false"]
    plain, smaller, swapped = (own_embedder(tmp_path, card).checksum for card in cards)
    assert plain == smaller != swapped


def test_an_embedder_saved_with_its_card_loads_again(tmp_path, resnet):
    onnx.save(resnet.graph([*resnet.card.all_maps, "vector"]), tmp_path / "model.onnx")
    (tmp_path / "copy.yaml").write_text(card_text(resnet.card))
    copy = load_embedder(ONE_THREAD, str(tmp_path / "copy.yaml"))
    np.testing.assert_allclose(copy.embed([pattern()])[0]["stage3"], resnet.embed([pattern()])[0]["stage3"], atol=1e-4)


@pytest.mark.parametrize(
    ("card", "shape", "words"),
    [
        ("maps: [other]", ("n", 3, "h", "w"), "no output named other. It has: first, last, tokens"),
        ("maps: [last]", ("n", 3, "h", "w"), r"640x320 picture that gives last \(80, 3, 40\)"),
        ("maps: [first]", (1, 224, 224, 3), r"\(batch, 3, height, width\).*\(1, 224, 224, 3\)"),
        ("maps: [first]", (1, 3), r"\(batch, 3, height, width\).*\(1, 3\)"),
    ],
)
def test_a_mismatch_is_refused_with_what_was_seen(tmp_path, card, shape, words):
    with pytest.raises(EdgewatchError, match=words):
        own_embedder(tmp_path, card, shape)


@pytest.mark.parametrize(
    ("source", "expected"), [((240, 480), (320, 640)), ((96, 192), (144, 288)), ((352, 480), (352, 480))]
)
def test_a_narrow_upright_picture_is_enlarged_by_at_most_half(resnet, source, expected):
    assert resnet.input_size(source) == expected
