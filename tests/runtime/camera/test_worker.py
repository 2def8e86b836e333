"""One camera's whole path, with the real embedder and store. The test plays the detector, so it sets its pace."""

import time

import numpy as np
import pytest
from sqlalchemy import select

from edgewatch.config import RuleSettings
from edgewatch.core.geometry import box_areas, intersections, iou
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import VerdictKind
from edgewatch.review.verdicts import undo_verdict
from edgewatch.runtime.camera.status import snapshot_of
from edgewatch.runtime.delivery import deliver
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.tables.review import VerdictRow
from edgewatch.storage.database.tables.watching import DistanceRow
from edgewatch.storage.journal.journal import OUTBOX
from tests.support.processes import wait_until
from tests.support.yard import GROUND, Scripted

LEFT, RIGHT = (0.125, 0.5, 0.25, 0.75), (0.75, 0.25, 0.875, 0.5)
GATE_RULE = {"name": "gate", "label": "person", "zone": [0, 0, 0.5, 1]}


def test_a_rule_alerts_once_also_across_a_restart_and_shares_its_item_with_far(yard, monkeypatch):
    monkeypatch.setattr("edgewatch.runtime.camera.far_hold.DEADLINE_SECONDS", 60)
    yard = yard(rules=[GATE_RULE])
    yard.learn()
    yard.show(LEFT, times=5)
    assert snapshot_of(yard.pipeline).status.rules == {"gate": "active"}
    yard.start()
    yard.show(LEFT, times=2)
    yard.show(times=3)
    assert yard.events() == ["alert/rule", "cleared/rule"]
    (item,) = yard.items("rule")
    assert (item.reasons, item.details["rule"], item.alerted) == (["far", "rule"], "gate", True)
    assert [region["xyxy"] for region in item.frames[0].regions] == [list(LEFT)]
    assert all(frame.detections and yard.store.files.get(frame.ordinary_image) for frame in item.frames)


def test_a_far_alert_waits_only_so_long_for_a_rule_on_the_same_thing(yard, monkeypatch):
    monkeypatch.setattr("edgewatch.runtime.camera.far_hold.DEADLINE_SECONDS", 0.3)
    yard = yard(rules=[GATE_RULE])
    yard.learn()
    yard.show(LEFT, detect=False)
    wait_until(yard.events, "the far alert")
    yard.detect()
    assert yard.events() == ["alert/far", "alert/rule"] and len(yard.items("rule")) == 1


def test_the_detector_runs_only_on_change_and_a_swap_answers_afresh(yard):
    yard = yard(look_for=["person", "fox"], zones={"left": [0, 0, 0.5, 1]})
    assert snapshot_of(yard.pipeline).status.counts is None
    yard.show(RIGHT, times=5)
    assert len(yard.detector.passes) == 1 and yard.detector.passes[0].maps
    assert snapshot_of(yard.pipeline).status.counts == {"": {"person": 1}, "left": {"person": 0}}, (
        "fox is unknown, not zero"
    )
    yard.swap(Scripted("taught", confidence=0.2))
    yard.show(RIGHT, times=2)
    assert snapshot_of(yard.pipeline).status.counts[""] == {"person": 0}
    yard.pipeline.stop()
    deliver(yard.site.journal, yard.store)
    assert snapshot_of(yard.pipeline).status.counts is None
    with yard.store.reading() as session:
        assert list(session.scalars(select(DistanceRow.model).order_by("time"))) == ["stock"] * 5 + ["taught"] * 2


@pytest.mark.parametrize(("camera", "runs"), [({"look_for": ["person"]}, 2), ({"rules": [GATE_RULE]}, 20)])
def test_an_unchanged_scene_is_detected_again_each_minute_for_a_rule_and_else_seldom(yard, camera, runs):
    yard = yard(**camera)
    yard.show(RIGHT, times=20, seconds=60)
    assert len(yard.detector.passes) == runs
    assert snapshot_of(yard.pipeline).status.counts[""] == {"person": 1}


