import json
from datetime import UTC, datetime, timedelta

import cv2
import pytest
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.config import Settings
from edgewatch.errors import EdgewatchError
from edgewatch.runtime.source_names import with_sources
from edgewatch.sources.simulator import CarPark
from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.streams import mediamtx, numbered_frames, write_clip


def edgewatch(*words):
    return CliRunner().invoke(
        app, list(map(str, words)), env={"EDGEWATCH_INFERENCE__THREADS": "1"}, catch_exceptions=False
    )


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("rtsp://me:hunter@2@10.0.0.5:554/live", "10.0.0.5-554-live"),
        ("http://camera.example/snap?channel=2&user=me&password=hunter2", "camera.example-snap-channel-2"),
        ("front door=rtsp://me:hunter=2@camera.example/live", "front door"),
        (__file__, "test_watch"),
    ],
)
def test_a_source_alone_names_its_camera_with_no_secret(source, name):
    assert list(with_sources(Settings(), [source]).cameras) == [name]


@pytest.mark.parametrize(
    ("sources", "words"),
    [(["me:hunter2@camera/live"], "A source is not a file"), (["."] * 2, "Name each")],
)
def test_run_says_what_is_missing(sources, words):
    with pytest.raises(EdgewatchError, match=words):
        with_sources(Settings(), sources)


def test_replaying_the_same_footage_twice_makes_no_second_item(tmp_path):
    start, park = datetime(2026, 6, 1, 11, tzinfo=UTC), CarPark()
    park.add("skip", start + timedelta(minutes=11))
    for sample in park.samples(start, start + timedelta(minutes=12), timedelta(seconds=30)):
        cv2.imwrite(str(tmp_path / f"{sample.time:%Y%m%dT%H%M%SZ}.jpg"), sample.picture.bgr((320, 180)))
    replay = ["replay", tmp_path, "--camera", "yard", "--data-dir", tmp_path.with_name(f"{tmp_path.name}-data")]
    first, second = edgewatch(*replay).stdout, edgewatch(*replay).stdout
    assert "Replayed 24 samples." in first and "Replayed 0 samples, and passed over 24" in second
    assert first.splitlines()[1] == second.splitlines()[1] and "and 0 open items" not in first


def test_check_names_what_is_wrong(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", numbered_frames(10), gop=5)
    with (
        mediamtx(tmp_path, login=("me", "right")) as server,
        server.publish(clip) as url,
        mosquitto(tmp_path) as broker,
    ):
        passwords = {"good": "right", "bad": "hunter2"}
        cameras = {name: {"source": url.replace("://", f"://me:{word}@")} for name, word in passwords.items()}
        (config := tmp_path / "site.yaml").write_text(json.dumps({"cameras": cameras, "mqtt": broker.settings}))
        result = edgewatch("check", "--config", config, "--data-dir", tmp_path / "data")
    (failure,) = [line for line in result.stdout.splitlines() if not line.startswith("ok ")]
    assert result.exit_code == 1 and failure.startswith("FAILED  camera bad:") and "password" in failure
    assert all(words in result.stdout for words in ("320x192", "broker: Connected", "resnet18 runs on"))
    assert "hunter2" not in result.output and not (tmp_path / "data").exists()


def test_the_demo_says_it_is_simulated_and_prints_the_way_in(tmp_path):
    with daemon(tmp_path, {}, command=["demo"]) as demo:
        demo.wait_for_samples("simulated-car-park", 2)
        assert demo.api.get("/api/cameras/simulated-car-park/status").raise_for_status().text.count('"simulated":true')
        assert f"{demo.url}/" in demo.log and "Traceback" not in demo.log
