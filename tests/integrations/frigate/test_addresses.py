"""Nothing here connects, so the example hosts are never contacted."""

import json

import pytest

from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.addresses import Addresses, bare_host
from edgewatch.integrations.frigate.config_file import read_frigate_config
from edgewatch.integrations.frigate.variables import Variables

RESTREAM = "rtsp://nvr.example:8554/"


def addresses(folder, inputs=("rtsp://cam.example/sub",), **sections):
    roles = [["detect"], ["record"]]
    camera = {"ffmpeg": {"inputs": [{"path": path, "roles": roles[n]} for n, path in enumerate(inputs)][::-1]}}
    (folder / "config.yml").write_text(json.dumps({"cameras": {"yard": camera}, **sections}))
    config = read_frigate_config(folder / "config.yml")
    return Addresses(config, Variables(config.environment_vars, None, lambda name: f"asked-{name}"), "nvr.example")


@pytest.mark.parametrize(
    ("inputs", "go2rtc", "expected"),
    [
        (["/dev/video0"], {}, []),
        (["rtsp://me:a%40b#c@cam.example/sub"], {}, ["rtsp://me:a%2540b%23c@cam.example/sub"]),
        (["rtsp://me:a%40b@cam.example/sub"], {}, ["rtsp://me:a%2540b@cam.example/sub"]),
        (["rtsp://me:{FRIGATE_PW}@cam.example/sub"], {}, ["rtsp://me:asked-FRIGATE_PW@cam.example/sub"]),
        (["rtsp://me:a{{b}}@cam.example/sub"], {}, ["rtsp://me:a%7Bb%7D@cam.example/sub"]),
        (["http://localhost:8080/video.mjpg"], {}, ["http://nvr.example:8080/video.mjpg"]),
        (
            ["rtsp://127.0.0.1:8554/low?video=copy&audio=aac", "rtsp://localhost:8554/high"],
            {"streams": {"low": ["ffmpeg:rtsp://me:a%40b@cam.example/sub#video=copy", "ffmpeg:low#audio=opus"]}},
            [f"{RESTREAM}low", f"{RESTREAM}high", "rtsp://me:a%40b@cam.example/sub"],
        ),
        (
            ["rtsp://me:a@b@cam.example/sub"],
            {"streams": {"other": "rtsp://cam.example/main", "low": "rtsp://me:a%40b@cam.example/sub"}},
            [f"{RESTREAM}low", "rtsp://me:a%40b@cam.example/sub"],
        ),
        (
            ["rtsp://cam.example/sub"],
            {"streams": {"yard": "onvif://cam.example"}},
            [f"{RESTREAM}yard", "rtsp://cam.example/sub"],
        ),
        (
            ["rtsp://ccab4aaf-frigate:8554/low"],
            {"streams": {"low": "rtsp://me:{FRIGATE_PW}@cam.example/sub"}},
            [f"{RESTREAM}low"],
        ),
        (
            ["rtsp://127.0.0.1:9554/low"],
            {"rtsp": {"listen": ":9554", "username": "me", "password": "p/w"}, "streams": {"low": None}},
            ["rtsp://me:p%2Fw@nvr.example:9554/low"],
        ),
        (["{FRIGATE_B}"], {"streams": {"a": "{FRIGATE_A}", "b": "{FRIGATE_B}"}}, [f"{RESTREAM}b"]),
        (["rtsp://cam.example:8554/live"], {"streams": {"gate": "tapo://gate"}}, ["rtsp://cam.example:8554/live"]),
    ],
)
def test_restreams_come_before_the_camera_itself(tmp_path, inputs, go2rtc, expected):
    assert [stream.url for stream in addresses(tmp_path, inputs, go2rtc=go2rtc).streams("yard")] == expected


@pytest.mark.parametrize(
    ("mqtt", "hosts"),
    [
        ({}, []),
        ({"enabled": False, "host": "broker.example"}, []),
        ({"host": "broker.example"}, ["broker.example"]),
        ({"host": "127.0.0.1"}, ["nvr.example"]),
        ({"host": "core-mosquitto"}, ["nvr.example"]),
        ({"host": "mqtt"}, ["mqtt", "nvr.example"]),
    ],
)
def test_frigates_own_addresses_are_not_ours(tmp_path, mqtt, hosts):
    assert [section["host"] for section in addresses(tmp_path, mqtt=mqtt).brokers(tmp_path)] == hosts