@pytest.mark.parametrize(("step", "runs"), [((2, 2, 2), 3), ((40, -8, 0), 7)], ids=["slowly", "in colour alone"])
def test_the_detector_sees_a_change_that_no_single_sample_shows(yard, step, runs):
    yard = yard(look_for=["person"])
    image = np.full_like(GROUND, 10)
    image[..., 1] = 100
    for _ in range(7):
        yard.see(ArrayPicture(image.copy()), 60)
        yard.detect()
        image[32:64, 32:64] = image[32:64, 32:64] + np.array(step)
    assert len(yard.detector.passes) == runs


@pytest.mark.parametrize("rule", [GATE_RULE, {"name": "anywhere", "label": "person"}])
def test_a_rule_fires_at_once_in_an_area_that_novelty_ignores(yard, rule):
    yard = yard(rules=[rule], ignore=[[0, 0, 0.5, 1]])
    yard.show(times=3)
    assert len(yard.detector.passes) == 1
    yard.show(LEFT)
    assert yard.events() == ["alert/rule"]


def test_a_thing_that_stands_still_is_embedded_again_once_it_counts_as_lasting(yard):
    yard = yard()
    yard.learn()
    tally, embedded = yard.pipeline.tally, []
    for second in range(0, 90, 10):
        skipped = tally.skipped
        yard.show(LEFT, seconds=10)
        embedded += [second] * (tally.skipped == skipped)
    assert embedded == [0, 30]


def test_the_noise_of_compressed_colour_does_not_run_the_detector(yard):
    yard, rng = yard(look_for=["person"]), np.random.default_rng(0)
    for _ in range(5):
        image = GROUND.copy()
        image[32:40, (left := rng.integers(200)) : left + 8, 0] += 8
        yard.see(ArrayPicture(image), 60)
        yard.detect()
    assert len(yard.detector.passes) == 1


def test_a_slow_detector_holds_up_no_alert_and_its_boxes_follow(yard):
    yard = yard(look_for=["person"])
    yard.learn()
    yard.show(LEFT, times=2, detect=False)
    yard.show(detect=False)
    assert yard.events() == ["alert/far"] and yard.items("far")[0].frames[0].detections is None
    yard.detector.sees = [LEFT]
    yard.detect()
    frame = yard.items("far")[0].frames[0]
    assert ([box["label"] for box in frame.detections], frame.model, frame.cut) == (
        ["person"],
        "stock",
        0.5,
    )


def test_a_parked_doubtful_thing_is_one_item_that_only_queues(yard):
    yard = yard(look_for=["person"], ignore=[[0.5, 0, 1, 1]])
    yard.detector.confidence = 0.52
    yard.show(LEFT, RIGHT, times=10, seconds=600)
    yard.start()
    yard.show(LEFT, RIGHT, times=3, seconds=600)
    (item,) = yard.items("doubt")
    assert [region["xyxy"] for region in item.frames[0].regions] == [list(LEFT)]
    assert (item.last_seen, item.ongoing, yard.events()) == (yard.time, True, [])


def test_ordinary_samples_are_audited_within_the_budget(yard):
    yard = yard(look_for=["fox"])
    yard.show(times=72, seconds=3600)
    days = [item.day for item in yard.items("audit") if item.state == "open"]
    assert len(days) >= 3 and max(map(days.count, days)) == 2


@pytest.mark.parametrize(
    ("rule", "trouble", "why"),
    [
        (GATE_RULE, lambda yard: yard.pipeline.lose_picture("No route."), "the camera gives no pictures. No route"),
        (GATE_RULE, lambda yard: yard.pipeline.detectors["detector"].fail("Out of memory."), "the detector has failed"),
        (GATE_RULE, lambda yard: yard.show(RIGHT, detect=False), "the detector is late"),
        (GATE_RULE | {"label": "fox"}, lambda yard: None, "no model knows fox"),
    ],
)
def test_a_blind_rule_alerts_once_and_clears(yard, monkeypatch, rule, trouble, why):
    yard = yard(rules=[rule])
    yard.show()
    yard.tick()
    assert yard.events() == []
    trouble(yard)
    with monkeypatch.context() as later:
        for module in ("rule_stage", "answers"):
            later.setattr(f"edgewatch.runtime.camera.{module}.monotonic", lambda: time.monotonic() + 40)
        yard.tick()
        yard.tick()
        assert (snapshot_of(yard.pipeline).status.rules, snapshot_of(yard.pipeline).status.counts) == (
            {"gate": "blind"},
            None,
        )
    assert why in yard.site.journal.oldest(OUTBOX, 1)[0].body["payload"]["message"]
    yard.swap(Scripted(classes=("person", "fox")))
    yard.show()
    assert yard.events() == ["alert/blind", "cleared/blind"]


