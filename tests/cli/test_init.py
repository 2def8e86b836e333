"""Every address that `init` may try here is on loopback."""

import pytest
import yaml
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.cli.setup import sizing
from edgewatch.config import load_settings
from edgewatch.core.pictures import encode_jpeg
from edgewatch.errors import EdgewatchError
from tests.support.broker import mosquitto
from tests.support.frigate import frigate_api
from tests.support.processes import free_port
from tests.support.streams import mediamtx, numbered_frame, numbered_frames, write_clip

FRIGATE = """
mqtt: {host: localhost, port: BROKER, user: frigate, password: "{FRIGATE_MQTT_PASSWORD}", topic_prefix: nvr}
ui: {timezone: Europe/Oslo}
go2rtc:
  rtsp: {listen: ":RESTREAM"}
  streams:
    yard_sub: rtsp://me:p%40ss%231@127.0.0.1:CAMERA/camera
objects:
  track: [person, car]
cameras:
  yard:
    ffmpeg:
      inputs:
        - {path: "rtsp://localhost:RESTREAM/yard_sub", roles: [detect]}
    onvif: {host: 127.0.0.1}
    zones:
      "on": {coordinates: "0,0,160,0,160,192"}
    motion:
      mask: ["0,0,0.3,0,0.3,0.1"]
    objects:
      filters:
        car: {threshold: 0.8, mask: "0.5,0.5,1,0.5,1,1"}
"""
SCRIPT = ["--frigate", "config.yml", "--frigate-host", "127.0.0.1", "--yes"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sizing, "time_embedder", lambda _: (sizing.Cost(0.05), "cpu"))
    monkeypatch.setattr(sizing, "time_detector", lambda _, size: sizing.Cost(size / 200))


def init(*words, answers=()):
    result = CliRunner().invoke(app, ["init", *words], input="".join(f"{answer}\n" for answer in answers))
    if result.exception and not isinstance(result.exception, EdgewatchError):
        raise result.exception
    return f"{result.output}{result.exception or ''}", result.exit_code


def write_frigate(folder, **ports):
    text = FRIGATE
    for name in ("BROKER", "RESTREAM", "CAMERA"):
        text = text.replace(name, str(ports.get(name.lower()) or free_port()))
    (folder / "config.yml").write_text(text)


