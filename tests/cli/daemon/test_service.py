"""The daemon as users run it: a real RTSP server in, a real broker and Prometheus's own checker out."""

import signal
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import cv2
import pytest

from edgewatch.core.geometry import intersections
from edgewatch.core.pictures import decode_image
from tests.support import needs
from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.hall import BAG, hall_frames
from tests.support.processes import free_port
from tests.support.streams import Playlist, mediamtx, numbered_frames, write_clip


def test_an_object_in_real_footage_gives_one_item_one_alert_and_matching_metrics(tmp_path):
    empty, with_bag = hall_frames()
    playlist = Playlist([write_clip(tmp_path / "empty.mp4", empty, gop=5)])
    (recordings := tmp_path / "recordings").mkdir()
    for number, image in enumerate(empty[::2]):
        time = datetime.now(UTC) - timedelta(minutes=30 - number)
        cv2.imwrite(str(recordings / f"{time:%Y-%m-%dT%H-%M-%S}Z.jpg"), image)
    replay = [needs.EDGEWATCH, "replay", recordings, "--camera", "hall", "--data-dir", tmp_path / "data"]
    subprocess.run(replay, check=True)

    with (
        mediamtx(tmp_path, login=("viewer", "s3cret#word")) as server,
        server.publish(playlist, loop=False) as url,
        mosquitto(tmp_path, login=("edgewatch", "0123")) as broker,
        broker.subscribed() as inbox,
    ):
        camera = {"source": url.replace("://", "://viewer:s3cret#word@"), "interval": 0.5}
        with daemon(tmp_path, {"cameras": {"hall": camera}, "mqtt": broker.settings}) as running:
            running.wait_for_samples("hall", 6)
            assert running.items() == []
            inbox.wait_for_state("edgewatch/hall/availability", "online")

            playlist.append(write_clip(tmp_path / "bag.mp4", with_bag, gop=5))
            inbox.wait_for("edgewatch/hall/alert/far")
            running.wait_for_samples("hall", 10)
            running.wait_for(lambda: running.metric("open_items"), "the item to be counted")

            (alert,), (item,) = inbox.events("edgewatch/+/alert/#"), running.items()
            assert (item["id"], item["reasons"]) == (alert["item"], ["far"])
            assert alert["url"] == f"{running.url}/#/items/{item['id']}"
            assert alert["novelty"] > 1 and not alert["late"]
            assert intersections(alert["regions"], [BAG]).any()
            assert decode_image(inbox.payloads("edgewatch/hall/snapshot")[0]).shape == (240, 360, 3)
            assert running.metric("open_items", camera="hall") == 1
            assert running.metric("queued_total", camera="hall", reason="far") == 1
            assert running.metric("alerts_total", camera="hall", kind="far") == 1
            assert running.metric("camera_up", camera="hall") == 1
            assert running.metric("distance") > running.metric("threshold")
            metrics = running.api.get("/metrics").text
            subprocess.run([needs.program("promtool"), "check", "metrics"], input=metrics, text=True, check=True)

            running.process.send_signal(signal.SIGTERM)
            assert running.process.wait(30) == 0
            inbox.wait_for_state("edgewatch/status", "offline")
            inbox.wait_for_state("edgewatch/hall/availability", "offline")

    stored = [path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file()]
    said = [metrics.encode(), running.log.encode(), *inbox.payloads("#")]
    assert not any(b"s3cret" in text for text in stored + said)
    assert "Traceback" not in running.log and "Stopped." in running.log


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip.mp4", numbered_frames(20), gop=5)


def test_an_alert_survives_an_absent_broker_a_locked_database_and_a_kill(tmp_path, clip):
    broker_port = free_port()
    with mediamtx(tmp_path) as server:
        camera = {"source": server.url(), "interval": 0.5, "offline_after": 1}
        settings = {"cameras": {"gate/1": camera}, "mqtt": {"host": "127.0.0.1", "port": broker_port}}
        with daemon(tmp_path, settings | {"cameras": {"gate/1": camera | {"offline_after": 3600}}}) as running:
            command = [needs.EDGEWATCH, "run", "--config", running.config, "--port", "0"]
            second = subprocess.run(command, capture_output=True, text=True)
            assert second.returncode == 1 and "Another edgewatch is already" in second.stderr
            assert running.items() == [], "a short outage is no fault"

        with (
            daemon(tmp_path, settings) as running,
            closing(sqlite3.connect(tmp_path / "data" / "edgewatch.db", timeout=60)) as database,
        ):
            running.wait_for(lambda: running.metric("mqtt_unsent_events") == 1, "the alert to be raised")
            database.execute("BEGIN IMMEDIATE")
            with server.publish(clip):
                running.wait_for(lambda: running.metric("mqtt_unsent_events") == 2, "the fault to clear")
                running.wait_for_samples("gate/1", 2)
                assert running.metric("unsent_writes") > 0
                running.process.kill()
                running.process.wait()

        with mosquitto(tmp_path, port=broker_port) as broker, broker.subscribed() as inbox, server.publish(clip):
            settings["cameras"]["gate/1"]["offline_after"] = 3600
            with daemon(tmp_path, settings) as running:
                (cleared,) = inbox.wait_for("edgewatch/gate%2F1/cleared/fault")
                (alert,), (item,) = inbox.events("edgewatch/gate%2F1/alert/fault"), running.items()
                assert (alert["fault"], alert["late"], alert["camera"]) == ("offline", True, "gate/1")
                assert alert["item"] == cleared["item"] == item["id"]
                assert (item["reasons"], item["ongoing"]) == (["offline"], False)
                inbox.wait_for_state("edgewatch/status", "online")
                running.process.kill()
                inbox.wait_for_state("edgewatch/status", "offline")
