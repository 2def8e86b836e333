"""A day of operations on one running daemon: reloads, masks, an erasure, a backup, and a start on what it restores."""

import json

from typer.testing import CliRunner

from edgewatch.cli import app
from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.home_assistant import devices
from tests.support.learning import CAR, fixed_detector
from tests.support.privacy import WINDOW, files_with_secret, shows_secret
from tests.support.snapshot_camera import reload, snapshot_camera


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def capture(running, camera):
    """The item's id and its picture."""
    running.wait_for(lambda: running.api.get(f"/api/cameras/{camera}/live").is_success, "a picture")
    asked = running.api.post(f"/api/cameras/{camera}/capture").raise_for_status().json()["id"]
    result = running.wait_for(lambda: running.api.get(f"/api/commands/{asked}").json()["result"], "the capture")
    (frame,) = running.api.get(f"/api/items/{result['item_id']}").json()["frames"]
    return result["item_id"], running.api.get(f"/api/frames/{frame['id']}/image").content


def test_a_day_of_operations(tmp_path):
    with snapshot_camera() as camera, mosquitto(tmp_path) as broker, broker.subscribed() as inbox:
        rule = {"detector": str(fixed_detector(tmp_path / "model", car=CAR)), "rules": [{"name": "a", "label": "car"}]}
        steady = camera | {"privacy_masks": [WINDOW]}
        cameras = {"steady": steady, "yard": camera, "shed": steady | rule}
        with daemon(tmp_path, {"cameras": cameras, "mqtt": broker.settings | {"home_assistant": True}}) as running:
            data, written = running.store.data_dir, json.loads(running.config.read_text())
            unmasked, picture = capture(running, "yard")
            assert shows_secret(picture)
            assert files_with_secret(data / "runner")
            inbox.wait_for("edgewatch/shed/alert/rule")
            inbox.wait_for_state("edgewatch/steady/availability", "online")
            heard_of_steady = len(inbox.payloads("edgewatch/steady/availability"))

            reload(running, json.dumps(written).replace('"interval"', '"intervall"'), "was not reloaded")
            assert "intervall" in running.log
            running.wait_for_samples("shed", 1)

            cameras = {
                "steady": steady,
                "yard": steady | rule,
                "gate": camera | {"source": camera["source"] + "?channel=2", "history": False},
            }
            changed = written | {"cameras": cameras, "timezone": "Europe/Paris"}
            reload(running, json.dumps(changed), "These changes need a restart: timezone.")
            assert "Added gate. Changed yard. Removed shed." in running.log
            named = {f"edgewatch {name}" for name in cameras}
            running.wait_for(lambda: devices(inbox).keys() == named, "Home Assistant's devices to follow")
            inbox.wait_for("edgewatch/shed/cleared/rule")
            for topic in {message.topic for message in inbox.heard if "/shed/" in message.topic}:
                if "/alert/" not in topic and "/cleared/" not in topic:
                    inbox.wait_for_state(topic, "")
            assert running.metric("samples_total", camera="shed") is None

            (alert,) = inbox.wait_for("edgewatch/yard/alert/rule")
            assert not shows_secret(inbox.payloads("edgewatch/yard/snapshot")[-1])
            assert not shows_secret(running.api.get("/api/cameras/yard/picture").content)
            assert running.api.post("/api/cameras/yard/webrtc", json={"sdp": ""}).status_code == 409

            running.wait_for(lambda: running.metric("reference_samples", camera="gate"), "the new camera's reference")
            window = [(32, 32), (96, 32), (96, 64), (32, 64)]
            running.wait_for(lambda: running.api.get("/api/cameras/gate/status").json()["size_wh"][0] > 1, "its size")
            running.api.patch("/api/cameras/gate/settings", json={"privacy_masks": [window]}).raise_for_status()
            running.wait_for(lambda: not files_with_secret(data / "runner"), "the references to be masked")
            kept, picture = capture(running, "gate")
            assert not shows_secret(picture)

            assert len(files_with_secret(data)) >= 1
            assert "not answered" not in command("erase", "--item", unmasked, "--yes", "--data-dir", data)
            assert not files_with_secret(data)
            inbox.wait_for_state("edgewatch/yard/snapshot", "")
            whole_time = {"since": "2000-01-01T00:00", "until": "2999-01-01T00:00"}
            asked = running.api.post("/api/cameras/shed/erase", json=whole_time).json()["command_id"]
            running.wait_for(lambda: running.api.get(f"/api/commands/{asked}").json()["done"], "a removed camera")
            assert not running.items(camera="shed")

            running.wait_for_samples("yard", 2)
            assert len(inbox.payloads("edgewatch/steady/availability")) == heard_of_steady
            assert running.log.count("steady: receiving pictures") == 1
            command("backup", tmp_path / "backup.zip", "--data-dir", data)
            references = {path.name for path in data.glob("runner/cameras/*/reference/frames/*")}
            assert "Traceback" not in running.log

        (elsewhere := tmp_path / "elsewhere").mkdir()
        command("restore", tmp_path / "backup.zip", "--data-dir", elsewhere / "data")
        assert references & {path.name for path in elsewhere.rglob("*.jpg")}
        with daemon(elsewhere, {"cameras": cameras, "mqtt": broker.settings}) as running:
            running.wait_for_samples("yard", 4)
            assert {item["id"] for item in running.items()} >= {kept, alert["item"]}
            assert not shows_secret(capture(running, "gate")[1])
            running.api.post(f"/api/items/{kept}/verdict", json={"kind": "normal"}).raise_for_status()
        assert len(inbox.payloads("edgewatch/yard/alert/rule")) == 1
