"""What a camera of format 1 remembered, as that version wrote it, goes on as it was."""

import json

from edgewatch.storage.journal.journal import Changes
from tests.support.yard import yards

NOON, BOX = "2026-03-02T12:00:00Z", [0.125, 0.5, 0.25, 0.75]
TIMES = {"since": NOON, "last_seen": NOON, "last_confident": NOON}
STAY = TIMES | {"boxes": [BOX], "bystanders": [], "pictured": [BOX], "misses": 0, "tentative": False, "fired": True}
RULES = {
    "states": {"config/gate": {"occurrence": STAY | {"interrupted": False, "id": "stay"}, "last_fired": NOON}},
    "blind": ["config/gate"],
}
TRACK = {"xyxy": BOX, "last_seen": NOON, "confident": [True], "missed": 0, "item_id": "doubt", "last_doubted": NOON}
DOUBT = {"tracks": [TRACK, TRACK | {"item_id": None, "last_doubted": None}], "model": "stock"}


def started(make, key, state, **camera):
    yard = make(**camera)
    yard.site.journal.commit({"yard": Changes(state={key: json.dumps(state)})})
    yard.start()
    return yard


def test_a_rule_that_had_fired_does_not_fire_again_and_clears_under_its_name(tmp_path):
    with yards(tmp_path) as make:
        yard = started(make, "rules", RULES, rules=[{"name": "gate", "label": "person"}])
        yard.show(BOX, times=2, seconds=120)
        assert yard.events() == ["cleared/blind"]
        yard.show(seconds=120)
        assert yard.events() == ["cleared/blind", "cleared/rule"]


def test_a_doubt_that_was_raised_is_not_raised_again(tmp_path):
    with yards(tmp_path) as make:
        yard = started(make, "doubt", DOUBT, look_for=["person"])
        yard.detector.confidence = 0.52
        yard.show(BOX, times=2)
        assert yard.items("doubt") == []
        yard.show((0.75, 0.25, 0.875, 0.5))
        assert len(yard.items("doubt")) == 1


def test_a_burnt_in_clock_stays_known(tmp_path):
    with yards(tmp_path) as make:
        yard = started(make, "clocks", [BOX])
        yard.pipeline.stop()
        assert json.loads(yard.site.journal.state("yard")["clocks"]) == {"format": 2, "boxes": [BOX]}
