import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewatch.core.geometry import iou
from edgewatch.core.types import Detections
from edgewatch.inference.merging import suppress_duplicates, vote

BOX, NUDGED, ELSEWHERE = (0.1, 0.1, 0.3, 0.3), (0.12, 0.1, 0.32, 0.3), (0.6, 0.6, 0.9, 0.9)


@pytest.mark.parametrize(
    ("answers", "kept"),
    [
        ([], []),
        ([(BOX, "car", 0.1)], []),
        ([((1.1, 0, 1.3, 1), "car", 0.9)], []),
        ([(BOX, "car", 0.6), (NUDGED, "car", 0.9), (ELSEWHERE, "car", 0.7)], [0.9, 0.7]),
        ([(BOX, "bicycle", 0.6), (NUDGED, "person", 0.9)], [0.9, 0.6]),
    ],
)
def test_one_box_is_kept_for_each_object(answers, kept):
    boxes, labels, confidence = zip(*answers, strict=True) if answers else ([], [], [])
    found = suppress_duplicates(Detections.from_labels(boxes, list(labels), confidence), 0.2, 0.7)
    assert found.confidence.tolist() == pytest.approx(kept)


def test_one_box_under_two_names_keeps_both_scores():
    found = suppress_duplicates(Detections.from_labels([BOX, BOX], ["car", "van"], [0.6, 0.5]), 0.2, 0.7)
    np.testing.assert_allclose(found.scores, [[0.6, 0.5]])


def test_voters_move_the_box_but_not_its_confidence():
    found = vote(Detections.from_labels([BOX, NUDGED, ELSEWHERE], ["car"] * 3, [0.8, 0.8, 0.15]), 0.2, 0.4)
    np.testing.assert_allclose(found.xyxy, [np.mean([BOX, NUDGED], axis=0)], atol=1e-6)
    assert found.confidence == pytest.approx([0.8])


@given(st.integers(0, 60), st.integers(0, 1000))
def test_kept_boxes_do_not_overlap_and_account_for_all_the_others(count, seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 0.5, (count, 2))
    answers = Detections.from_labels(np.c_[corners, corners + 0.3], ["car"] * count, rng.uniform(0.3, 1, count))
    kept = suppress_duplicates(answers, 0.2, 0.5)
    assert (np.triu(iou(kept.xyxy, kept.xyxy), 1) < 0.5).all()
    assert (iou(answers.xyxy, kept.xyxy) >= 0.5).any(axis=1).all()
    assert (np.diff(vote(answers, 0.2, 0.4).confidence) <= 0).all()
