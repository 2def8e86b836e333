"""Finding a camera's streams and trying them, against stand-ins on loopback."""

import asyncio
import os

import pytest

from edgewatch.cameras.discovery import FoundCamera, find_cameras
from edgewatch.cameras.onvif import list_streams
from edgewatch.cameras.trial import try_source
from edgewatch.config import CameraSettings
from edgewatch.errors import EdgewatchError
from tests.support.http_camera import http_camera
from tests.support.onvif import discoverable, onvif_camera, probe_match
from tests.support.processes import free_port
from tests.support.streams import mediamtx, numbered_frames, write_clip

LOGIN = ("admin", "p@ss/word")


def test_a_probe_lists_each_camera_once_and_nothing_else(monkeypatch):
    printer = probe_match("127.0.0.1:631", scopes="")
    with discoverable(monkeypatch, b"<broken", printer, probe_match("127.0.0.1:8000")) as probes:
        assert find_cameras(1) == [FoundCamera("127.0.0.1:8000", "Acme Dome D4")]
    assert b"NetworkVideoTransmitter" in probes[0]


@pytest.mark.parametrize(("widths", "best"), [((2560, 1280, 704, 352), 704), ((320, 480), 480)])
def test_the_smallest_stream_that_is_wide_enough_is_recommended(monkeypatch, widths, best):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
    offered = {f"w{width}": (f"rtsp://127.0.0.1/{width}", (width, width // 2)) for width in widths}
    with onvif_camera(LOGIN, offered) as host:
        streams = asyncio.run(list_streams(host, *LOGIN))
    assert [stream.size_wh[0] for stream in streams] == list(widths)
    assert [one.source for one in streams if one.recommended] == [f"rtsp://admin:p%40ss%2Fword@127.0.0.1/{best}"]
    assert os.environ["https_proxy"]


def test_onvif_says_what_is_wrong(tmp_path):
    with onvif_camera(LOGIN, {}) as host, http_camera(tmp_path) as other:
        for address, password, words in [
            (host, "wrong", "refused the user name or password"),
            (host, LOGIN[1], "offers no video stream"),
            (other.host, "", "does not answer as an ONVIF camera"),
            (f"127.0.0.1:{free_port()}", "", "Nothing answers"),
            ("rtsp://127.0.0.1/stream", "", "Give the camera's address"),
        ]:
            with pytest.raises(EdgewatchError, match=words):
                asyncio.run(list_streams(address, "admin", password))


def test_a_trial_measures_the_video_and_warns_of_what_will_cost(tmp_path):
    write_clip(tmp_path / "clip.mp4", numbered_frames(40), fps=10, gop=10)
    with mediamtx(tmp_path) as server, server.publish(tmp_path / "clip.mp4") as url:
        trial = asyncio.run(try_source(CameraSettings(source=url, interval=0.5)))
    assert (trial.codec, trial.picture.size_wh) == ("h264", (320, 192))
    assert (trial.fps, trial.key_frame_seconds) == pytest.approx((10, 1), rel=0.05)
    assert 0 < trial.quiet_cores < trial.busy_cores
    assert "I-frame interval to 5 frames" in str(trial)
