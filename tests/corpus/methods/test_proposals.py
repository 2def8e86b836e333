import numpy as np

from edgewatch.core.types import Detections
from edgewatch.corpus.methods.proposals import Proposals, find_mistakes_by_proposals, score_out_of_fold

CLASSES = ("cone",)
CONE, LOOK_ALIKE, SHIFTED = [0.1, 0.1, 0.4, 0.5], [0.6, 0.5, 0.9, 0.9], [0.2, 0.2, 0.5, 0.6]


def labelled(*boxes):
    return Detections(np.array(boxes, np.float32).reshape(-1, 4), np.ones((len(boxes), 1), np.float32), CLASSES)


def proposed(pictures):
    """The detectors are as sure of a look-alike as of the cone. Only their embeddings tell the two apart."""
    rng, xyxy = np.random.default_rng(0), np.array([CONE, LOOK_ALIKE], np.float32)
    return [
        Proposals(np.zeros(2, int), xyxy, rng.normal(size=(2, 1)), np.eye(2) + rng.normal(0, 0.05, (2, 2)))
        for _ in range(pictures)
    ]


def test_the_sets_other_labels_teach_which_proposals_are_mistakes():
    labels = [labelled(), labelled(SHIFTED), *[labelled(CONE)] * 38]
    objects, mistakes = find_mistakes_by_proposals(labels, score_out_of_fold(proposed(40), labels, CLASSES))

    assert mistakes[0].missed.max() > 0.5
    assert np.allclose(objects[0].xyxy[mistakes[0].missed.argmax()], CONE)
    assert mistakes[1].badly_placed[0] > 0.5
    assert max(picture.mistakenness for picture in mistakes[2:]) < 0.3


def test_no_label_vouches_for_itself():
    right, wrong = ([labelled(box), *[labelled(CONE)] * 39] for box in (CONE, LOOK_ALIKE))
    with_right, with_wrong = (score_out_of_fold(proposed(40), labels, CLASSES) for labels in (right, wrong))
    assert np.array_equal(with_right[0].scores, with_wrong[0].scores)
    assert not np.array_equal(with_right[1].scores, with_wrong[1].scores)


def test_labels_that_no_proposal_fits_teach_nothing():
    assert score_out_of_fold(proposed(40), [labelled([0, 0.8, 0.1, 0.9])] * 40, CLASSES) is None
