"""Proposals by the real models, and when the label check asks for them."""

import numpy as np
import pytest

from edgewatch.core.geometry import iou, to_fractions
from edgewatch.corpus.jobs import judging, proposing
from edgewatch.corpus.methods.proposals import Proposals
from edgewatch.corpus.stored import DetectorChoice
from tests.support.campus import CONES, campus_picture
from tests.support.corpus import BUS, CAR, flawed_coco, opened, write_image


def test_proposals_outline_the_word_and_are_cached(tmp_path, monkeypatch):
    write_image(tmp_path / "set" / "campus.png", campus_picture(0).bgr())
    corpus = opened(tmp_path / "set", tmp_path / "data")
    [first] = proposing.propose(corpus, ["traffic cone"], [0])
    assert (iou(CONES, first.xyxy).max(axis=1) > 0.3).sum() >= 3
    assert np.isfinite(first.evidence).all()

    monkeypatch.setattr(proposing, "load_word_model", lambda _: pytest.fail("The model was loaded again."))
    assert np.array_equal(proposing.propose(corpus, ["traffic cone"], [0])[0].evidence, first.evidence)


def test_only_typed_words_with_enough_labels_get_a_second_opinion(tmp_path, monkeypatch):
    """Here the predictions miss the unlabelled car of 2.png, and the proposals do not."""
    corpus = opened(flawed_coco(tmp_path / "set"), tmp_path / "data")
    corpus.entries.predicted_boxes = corpus.entries.boxes
    corners = to_fractions([[x, y, x + width, y + height] for x, y, width, height in (CAR, BUS)] * 2, (64, 48))
    each = Proposals(np.array([0, 1, 1, 0]), corners, np.array([[1.0], [1], [0], [0]]), np.eye(4))
    monkeypatch.setattr(proposing, "propose", lambda corpus, words, rows: [each] * len(rows))

    def missed():
        return [row["label"] for row in judging.judge(corpus, "").suspects.records() if row["mistake"] == "missed"]

    corpus.origin.detector = DetectorChoice(words=["car", "bus"])
    assert missed() == []
    monkeypatch.setattr(judging, "_FEWEST_BOXES_TO_LEARN", 40)
    assert "car" in missed()
    corpus.origin.detector = DetectorChoice()
    assert missed() == []
