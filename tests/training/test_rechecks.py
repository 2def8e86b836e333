import numpy as np

from edgewatch.core.types import WHOLE_FRAME, VerdictKind
from edgewatch.review.labels import standing_labels
from edgewatch.review.verdicts import give_verdict
from edgewatch.storage.database.review import ItemFilter, list_items
from edgewatch.training.rechecks import MOST_A_TRAINING, rechecked_images, send_back
from edgewatch.training.suspects import Suspect
from tests.support.learning import CAR, review


def question_all(session, settings, crop=WHOLE_FRAME):
    suspects = [Suspect(label.id, CAR, "car", "Odd.") for label in standing_labels(session, "yard")]
    return send_back(session, settings, "yard", crop, suspects)


def test_a_picture_goes_back_once_and_is_trusted_after_the_second_look(store, settings):
    review(store)
    with store.writing() as session:
        assert [question_all(session, settings, (0.5, 0, 1, 1)) for _ in range(2)] == [1, 0]
        [item] = list_items(session, ItemFilter())
        np.testing.assert_allclose(item.frames[0].regions[0]["xyxy"], [0.55, 0.2, 0.65, 0.6])
        assert rechecked_images(session, "yard") == set()

        give_verdict(session, item.id, VerdictKind.RIGHT, "ada")
        [label] = standing_labels(session, "yard")
        assert (label.boxes[0]["xyxy"], rechecked_images(session, "yard")) == (list(CAR), {label.frame.image})
        assert question_all(session, settings) == 0


def test_one_training_cannot_flood_the_queue(store, settings):
    review(store, MOST_A_TRAINING + 2)
    with store.writing() as session:
        assert question_all(session, settings) == MOST_A_TRAINING
