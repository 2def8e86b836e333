"""Faults through a camera's whole path, and accepting its new view."""

import shutil
import time
from datetime import timedelta
from functools import cache

import cv2
import numpy as np
import pytest

from edgewatch.analysis.health.movement import Move
from edgewatch.config import RuleSettings
from edgewatch.core.pictures import ArrayPicture, decode_image
from edgewatch.core.types import VerdictKind
from edgewatch.core.wall_clock import utc_now
from edgewatch.review.verdicts import undo_verdict
from edgewatch.runtime.camera.status import snapshot_of
from edgewatch.runtime.delivery import deliver
from edgewatch.sources.simulator import CarPark
from edgewatch.storage.database import health
from edgewatch.storage.database.camera_edits import edit_camera
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.rules import save_rule
from edgewatch.storage.database.tables.watching import RuleRow
from edgewatch.storage.journal.camera_state import ITEM_KEY
from edgewatch.storage.journal.journal import OUTBOX, Changes
from tests.support.novelty import utc
from tests.support.review import client_of
from tests.support.yard import yards

SIZE_WH, BAY = (256, 144), [0.2, 0.3, 0.4, 0.6]
RULE = {"name": "gate", "label": "person", "zone": BAY}


@cache
def scene():
    return CarPark(1).render(utc(2026, 6, 1, 12))[0].bgr(SIZE_WH)


def moved():
    return cv2.warpAffine(scene(), np.array([[1.0, 0, 13], [0, 1, 0]]), SIZE_WH, borderMode=cv2.BORDER_REPLICATE)


def blurred():
    return cv2.GaussianBlur(scene(), (0, 0), 2.5)


def covered():
    return np.hstack([scene()[:, :140], scene()[:, 140:] * 0 + 90])


