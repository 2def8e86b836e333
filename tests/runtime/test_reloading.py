"""The running daemon follows its config file and the pages without losing a mask."""

import json
import signal
from pathlib import Path

from tests.support import needs
from tests.support.daemon import daemon
from tests.support.privacy import WINDOW, shows_secret
from tests.support.processes import free_port, running, wait_until
from tests.support.snapshot_camera import reload, snapshot_camera


def picture_of(started, camera):
    answers = iter(lambda: started.api.get(f"/api/cameras/{camera}/picture"), None)
    return started.wait_for(lambda: (answer := next(answers)).is_success and answer.content, f"{camera}'s picture")


def test_masks_outlast_a_config_that_is_cut_off_and_a_rename(tmp_path):
    with snapshot_camera() as camera:
        drawn = camera | {"source": camera["source"] + "?channel=2"}
        cameras = {"drawn": drawn, "written": camera | {"privacy_masks": [WINDOW]}}
        with daemon(tmp_path, {"cameras": cameras}) as started:
            written = json.loads(started.config.read_text())
            started.wait_for(lambda: started.api.get("/api/cameras/drawn/status").json()["size_wh"][0] > 1, "its size")
            mask = {"privacy_masks": [[(32, 32), (96, 32), (96, 64), (32, 64)]]}
            started.api.patch("/api/cameras/drawn/settings", json=mask).raise_for_status()

            cut_off = written | {"cameras": {"renamed": drawn, "written": camera}}
            reload(started, json.dumps(cut_off), "need a restart: cameras.written.privacy_masks.")
            started.wait_for(lambda: started.metric("samples_total", camera="renamed"), "the renamed camera")
            assert not any(shows_secret(picture_of(started, name)) for name in ("renamed", "written"))

            unmasked = written | {"cameras": {"renamed": drawn, "written": camera | {"privacy_masks": []}}}
            reload(started, json.dumps(unmasked), "Changed written.")
            started.wait_for(lambda: shows_secret(picture_of(started, "written")), "the mask to go")


def test_a_reload_during_the_start_waits_for_the_daemon(tmp_path):
    (config := tmp_path / "edgewatch.yaml").write_text(f"web: {{port: {free_port()}}}\ndata_dir: data")
    with (
        (log := tmp_path / "log").open("w") as out,
        running([needs.EDGEWATCH, "run", "--config", config], stdout=out) as process,
    ):
        # OpenCV is among the slow imports that come long before the daemon's own handlers.
        wait_until(lambda: "cv2" in Path(f"/proc/{process.pid}/maps").read_text(), "the imports to begin")
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: process.poll() is not None or "Reloaded the config" in log.read_text(), "the reload", 120)
        assert process.poll() is None
