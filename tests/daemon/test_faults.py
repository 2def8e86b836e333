"""The real daemon on a machine that fails it. `test_service` has the absent broker and the second daemon."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from edgewatch.store.tables.review import VerdictRow
from edgewatch.store.tables.watching import DistanceRow, ItemRow
from tests.support.broker import mosquitto
from tests.support.cable import cable_to
from tests.support.daemon import daemon
from tests.support.faults import disk_full, set_clock
from tests.support.learning import CAR, add_version, fixed_detector
from tests.support.streams import mediamtx, numbered_frame, write_clip
from tests.support.upkeep import stored


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Gives what starts the daemon, the camera's cable, and the broker's messages."""
    monkeypatch.setenv("CLOCK", str(tmp_path / "clock"))
    set_clock(tmp_path / "clock", 0)
    clip = write_clip(tmp_path / "clip.mp4", [numbered_frame(0, (160, 96))] * 20, gop=5)
    with (
        mediamtx(tmp_path) as server,
        server.publish(clip) as url,
        cable_to(url) as cable,
        mosquitto(tmp_path) as broker,
        broker.subscribed() as inbox,
    ):

        def start(ready=True, **camera):
            camera = {"source": cable.url, "interval": 0.5, "offline_after": 3600} | camera
            settings = {"cameras": {"yard": camera}, "mqtt": broker.settings}
            return daemon(tmp_path, settings, sources="tests.support.faults:follow_clock", ready=ready)

        yield start, cable, inbox


def captured(running):
    command = running.api.post("/api/cameras/yard/capture").raise_for_status().json()["id"]
    return running.wait_for(lambda: running.api.get(f"/api/commands/{command}").json()["result"], "a frame")["item_id"]


def judge(running, item_id):
    return running.api.post(f"/api/items/{item_id}/verdict", json={"kind": "normal"})


def wait_for_readiness(running, words):
    running.wait_for(lambda: words in running.api.get("/readyz").text, f"/readyz to say: {words}")


def test_watching_and_alerts_outlast_a_full_disk_and_a_locked_database(site, tmp_path):
    start, cable, inbox = site
    with start(offline_after=2) as running:
        running.wait_for_samples("yard", 1)
        item_id = captured(running)
        with disk_full(running.process.pid):
            wait_for_readiness(running, "the disk is full")
            camera = running.api.get("/api/cameras/yard/status").json()
            assert camera["watched"] and "the disk is full" in camera["status"]["problem"]
            assert judge(running, item_id).status_code == 503
            running.wait_for(
                lambda: "the disk is full" in str(inbox.payloads("edgewatch/yard/state")), "MQTT to say so"
            )

            before = len(inbox.events("edgewatch/yard/alert/fault"))
            cable.fault = "closed"
            alert = inbox.wait_for("edgewatch/yard/alert/fault", before + 1)[-1]
            cable.fault = None
            running.wait_for_samples("yard", 2)
        wait_for_readiness(running, "ready")
        running.wait_for(lambda: alert["item"] in stored(running.store, ItemRow.id), "the item that waited in memory")

        with closing(sqlite3.connect(tmp_path / "data" / "edgewatch.db", timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")
            assert judge(running, item_id).status_code == 503
            wait_for_readiness(running, "database is locked")
            running.wait_for_samples("yard", 2)
        assert judge(running, item_id).status_code == 201
        wait_for_readiness(running, "ready")
        alerts = [event["id"] for event in inbox.events("edgewatch/yard/alert/#")]
        assert len(alerts) == len(set(alerts)) and "Traceback" not in running.log


def test_a_start_in_1970_with_damaged_files_dates_nothing_so_and_recovers(site, tmp_path):
    start, _, inbox = site
    began = datetime.now(UTC)
    with start() as running:
        running.wait_for_samples("yard", 2)
        set_clock(tmp_path / "clock", -3600)
        running.wait_for(lambda: "The clock has stepped back" in running.log, "the step to be logged")
        running.wait_for_samples("yard", 2)
        version = add_version(running.store)
    (tmp_path / "data" / "files" / version.model).write_bytes(b"torn")
    (state,) = (tmp_path / "data").rglob("state.json")
    state.write_text(state.read_text().replace('"entries"', '"entriez"'))

    set_clock(tmp_path / "clock", -time.time())
    stock, rule = fixed_detector(tmp_path / "stock", car=CAR), {"name": "Car", "label": "car"}
    with start(ready=False, detector=stock, rules=[rule]) as running:
        wait_for_readiness(running, "the clock is not set")
        (alert,) = inbox.wait_for("edgewatch/yard/alert/rule")
        assert "damaged" in inbox.wait_for("edgewatch/yard/model/rolled_back")[0]["message"]
        assert "state.json is damaged" in running.log
        assert judge(running, captured(running)).status_code == 201
        assert running.metric("distance") is None
        running.wait_for(lambda: "clock is not set" in str(inbox.payloads("edgewatch/yard/state")), "MQTT to say so")

        set_clock(tmp_path / "clock", 0)
        wait_for_readiness(running, "ready")
        running.wait_for(lambda: running.metric("distance") is not None, "novelty to go on")
        with running.store.reading() as session:
            columns = (ItemRow.time, ItemRow.stored_at, VerdictRow.time, DistanceRow.time)
            times = [moment for column in columns for moment in session.scalars(select(column))]
        assert min(*times, datetime.fromisoformat(alert["time"])) > began - timedelta(hours=2)
        assert "Traceback" not in running.log