def film(yard, image, seconds, step=20):
    for _ in range(seconds // step):
        noise = np.random.default_rng(int(yard.time.timestamp())).integers(3, size=image.shape, dtype=np.uint8)
        yard.see(ArrayPicture(cv2.add(image, noise)), step)


def payloads(yard):
    return [record.body["payload"] for record in yard.site.journal.oldest(OUTBOX, 100)]


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learnt")
    with yards(folder) as make:
        yard = make()
        film(yard, scene(), 600)
        yard.pipeline.stop()
    return folder


@pytest.fixture
def yard(learnt, tmp_path):
    with yards(shutil.copytree(learnt, tmp_path / "data")) as make:

        def later(**camera):
            yard = make(blurred_after=60, frozen_after=60, **camera)
            yard.time += timedelta(days=1, seconds=600)
            film(yard, scene(), 20)
            return yard

        yield later


@pytest.mark.parametrize("fault", ["covered", "blurred", "moved", "dark", "frozen"])
def test_a_fault_is_one_item_and_one_alert_across_a_restart_teaches_nothing_and_clears(yard, fault):
    yard = yard()
    image = {"covered": covered(), "blurred": blurred(), "moved": moved(), "dark": scene() * 0}.get(fault)
    stuck, began = yard.pipeline.latest.sample.picture, yard.time + timedelta(seconds=20)

    def go_wrong(seconds):
        for _ in range(seconds // 20):
            film(yard, image, 20) if image is not None else yard.see(stuck, 20)

    def learnt():
        state = yard.pipeline.novelty._state
        return [entry.sample.time for entry in state.entries], repr(state.history)

    before = learnt()
    go_wrong(60)
    assert yard.events() == []
    go_wrong(40)
    assert learnt() == before
    yard.start()
    go_wrong(60)
    assert (yard.events(), snapshot_of(yard.pipeline).status.faults) == (["alert/fault"], [fault])

    film(yard, scene(), 60)
    assert [(event["kind"], event["fault"]) for event in payloads(yard)] == [("fault", fault)] * 2
    (item,) = yard.items(fault)
    assert (item.time, item.ongoing, item.alerted, yard.items("far")) == (began, False, True, [])
    assert yard.store.files.get(item.frames[0].ordinary_image)


@pytest.mark.parametrize(("fault", "image"), [("moved", moved), ("covered", covered)])
def test_a_fault_whose_item_is_erased_is_still_shown_and_is_raised_again(yard, fault, image):
    yard = yard()
    film(yard, image(), 100)
    (erased,) = yard.items(fault)
    yard.pipeline.stop()
    yard.site.journal.commit({"yard": Changes(state={ITEM_KEY + erased.id: None})})
    yard.start()
    assert yard.worker.snapshot.status.faults == [fault]
    film(yard, image(), 20)
    again = yard.items(fault)[-1]
    assert again.id != erased.id and (again.ongoing, again.time) == (True, yard.time)
    film(yard, scene(), 60)
    assert not yard.items(fault)[-1].ongoing and payloads(yard)[-1]["item"] == again.id


def test_a_picture_that_is_not_scored_does_not_end_the_first_learning(tmp_path):
    with yards(tmp_path) as make:
        yard = make()
        film(yard, scene(), 600, step=60)  # Enough for the health checks, but too few samples for novelty.
        film(yard, moved(), 5, step=5)
        status = yard.worker.snapshot.status
        assert (status.distance, status.faults, status.learning) == (None, [], True)


def test_a_picture_that_is_not_scored_does_not_start_the_learning_again(yard):
    yard = yard()
    film(yard, moved(), 20)
    status = yard.worker.snapshot.status
    assert (status.distance, status.learning) == (None, False)


def test_undoing_the_word_that_a_freeze_was_nothing_brings_the_fault_back(yard):
    yard = yard()
    stuck = yard.pipeline.latest.sample.picture
    for _ in range(10):
        yard.see(stuck, 20)
    yard.judge(yard.items("frozen")[0], VerdictKind.NOTHING)
    yard.start()
    with yard.store.writing() as session:
        undo_verdict(session, yard.verdict.id, "ada")
    yard.obey()
    for _ in range(6):
        yard.see(stuck, 20)
    assert yard.events() == ["alert/fault", "cleared/fault", "alert/fault"]


def test_a_mask_covers_where_its_area_went_from_the_first_moved_sample(yard):
    yard = yard(privacy_masks=[[0.25, 0.25, 0.375, 0.5]])
    film(yard, scene(), 200)
    went = np.s_[38:70, 64 + 15 : 96 + 11]
    assert yard.worker.snapshot.latest.sample.picture.bgr()[went].any()
    for _ in range(5):
        film(yard, moved(), 20)
        assert not yard.worker.snapshot.latest.sample.picture.bgr()[went].any()
    (alert,) = yard.site.journal.oldest(OUTBOX, 5)
    for jpeg in alert.data, yard.store.files.get(yard.items("moved")[0].frames[0].image):
        assert decode_image(jpeg)[went].max() < 30
    film(yard, scene(), 20)
    assert yard.worker.snapshot.latest.sample.picture.bgr()[went].any()


@pytest.mark.parametrize("fault", ["moved", "covered"])
def test_a_masked_camera_that_moves_too_far_to_measure_shows_nothing_until_it_is_back(yard, fault):
    yard = yard(privacy_masks=[[0.25, 0.25, 0.375, 0.5]])
    film(yard, scene(), 200)
    turned = np.ascontiguousarray(scene()[::-1, ::-1]) if fault == "moved" else np.full_like(scene(), 170)
    for _ in range(5):
        film(yard, turned, 20)
        assert not yard.worker.snapshot.latest.sample.picture.bgr().any()
    (alert,) = yard.site.journal.oldest(OUTBOX, 5)
    assert "whole picture is hidden" in alert.body["payload"]["message"] and yard.pipeline.health.blinded_by == fault
    (item,), learnt = yard.items(fault), yard.pipeline.novelty.reference_size
    assert not decode_image(yard.store.files.get(item.frames[0].image)).any()
    yard.judge(item, VerdictKind.NOTHING)
    assert yard.pipeline.novelty.reference_size == learnt
    yard.start()
    film(yard, turned, 20)
    assert not yard.worker.snapshot.latest.sample.picture.bgr().any()
    film(yard, scene(), 20)
    assert yard.worker.snapshot.latest.sample.picture.bgr().any()


def test_a_large_new_thing_is_far_in_its_first_sample(yard):
    yard, image = yard(), scene().copy()
    image[20:130, :170] = CarPark(1).render(utc(2026, 6, 1, 12))[0].bgr()[300:410, 500:670, ::-1]
    film(yard, image, 20)
    assert yard.events() == ["alert/far"]


def test_a_rule_is_blind_while_its_camera_is_covered(yard, monkeypatch):
    yard = yard(rules=[RULE])
    film(yard, covered(), 100)
    yard.detect()
    with monkeypatch.context() as later:
        later.setattr("edgewatch.runtime.camera.rule_stage.monotonic", lambda: time.monotonic() + 40)
        yard.tick()
    assert payloads(yard)[-1]["message"] == "The rule gate on yard cannot fire: the camera is covered."
    assert snapshot_of(yard.pipeline).status.counts is None

    film(yard, scene(), 20)
    yard.detect()
    assert yard.events() == ["alert/fault", "alert/blind", "cleared/blind"]


def test_a_fault_judged_a_wrong_alert_clears_and_stays_away(yard):
    yard = yard()
    film(yard, covered(), 80)
    yard.judge(yard.items("covered")[0], VerdictKind.NOTHING)
    film(yard, covered(), 200)
    assert yard.events() == ["alert/fault", "cleared/fault"]


def accept(yard, how):
    deliver(yard.site.journal, yard.store)
    with yard.store.writing() as session:
        get_camera(session, "yard").status_time = utc_now()
    client = client_of(yard.store, how)
    command = client.post("/api/cameras/yard/view", json={"how": how}).raise_for_status().json()
    yard.obey()
    yard.obey()
    return client.get(f"/api/commands/{command['id']}").json()["result"]


def test_realigning_moves_all_geometry_and_the_reference(yard):
    yard = yard(zones={"bay": BAY, "left": [0, 0, 0.5, 1]}, ignore=[BAY], rules=[RULE])
    deliver(yard.site.journal, yard.store)
    with yard.store.writing() as session:
        drawn = RuleSettings(**RULE | {"name": "drawn"})
        edit_camera(session, camera := get_camera(session, "yard"), {"zones": {"drawn": drawn.zone}})
        save_rule(session, RuleRow(camera="yard", created_by="ada"), drawn)
    film(yard, moved(), 80)
    assert payloads(yard)[0]["shift"] == [13, 0]
    size = yard.pipeline.novelty.reference_size

    assert accept(yard, "realign")["view_id"] != camera.view_id
    yard.start()
    setup, right = yard.pipeline.setup, 13 / 256
    zones = setup.settings.zones
    for outline in zones["bay"], zones["drawn"], *setup.settings.ignore, *(rule.outline for rule in setup.rules):
        assert np.allclose(outline, np.add(drawn.zone, (right, 0)), atol=0.002)
    assert np.allclose(zones["left"], [(0, 0), (0.5 + right, 0), (0.5 + right, 1), (0, 1)], atol=0.002)

    film(yard, moved(), 200)
    assert yard.events() == ["alert/fault", "cleared/fault"]
    assert yard.pipeline.novelty.reference_size > size and not yard.pipeline.latest.score.learning
    film(yard, scene(), 80)
    assert payloads(yard)[-1]["shift"] == [-13, 0]


def test_moves_add_up_once_each_and_an_outline_rewritten_in_the_config_is_taken_as_it_is(yard):
    yard = yard(zones={"bay": BAY, "gate": [0.5, 0.5, 0.6, 0.6]}, crop=[0.1, 0.1, 0.85, 0.9])
    for view_id in ("first", "first", "second"):
        yard.pipeline.items.write(health.view_record("yard", view_id, Move([[1, 0, 0.1], [0, 1, 0]])))
        yard.pipeline.commit()
    deliver(yard.site.journal, yard.store)
    yard.site.settings.cameras["yard"].zones["gate"] = [(0.1, 0.1), (0.2, 0.1), (0.2, 0.2)]
    settings = yard.setup().settings
    assert (settings.zones["bay"][0], settings.zones["gate"][0]) == ((0.4, 0.3), (0.1, 0.1))
    assert settings.crop == (0.25, 0.1, 1, 0.9)


def test_a_view_with_no_shift_to_go_by_gets_a_new_reference(yard):
    yard, elsewhere = yard(zones={"bay": BAY}), scene()[::-1].copy()
    film(yard, elsewhere, 80)
    assert "Start a new reference instead" in accept(yard, "realign")["error"]
    view_id = accept(yard, "new_reference")["view_id"]
    assert view_id != yard.items("moved")[0].frames[0].view_id

    film(yard, elsewhere, 120)
    assert yard.events() == ["alert/fault", "cleared/fault"]
    assert yard.pipeline.latest.score.learning and yard.pipeline.setup.settings.zones["bay"][0] == (0.2, 0.3)


def test_short_outages_make_no_alert_and_a_bounded_history(yard, monkeypatch):
    monkeypatch.setattr(health, "OUTAGES_KEPT", 2)
    yard = yard()
    for why in ("Refused.", "Timed out.", "It ended."):
        yard.pipeline.lose_picture(why)
        yard.tick()
        film(yard, scene(), 20)
    assert (yard.items("offline"), yard.events()) == ([], [])
    outages = client_of(yard.store).get("/api/cameras/yard/health").json()["outages"]
    assert [outage["why"] for outage in outages] == ["It ended.", "Timed out."]
