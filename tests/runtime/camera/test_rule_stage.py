"""Rules through a camera's whole path: as they are edited, and about things that have no class."""

import time
from datetime import timedelta

import pytest

from edgewatch.config import RuleSettings
from edgewatch.core.geometry import intersections
from edgewatch.core.wall_clock import utc_now
from edgewatch.runtime.delivery import deliver
from edgewatch.storage.database.rules import save_rule
from edgewatch.storage.database.tables.watching import RuleRow
from edgewatch.storage.journal.journal import OUTBOX
from tests.support.yard import Scripted

LEFT, RIGHT = (0.125, 0.5, 0.25, 0.75), (0.75, 0.25, 0.875, 0.5)
GATE = RuleSettings(name="gate", label="person")


def add_rule(yard, **columns):
    deliver(yard.site.journal, yard.store)
    with yard.store.writing() as session:
        save_rule(session, row := RuleRow(camera="yard", created_by="ada", **columns), GATE)
    yard.obey()
    return row.id


def rule_events(yard):
    return [event for event in yard.events() if not event.endswith("/far")]


@pytest.mark.parametrize("state", ["rule", "blind"])
@pytest.mark.parametrize("how", ["deleted", "disabled", "deleted while stopped", "its camera removed"])
def test_a_rule_that_goes_clears_what_it_had_raised(yard, monkeypatch, state, how):
    yard = yard(look_for=["person"])
    rule_id = add_rule(yard)
    if state == "rule":
        yard.show(LEFT)
    else:
        monkeypatch.setattr("edgewatch.runtime.camera.rule_stage.monotonic", lambda: time.monotonic() + 40)
        yard.tick()
    with yard.store.writing() as session:
        if how == "disabled":
            session.get(RuleRow, rule_id).enabled = False
        elif how.startswith("deleted"):
            session.delete(session.get(RuleRow, rule_id))
    if how == "its camera removed":
        yard.pipeline.stop(for_good=True)
    else:
        yard.start() if how.endswith("stopped") else yard.obey()
    assert yard.events() == [f"alert/{state}", f"cleared/{state}"]
    assert {record.body["payload"]["rule"] for record in yard.site.journal.oldest(OUTBOX, 5)} == {"gate"}
    assert not any(item.ongoing for item in yard.items("rule"))


@pytest.mark.parametrize(("minutes", "events"), [(10, []), (-10, ["alert/rule"])])
def test_a_snooze_goes_by_the_wall_clock_on_a_camera_with_a_clock_of_its_own(yard, minutes, events):
    yard = yard(look_for=["person"])
    add_rule(yard, snoozed_until=utc_now() + timedelta(minutes=minutes))
    yard.time = utc_now() + timedelta(days=minutes)
    yard.show(LEFT, times=2, seconds=3600)
    assert rule_events(yard) == events


def test_a_class_that_a_new_model_brings_is_unknown_until_that_model_has_answered(yard):
    yard = yard(look_for=["person"])
    yard.swap(Scripted(classes=("fox",)))
    yard.show()
    yard.swap(Scripted("taught", sees=[LEFT, RIGHT]))
    assert yard.worker.snapshot.status.counts == {"": {}}
    yard.detect()
    assert yard.worker.snapshot.status.counts == {"": {"person": 2}}


def test_each_thing_that_is_left_in_the_zone_alerts_once_it_has_stayed(yard):
    yard = yard(rules=[{"name": "exit", "when": "left", "dwell": "2m", "zone": [0, 0, 0.6, 1]}])
    yard.learn()
    yard.show(LEFT, times=3, seconds=20)
    yard.show(times=3, seconds=60)
    yard.show(RIGHT, times=8, seconds=20)
    assert rule_events(yard) == [], "one did not stay, and the other is outside the zone"
    yard.show(LEFT, RIGHT, times=8, seconds=20)
    assert rule_events(yard) == ["alert/rule"]
    (item,) = yard.items("rule")
    assert item.title == "exit: something was left" and intersections(item.frames[0].regions[0]["xyxy"], LEFT).all()
    yard.show(RIGHT, times=3, seconds=20)
    assert rule_events(yard) == ["alert/rule", "cleared/rule"]


def test_something_removed_from_the_zone_alerts(yard):
    yard = yard(rules=[{"name": "store", "when": "removed", "zone": [0, 0, 0.5, 1]}])
    yard.show(LEFT, times=60, seconds=30)
    yard.show(times=4, seconds=20)
    assert rule_events(yard) == ["alert/rule"] and yard.items("rule")[0].title == "store: something was removed"
