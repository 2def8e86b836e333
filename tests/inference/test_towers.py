"""Downloading and building, with a stand-in for the publisher's files and for the builder."""

import hashlib
import threading
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save

from edgewatch.config import InferenceSettings
from edgewatch.errors import EdgewatchError
from edgewatch.inference import builtin, towers
from edgewatch.inference.builtin import BUILT_INS, save_weights
from edgewatch.inference.text_image import LOGIT_SCALE, SIGLIP, load_siglip, siglip_status
from edgewatch.inference.towers import Towers
from tests.support.campus import campus_picture
from tests.support.processes import wait_until
from tests.support.vision import ONE_THREAD

WEIGHTS = save({"bias": np.zeros(2, np.float32)})
TINY = replace(
    BUILT_INS[SIGLIP],
    sha256=hashlib.sha256(WEIGHTS).hexdigest(),
    megabytes=1,
    builder=f"{__name__}:build",
    other_files={"vocab.json": hashlib.sha256(b"{}").hexdigest()},
)


def build(weights, files):
    yield "vision_model.onnx", weights["bias"].tobytes() + files["vocab.json"].read_bytes()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Sends a quarter of the weights, and the rest once the event is set. The build runs in this process."""
    go_on = threading.Event()

    def download(repository, name, tqdm_class, **_):
        with tqdm_class(disable=True) as bar:
            bar.update(250_000)
            assert go_on.wait(60)
        (tmp_path / name).write_bytes(b"{}" if name == "vocab.json" else WEIGHTS)
        return tmp_path / name

    def run(command, **_):
        towers._build(*map(str, command[4:]))
        return towers.subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(builtin, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(towers.subprocess, "run", run)
    monkeypatch.setitem(BUILT_INS, SIGLIP, TINY)
    return go_on


def test_a_download_runs_in_the_background_and_shows_its_progress(hub):
    model = Towers(TINY, None, in_bytes=True)
    wait_until(lambda: model.prepare_in_background().fraction == 0.25, "progress")
    assert model.status.message == "Downloading the text-image model (siglip-base): 25% of 1 MB."
    hub.set()
    wait_until(lambda: model.status.ready, "the model")
    assert not builtin.downloads()


def test_a_pulled_folder_needs_no_hub_and_a_damaged_build_is_redone(hub, tmp_path, monkeypatch):
    hub.set()
    save_weights(TINY, tmp_path / "models")
    monkeypatch.delattr(builtin, "_download")
    graph = Towers(TINY, tmp_path / "models", in_bytes=True).folder() / "vision_model.onnx"
    graph.write_bytes(b"cut")
    assert Towers(TINY, tmp_path / "models", in_bytes=True).folder() == graph.parent
    assert graph.read_bytes() == bytes(8) + b"{}"


def test_a_missing_model_says_why(hub, tmp_path):
    model = Towers(TINY, tmp_path, in_bytes=True)
    wait_until(lambda: model.prepare_in_background().failed, "the failure")
    assert "siglip-base.safetensors is missing. Write it with `edgewatch models pull siglip" in model.status.message
    with pytest.raises(EdgewatchError, match="is missing"):
        model.folder()


def test_a_models_folder_of_the_first_release_still_serves(tmp_path):
    (tmp_path / SIGLIP).symlink_to(towers.towers(SIGLIP, ONE_THREAD).folder())
    settings = InferenceSettings(models_dir=tmp_path)
    assert siglip_status(settings).ready
    assert load_siglip(settings).side == 224


def test_siglip_tells_what_a_picture_shows_and_remembers_phrases(monkeypatch):
    model, phrases = load_siglip(ONE_THREAD), ["people walking on a university campus", "a plate of spaghetti"]
    vectors = model.embed_phrases(phrases)
    publishers_bias = -12.932437
    right, wrong = LOGIT_SCALE * vectors @ model.embed_pictures([campus_picture(0)])[0] + publishers_bias
    assert right > -8 > -14 > wrong
    monkeypatch.setattr(model._text, "_tower", None)
    assert np.array_equal(model.embed_phrases(phrases), vectors)