def test_the_brokers_login_and_certificate_carry_over(tmp_path):
    mqtt = {"host": "broker.example", "user": "{FRIGATE_U}", "password": "0123", "tls_ca_certs": "/config/ca.pem"}
    (section,) = addresses(tmp_path, mqtt=mqtt, environment_vars={"FRIGATE_U": "me"}).brokers(tmp_path)
    assert section == {
        "host": "broker.example",
        "port": 1883,
        "username": "me",
        "password": "0123",
        "tls": True,
        "ca_file": str(tmp_path / "ca.pem"),
    }


@pytest.mark.parametrize(
    "line",
    [
        "FRIGATE_PW=a#b c",
        "export FRIGATE_PW='a#b c'  # the camera",
        '\ufeffFRIGATE_PW="a#b c"\r',
        '      FRIGATE_PW: "a#b c"',
        '      - "FRIGATE_PW=a#b c"',
    ],
)
def test_a_variable_comes_from_an_env_or_compose_file(tmp_path, line):
    (tmp_path / "env").write_text(f"{line}\n# FRIGATE_PW=old\nFRIGATE_OTHER: ${{OTHER}}\n")
    variables = Variables({}, tmp_path / "env", lambda _: "asked")
    assert variables.fill("{FRIGATE_PW} {FRIGATE_OTHER} {other}") == "a#b c asked {other}"


def test_a_host_is_taken_from_whatever_is_pasted():
    typed = [" nvr ", "https://nvr.example:8971/review", "192.0.2.1:5000", "[fd00::1]:5000", "fd00::1"]
    assert [bare_host(one) for one in typed] == ["nvr", "nvr.example", "192.0.2.1", "fd00::1", "fd00::1"]
    for bad in ("", "two words", "me:secret@nvr"):
        with pytest.raises(EdgewatchError, match="name or an address"):
            bare_host(bad)


@pytest.mark.parametrize(
    ("name", "line", "expected"),
    [
        ("compose.yml", "  FRIGATE_PW: pa$$word", "pa$word"),
        ("compose.yml", "  FRIGATE_PW: 'it''s $$5'", "it's $5"),
        ("compose.yml", "  - FRIGATE_PW=$CAMERA", "beside"),
        ("compose.yml", "  - FRIGATE_PW=a${CAMERA}b${NOT_SET:-c}${CAMERA:+d}", "abesidebcd"),
        ("compose.yml", "  FRIGATE_PW: ${NOT_SET:-${CAMERA}}", "beside"),
        ("compose.yml", "  FRIGATE_PW: $NOT_SET", "asked"),
        ("compose.yml", "  FRIGATE_PW: 0123", "0123"),
        ("compose.yml", "  - FRIGATE_PW", "passed on"),
        ("compose.yml", "  FRIGATE_PW:", "passed on"),
        ("frigate.env", "FRIGATE_PW='pa$$word'", "pa$$word"),
        ("frigate.env", 'A=1\nFRIGATE_PW="\\"$A$$"', '"1$'),
        ("frigate.env", "FRIGATE_PW=pa$word", "asked"),
        ("frigate.env", "FRIGATE_PW=100$", "100$"),
    ],
)
def test_dollar_signs_mean_what_they_do_to_compose(tmp_path, name, line, expected):
    (tmp_path / ".env").write_text("CAMERA=beside\nFRIGATE_PW=passed on\n")
    (tmp_path / name).write_text(line)
    assert Variables({}, tmp_path / name, lambda _: "asked").fill("{FRIGATE_PW}") == expected


@pytest.mark.parametrize("option", ["rotate=90", "raw=-vf hflip"])
def test_only_a_stream_with_the_picture_that_frigate_detects_on_is_offered(tmp_path, option):
    go2rtc = {"streams": {"yard": f"ffmpeg:rtsp://cam.example/sub#video=h264#{option}"}}
    for detected, expected in [("rtsp://127.0.0.1:8554/yard", f"{RESTREAM}yard"), ("rtsp://cam.example/sub",) * 2]:
        assert [one.url for one in addresses(tmp_path, [detected], go2rtc=go2rtc).streams("yard")] == [expected]