def test_a_frigate_user_answers_the_questions(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", numbered_frames(10), gop=2)
    with (
        mediamtx(tmp_path) as go2rtc,
        go2rtc.publish(clip, path="yard_sub") as restream,
        mosquitto(tmp_path, login=("frigate", "0123 #x")) as broker,
        frigate_api() as api,
    ):
        write_frigate(tmp_path, broker=broker.port, restream=go2rtc.port)
        answers = ["", "http://127.0.0.1:5000/", "Mars", "", "box:8700", "y", "0123 #x", "", "maybe", "y", api.url, ""]
        said, status = init("--frigate", "config.yml", answers=answers)
    assert status == 0, said
    assert "misses stays invisible" in said and "retraining does not change Frigate's model" in said

    settings = load_settings(tmp_path / "edgewatch.yaml")
    yard = settings.cameras["yard"]
    assert yard.source.get_secret_value() == restream and yard.ptz
    assert (yard.zones, yard.ignore) == ({"on": [(0, 0), (0.5, 0), (0.5, 1)]}, [[(0, 0), (0.3, 0), (0.3, 0.1)]])
    assert (yard.look_for, yard.frigate_events.size) == (["person", "car"], (320, 192))
    assert yard.frigate_events.thresholds == {"person": 0.7, "car": 0.8}
    assert (settings.frigate.topic_prefix, settings.frigate.timeline_url) == ("nvr", api.url)
    assert (settings.mqtt.password.get_secret_value(), settings.mqtt.home_assistant) == ("0123 #x", True)
    assert (settings.timezone.key, settings.web.host, settings.web.port) == ("Europe/Oslo", "0.0.0.0", 8700)
    assert (tmp_path / "edgewatch.yaml").stat().st_mode & 0o077 == 0


def test_with_the_restream_closed_it_takes_the_camera_and_keeps_the_file_though_the_broker_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("FRIGATE_MQTT_PASSWORD", "hunter2")
    clip = write_clip(tmp_path / "clip.mp4", numbered_frames(10), gop=2)
    with mediamtx(tmp_path, login=("me", "p@ss#1")) as camera, camera.publish(clip):
        write_frigate(tmp_path, camera=camera.port)
        said, status = init(*SCRIPT)
    assert status == 1 and "second session" in said and "refused the connection" in said
    assert "hunter2" not in said and "ss%231" not in said and "p@ss" not in said
    source = load_settings(tmp_path / "edgewatch.yaml").cameras["yard"].source.get_secret_value()
    assert source == f"rtsp://me:p%40ss%231@127.0.0.1:{camera.port}/camera"


@pytest.mark.parametrize(("cores", "look_for"), [("0.25", []), ("4", ["person", "car"])])
def test_masks_and_a_detector_that_does_not_fit_are_left_as_comments(tmp_path, monkeypatch, cores, look_for):
    monkeypatch.setenv("FRIGATE_MQTT_PASSWORD", "hunter2")
    write_frigate(tmp_path)
    said, status = init(*SCRIPT, "--no-check", "--no-frigate-events", "--cores", cores)
    file = tmp_path / "edgewatch.yaml"
    yard = load_settings(file).cameras["yard"]
    assert (status, yard.look_for, yard.ignore, yard.frigate_events) == (0, look_for, [], None)
    assert "unknown size" in said
    file.write_text(file.read_text().replace("  # - [", "  - [").replace("# look_for", "look_for"))
    yard = load_settings(file).cameras["yard"]
    assert (yard.look_for, len(yard.ignore)) == (["person", "car"], 2)


def test_another_recorder_is_asked_for_and_tried(tmp_path):
    (tmp_path / "ftp").mkdir()
    (tmp_path / "ftp/1.jpg").write_bytes(encode_jpeg(numbered_frame(1)))
    dead = f"rtsp://127.0.0.1:{free_port()}/x"
    said, status = init(answers=["new york", "https://box.example/watch", "typo", dead, "n", "ftp", "no: #1", ""])
    assert status == 0 and "typo is not a file" in said and "Keep it anyway" in said and "320x192" in said
    settings = load_settings(tmp_path / "edgewatch.yaml")
    assert [(name, camera.follow) for name, camera in settings.cameras.items()] == [("no: #1", True)]
    assert (settings.timezone.key, settings.web.host, settings.mqtt) == ("America/New_York", "127.0.0.1", None)


def test_a_script_gives_the_brokers_login_as_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEWATCH_MQTT__USERNAME", "me")
    monkeypatch.setenv("EDGEWATCH_MQTT__PASSWORD", "hunter2")
    monkeypatch.setenv("EDGEWATCH_BUCKET__SECRET_KEY", "for a section that is added later")
    said, status = init("gate=rtsp://127.0.0.1/gate", "--mqtt-host", "127.0.0.1", "--no-check", "--yes")
    assert status == 0, said
    mqtt = yaml.safe_load((tmp_path / "edgewatch.yaml").read_text())["mqtt"]
    assert (mqtt["username"], mqtt["password"]) == ("me", "hunter2")


def test_links_of_the_default_address_follow_another_port(tmp_path):
    assert init("gate=rtsp://127.0.0.1/gate", "--no-check", "--yes")[1] == 0
    assert load_settings(tmp_path / "edgewatch.yaml", web={"port": 8601}).web.base_url() == "http://127.0.0.1:8601"


def test_it_times_the_real_embedder(tmp_path, monkeypatch):
    monkeypatch.undo()
    out = tmp_path / "out.yaml"
    said, status = init("a=rtsp://127.0.0.1:1/a", "--no-check", "--yes", "--cores", "1", "--out", str(out))
    assert status == 0 and "The embedder runs on" in said
    assert yaml.safe_load(out.read_text())["cameras"]["a"]["interval"] in sizing.INTERVALS


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ([], "give it with SOURCE"),
        (["--frigate", "config.yml"], "give it with --frigate-host"),
        (SCRIPT, "uses {FRIGATE_MQTT_PASSWORD}"),
        ([*SCRIPT, "--timezone", "Mars"], "--timezone: Name one time zone"),
        ([*SCRIPT, "--public-url", "ftp://box"], "--public-url"),
        ([*SCRIPT, "--out", "config.yml", "--force"], "Frigate's own config"),
        (["--out", "config.yml"], "exists"),
        (["--timeline"], "need --frigate"),
    ],
)
def test_a_script_is_told_what_is_missing_and_nothing_is_written(tmp_path, words, problem):
    write_frigate(tmp_path)
    before = (tmp_path / "config.yml").read_text()
    said, status = init(*words, "--no-check")
    assert status == 1 and problem in said
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("config.yml", before)]


@pytest.mark.parametrize(
    ("model", "own"),
    [("", []), ("model: {labelmap: {7: truck}}", ["truck"]), ("model: {path: 'plus://1'}", ["deer", "truck"])],
)
def test_classes_that_frigate_never_reports_are_left_out(tmp_path, monkeypatch, model, own):
    monkeypatch.setenv("FRIGATE_MQTT_PASSWORD", "hunter2")
    write_frigate(tmp_path)
    config = tmp_path / "config.yml"
    config.write_text(config.read_text().replace("[person, car]", "[person, face, deer, truck]") + model)
    said, status = init(*SCRIPT, "--no-check")
    settings = load_settings(tmp_path / "edgewatch.yaml")
    assert status == 0 and "left out face" in said
    assert (settings.cameras["yard"].look_for, settings.frigate.labels) == (["person", *own], own)