def test_a_rule_by_appearance_needs_no_detector_and_goes_with_its_verdict(yard):
    yard = yard()
    yard.learn()
    yard.show(LEFT, times=2)
    yard.show(times=2)
    assert yard.judge(yard.items("far")[0], VerdictKind.RULE, rule=RuleSettings(name="again"))["would_fire"]
    yard.show(times=3, seconds=600)
    assert "alert/rule" not in yard.events()
    yard.show(RIGHT, times=3)
    assert yard.events().count("alert/rule") == 1
    (region,) = yard.items("rule")[0].frames[0].regions
    assert intersections(region["xyxy"], [LEFT, RIGHT]).tolist() == [[0, box_areas(RIGHT)[0]]]

    with yard.store.writing() as session:
        undo_verdict(session, yard.verdict.id, "ada")
    assert yard.obey() == {"undo": {}}
    assert snapshot_of(yard.pipeline).status.rules == {} and yard.items("far")[0].state == "open"


def test_a_new_rule_by_appearance_finds_a_thing_that_is_standing_still(yard):
    yard = yard()
    yard.learn()
    yard.show(LEFT, times=8)
    yard.judge(yard.items("far")[0], VerdictKind.RULE, rule=RuleSettings(name="again"))
    yard.show(LEFT, times=3)
    skipped = yard.pipeline.tally.skipped
    yard.show(LEFT, times=2)
    assert yard.events().count("alert/rule") == 1
    assert yard.pipeline.tally.skipped == skipped + 2


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"label": "person"}, "fires on this picture"),
        ({"label": "fox"}, "no model knows fox"),
        ({"label": "person", "zone": [0.5, 0, 1, 1]}, "no person stands in the zone"),
        ({"label": "person", "count": 2}, "needs 2 in the zone, and found 1"),
        ({"label": "person", "hours": "22:00-06:00"}, "outside its days and hours"),
    ],
)
def test_a_new_rule_is_tried_on_its_frame(yard, rule, words):
    yard = yard()
    assert "no picture now" in yard.obey(Command.CAPTURE)["error"]
    yard.show(LEFT)
    item_id = yard.obey(Command.CAPTURE)["item_id"]
    (item,) = yard.items("teach")
    result = yard.judge(item, VerdictKind.RULE, rule=RuleSettings(name="new", **rule), example=LEFT)
    assert item.id == item_id and words in result["message"] and result["would_fire"] == ("fires" in words)


def test_teach_queues_frames_outside_the_budget_and_one_box_proposes_its_look_alikes(yard):
    yard = yard(items_per_day=1)
    assert "no pictures yet" in yard.obey(Command.TEACH)["error"]
    for number in range(5):
        yard.show(LEFT, RIGHT, *[(0.4, 0.1 * number, 0, 0)] * bool(number), seconds=30)
    queued, items = yard.obey(Command.TEACH)["queued"], yard.items("teach")
    assert queued == len(items) > 3
    assert yard.obey(Command.TEACH)["queued"] == 0
    first = min((item.frames[0] for item in items), key=lambda frame: frame.time)
    (box,) = yard.obey(Command.LOOK_ALIKES, frame_id=first.id, xyxy=LEFT)["boxes"]
    assert iou(box, RIGHT) > 0.6


def test_a_change_that_lasts_a_week_is_accepted_visibly(yard):
    yard = yard()
    yard.learn()
    yard.show(LEFT, times=3)
    yard.show(LEFT, times=8, seconds=86400)
    (item,) = yard.items("far")
    with yard.store.reading() as session:
        verdict = session.scalars(select(VerdictRow)).one()
    assert (item.state, verdict.item_id, verdict.kind, verdict.user) == ("reviewed", item.id, "normal", None)
    assert yard.obey() == {"verdict": {}} and yard.events() == ["alert/far"]
