"""A second, slow detector for typed words beside the camera's own. The test plays both."""

from dataclasses import dataclass

from edgewatch.core.types import Detections
from edgewatch.runtime.camera.detecting import WORDS, WordsDetector
from edgewatch.runtime.lanes import Lane
from edgewatch.storage.database.commands import Command

PERSON, CONE = (0.125, 0.5, 0.25, 0.75), (0.75, 0.25, 0.875, 0.5)
RULES = [{"name": "people", "label": "person"}, {"name": "cones", "label": "cone"}]


@dataclass
class Cones:
    name, classes, confidence_threshold = "words", ("cone",), 0.2

    def detect(self, picture, shared=None):
        return Detections.from_labels([CONE], ["cone"], 0.3)


def with_words(yard):
    model = WordsDetector(Cones(), yard.pipeline.setup.settings.model_copy(update={"look_for": ["cone"]}), {})
    yard.worker.ask(lambda pipeline: pipeline.use_detector(model, WORDS))
    return yard


def test_a_stock_rule_does_not_wait_for_a_word_which_is_unknown_until_it_is_answered(yard):
    yard = with_words(yard(rules=RULES))
    yard.show(PERSON, detect=False)
    assert [turn.lane for turn in yard.lanes.values()] == [Lane.RULES, Lane.WORDS]
    yard.lanes.pop(next(iter(yard.lanes))).run()
    yard.tick()
    status = yard.worker.snapshot.status
    assert (status.rules, status.counts) == ({"people": "active", "cones": "clear"}, {"": {"person": 1}})
    yard.detect()
    snapshot = yard.worker.snapshot
    assert (snapshot.status.rules["cones"], snapshot.status.counts) == ("active", {"": {"person": 1, "cone": 1}})
    assert snapshot.answer.confident.labels == ["person", "cone"]


def test_a_frame_in_review_gets_the_boxes_of_both(yard):
    yard = with_words(yard(look_for=["person", "cone"]))
    yard.show(PERSON)
    yard.obey(Command.CAPTURE)
    yard.detect()
    (frame,) = yard.items("teach")[0].frames
    assert [box["label"] for box in frame.detections if box["confidence"] >= frame.cut] == [
        "person",
        "cone",
    ]
    assert frame.model == "stock"
