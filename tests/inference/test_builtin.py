import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from edgewatch.errors import EdgewatchError
from edgewatch.inference import builtin
from edgewatch.inference.builtin import BUILT_INS, built_in_graph, read_weights, save_weights

RESNET = BUILT_INS["resnet18"]


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """An empty cache and a quick builder, whose calls are listed."""
    calls = []

    def build(model, models_dir):
        calls.append(model.name)
        time.sleep(0.05)
        return b"a graph"

    monkeypatch.setattr(builtin, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(builtin, "_build", build)
    return calls


def test_a_graph_is_built_once_however_many_ask_at_once(builds):
    with ThreadPoolExecutor(4) as pool:
        graphs = list(pool.map(lambda _: built_in_graph(RESNET, None), range(8)))
    assert graphs == [b"a graph"] * 8
    assert builds == ["resnet18"]


@pytest.mark.parametrize("suffix", [".onnx", ".sha256"])
@pytest.mark.parametrize("content", [None, b"", b"a grapH"])
def test_a_damaged_cache_is_rebuilt(builds, suffix, content):
    built_in_graph(RESNET, None)
    path = RESNET.cached_graph.with_suffix(suffix)
    path.unlink() if content is None else path.write_bytes(content)
    assert built_in_graph(RESNET, None) == built_in_graph(RESNET, None) == b"a graph"
    assert len(builds) == 2


def test_a_cache_that_cannot_be_written_only_costs_time(builds, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert built_in_graph(RESNET, None) == b"a graph"
    assert "Cannot cache resnet18" in caplog.text


def test_a_pulled_folder_needs_no_hub(tmp_path, monkeypatch):
    save_weights(RESNET, tmp_path / "models")
    monkeypatch.setattr(builtin, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.delattr(builtin, "_download")
    assert len(built_in_graph(RESNET, tmp_path / "models")) > 40e6


@pytest.mark.parametrize(("content", "words"), [(None, "is missing"), (b"half a file", "is damaged")])
def test_a_bad_folder_is_named_with_the_fix(tmp_path, content, words):
    if content:
        (tmp_path / RESNET.file_name).write_bytes(content)
    with pytest.raises(EdgewatchError, match=f"resnet18.safetensors {words}.*edgewatch models pull"):
        read_weights(RESNET, tmp_path)


def test_weights_that_differ_from_the_pinned_ones_are_fetched_again_then_refused(tmp_path, monkeypatch):
    (tmp_path / "sent").write_bytes(b"other weights")
    asked = []
    monkeypatch.setattr(builtin, "_download", lambda model, afresh, *_: asked.append(afresh) or tmp_path / "sent")
    with pytest.raises(EdgewatchError, match="pinned checksum"):
        read_weights(RESNET, None)
    assert asked == [False, True]


def test_no_hub_is_explained(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(EdgewatchError, match=r"(?s)Cannot download timm/resnet18.*models_dir"):
        read_weights(replace(RESNET, revision="0" * 40), None)
