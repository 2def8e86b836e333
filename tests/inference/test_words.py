"""The real models, on real pictures."""

import gc
import json
import weakref

import numpy as np
import pytest
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.config import InferenceSettings
from edgewatch.core.geometry import iou
from edgewatch.core.pictures import ArrayPicture, encode_jpeg, resize
from edgewatch.inference.graphs.builder import BOXES, IMAGE
from edgewatch.inference.graphs.owlvit import EMBEDDINGS, LOGIT_SCALES, LOGIT_SHIFTS
from edgewatch.inference.word_model import load_word_model
from edgewatch.inference.words import word_detector
from tests.support.campus import CONES, campus_picture
from tests.support.vision import ONE_THREAD, pattern


@pytest.fixture(scope="module")
def model():
    return load_word_model(ONE_THREAD)


def counted(found, word):
    return found[(found.confidence >= 0.5) & (np.array(found.labels, str) == word)]


def test_the_towers_answer_as_the_publishers_code_did(model):
    """The numbers are those of transformers 5.27, in 32-bit floats."""
    outputs = model._image_tower.run({IMAGE: resize(pattern(), (768, 768))[None]})
    phrases = model._text.embed(["a photo of a road sign", "Worker's café, no. 42"], remember=False)
    logits = ((outputs[EMBEDDINGS] @ phrases.T + outputs[LOGIT_SHIFTS]) * outputs[LOGIT_SCALES])[0]
    np.testing.assert_allclose(logits[298], [-0.64, -6.11], atol=0.25)
    np.testing.assert_allclose(outputs[BOXES][0, 298], [0.209, 0.094, 0.599, 0.613], atol=0.01)


def test_small_things_count_and_absent_ones_do_not(model):
    words = ["Traffic cones", "van", "forklift", "excavator", "snowplough"]
    found = word_detector(ONE_THREAD, words).detect(campus_picture(220))
    assert [len(counted(found, word)) for word in words] == [4, 1, 0, 0, 0]
    assert (iou(CONES, counted(found, words[0]).xyxy).max(axis=1) > 0.5).all()


def test_a_words_own_threshold_gives_fewer_boxes_of_that_word_alone(model):
    found = word_detector(ONE_THREAD, ["tripod", "van"], {"tripod": 0.99}).detect(campus_picture(220))
    assert (len(counted(found, "tripod")), len(counted(found, "van"))) == (0, 1)
    assert "tripod" in found.labels


@pytest.mark.parametrize("size_wh", [(1, 1), (4000, 20)])
def test_a_blank_picture_of_any_shape_shows_nothing(model, size_wh):
    seen = model.see(ArrayPicture(np.zeros((*size_wh[::-1], 3), np.uint8)))
    assert not counted(model.find(seen, model.query("pallet")), "pallet")


@pytest.mark.parametrize(
    ("word", "note"),
    [
        ("Gabelstapler", "not an English word"),
        ("chariot élévateur", "not an English word"),
        ("person without helmet", "does not understand “without”"),
        ("anything suspicious", "no clear idea"),
        ("forklfit", "Check the spelling"),
    ],
)
def test_a_word_that_it_cannot_tell_is_said_to_be_unreliable(model, word, note):
    detector = word_detector(ONE_THREAD, [word, "hard hat", "snowplough"])
    assert set(detector.notes) == {word}
    assert note in detector.notes[word]


def test_cameras_share_the_model_and_it_goes_with_the_last():
    settings = InferenceSettings(threads=1, detector_size=801)
    first, second = word_detector(settings, ["van"]), word_detector(settings, ["pallet"])
    model = weakref.ref(load_word_model(settings))
    gc.disable()
    try:
        del first
        assert model() is second._model
        del second
        assert model() is None
    finally:
        gc.enable()


def test_detect_labels_stock_and_other_words_as_they_were_typed(tmp_path):
    (tmp_path / "campus.jpg").write_bytes(encode_jpeg(campus_picture(220).bgr()))
    arguments = ["detect", tmp_path / "campus.jpg", "--look-for", "People, Van,kayak,", "--out", tmp_path / "out.jsonl"]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert {box["label"] for box in json.loads((tmp_path / "out.jsonl").read_text())["detections"]} == {"People", "Van"}
