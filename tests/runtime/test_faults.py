"""The real daemon on a machine that fails it. `test_service` has the absent broker and the second daemon."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from edgewatch.storage.database.tables.review import VerdictRow
from edgewatch.storage.database.tables.watching import DistanceRow, ItemRow
from tests.support.broker import mosquitto
from tests.support.cable import cable_to
from tests.support.daemon import daemon
from tests.support.faults import FakeClock, disk_full
from tests.support.learning import CAR, add_version, fixed_detector
from tests.support.processes import wait_until
from tests.support.streams import mediamtx, numbered_frame, write_clip
from tests.support.upkeep import stored

SUMMER_TIME = datetime(2026, 3, 29, 1, tzinfo=UTC)
"""Berlin's clocks go from 02:00 to 03:00."""
AFTER_THE_CHANGE = {"name": "After the change", "label": "car", "hours": "03:00-03:30", "weekdays": ["sun"]}


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Gives what starts the daemon, the camera's cable, the broker's messages, and the daemon's clock."""
    clock = FakeClock(tmp_path / "clock")
    clip = write_clip(tmp_path / "clip.mp4", [numbered_frame(0, (160, 96))] * 20, gop=5)
    with (
        mediamtx(tmp_path) as server,
        server.publish(clip) as url,
        cable_to(url) as cable,
        mosquitto(tmp_path) as broker,
        broker.subscribed() as inbox,
    ):
        for name, value in clock.environment.items():
            monkeypatch.setenv(name, value)

        def start(ready=True, **camera):
            camera = {"source": cable.url, "interval": 0.5, "offline_after": 3600} | camera
            settings = {"cameras": {"yard": camera}, "mqtt": broker.settings, "timezone": "Europe/Berlin"}
            return daemon(tmp_path, settings, ready=ready)

        yield start, cable, inbox, clock


def captured(running):
    command = running.api.post("/api/cameras/yard/capture").raise_for_status().json()["id"]
    return running.wait_for(lambda: running.api.get(f"/api/commands/{command}").json()["result"], "a frame")["item_id"]


def judge(running, item_id):
    return running.api.post(f"/api/items/{item_id}/verdict", json={"kind": "normal"})


def wait_for_readiness(running, words):
    running.wait_for(lambda: words in running.api.get("/readyz").text, f"/readyz to say: {words}")


def wait_for_problem(running, inbox, words):
    def is_on_the_page():
        camera = running.api.get("/api/cameras/yard/status").json()
        return camera["watched"] and words in (camera["status"]["problem"] or "")

    running.wait_for(lambda: words in str(inbox.payloads("edgewatch/yard/state")), f"MQTT to say: {words}")
    running.wait_for(is_on_the_page, f"the page to say: {words}")


def test_the_daemon_outlasts_its_machines_faults(site, tmp_path):
    """In two runs, because a start is what costs."""
    start, cable, inbox, clock = site
    with start(offline_after=2) as running:
        running.wait_for_samples("yard", 1)
        item_id = captured(running)
        step_the_clock_back(running, clock)
        fill_the_disk(running, item_id, cable, inbox)
        lock_the_database(running, item_id)
        version = add_version(running.store)
    assert "Traceback" not in running.log

    (tmp_path / "data" / "files" / version.model).write_bytes(b"torn")
    (state,) = (tmp_path / "data").rglob("state.json")
    state.write_text(state.read_text().replace('"entries"', '"entriez"'))
    clock.set(datetime(1970, 1, 1, 0, 0, 20, tzinfo=UTC))
    stock, rule = fixed_detector(tmp_path / "stock", car=CAR), {"name": "Car", "label": "car"}
    with start(ready=False, detector=stock, rules=[rule, AFTER_THE_CHANGE]) as running:
        assert "damaged" in inbox.wait_for("edgewatch/yard/model/rolled_back")[0]["message"]
        assert "state.json is damaged" in running.log
        go_on_in_1970_until_the_clock_is_set(running, inbox, clock)
        cross_into_summer_time(inbox, clock)
    assert "Traceback" not in running.log


def fill_the_disk(running, item_id, cable, inbox):
    with disk_full(running.process.pid):
        wait_for_readiness(running, "the disk is full")
        wait_for_problem(running, inbox, "the disk is full")
        assert judge(running, item_id).status_code == 503
        before, cable.fault = len(inbox.events("edgewatch/yard/alert/fault")), "closed"
        alert = inbox.wait_for("edgewatch/yard/alert/fault", before + 1)[-1]
        cable.fault = None
        running.wait_for_samples("yard", 2)
    wait_for_readiness(running, "ready")
    running.wait_for(lambda: alert["item"] in stored(running.store, ItemRow.id), "the item that waited in memory")
    assert inbox.events("edgewatch/yard/alert/fault").count(alert) == 1
    assert not alert["late"]


def lock_the_database(running, item_id):
    with closing(sqlite3.connect(running.store.data_dir / "edgewatch.db", timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        assert judge(running, item_id).status_code == 503
        wait_for_readiness(running, "the store takes no writes")
        assert "database is locked" in running.api.get("/api/cameras/yard/status").json()["status"]["problem"]
        running.wait_for_samples("yard", 2)
    assert judge(running, item_id).status_code == 201
    wait_for_readiness(running, "ready")


def step_the_clock_back(running, clock):
    clock.shift(-3600)
    running.wait_for(lambda: "The clock has stepped back" in running.log, "the step to be logged")
    running.wait_for_samples("yard", 2)


def go_on_in_1970_until_the_clock_is_set(running, inbox, clock):
    wait_for_readiness(running, "the clock is not set")
    wait_for_problem(running, inbox, "The clock is not set")
    alert = inbox.wait_for("edgewatch/yard/alert/rule")[0]
    assert judge(running, captured(running)).status_code == 201
    assert running.metric("distance") is None

    clock.shift(0)
    wait_for_readiness(running, "ready")
    running.wait_for(lambda: running.metric("distance") is not None, "novelty to go on")
    columns = (ItemRow.time, ItemRow.stored_at, VerdictRow.time, DistanceRow.time)
    times = [moment for column in columns for moment in stored(running.store, column)]
    assert min(*times, datetime.fromisoformat(alert["time"])) > datetime.now(UTC) - timedelta(hours=2)


def cross_into_summer_time(inbox, clock):
    def fired():
        alerts = [one for one in inbox.events("edgewatch/yard/alert/rule") if one["rule"] == AFTER_THE_CHANGE["name"]]
        return [datetime.fromisoformat(one["time"]) for one in alerts if one["time"].startswith(f"{SUMMER_TIME:%F}")]

    clock.set(SUMMER_TIME - timedelta(seconds=4))
    (moment,) = wait_until(fired, "the rule's hours to begin", 120)
    assert moment >= SUMMER_TIME
