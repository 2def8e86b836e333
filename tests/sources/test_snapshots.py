import logging
from zoneinfo import ZoneInfo

import av
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from edgewatch.sources import read_samples
from edgewatch.sources.video_picture import VideoPicture
from tests.support.http_camera import PASSWORD, http_camera
from tests.support.streams import frame_number, numbered_frames, write_clip


@pytest.fixture
def web(tmp_path):
    with http_camera(tmp_path) as server:
        yield server


@pytest.mark.parametrize("what", ["snapshot", "untyped", "mjpeg"])
@pytest.mark.parametrize("login", ["open", "basic", "digest"])
def test_snapshots_and_mjpeg_with_each_login(web, watch, login, what):
    samples = watch(f"http://admin:{PASSWORD}@{web.host}/{login}/{what}", interval=0.1).take(3)
    first, second, third = (frame_number(sample.picture) for sample in samples)
    assert first < second < third
    assert samples[0].source == f"http://***@{web.host}/{login}/{what}"
    assert login == "basic" or not any(sent.startswith("Basic") for sent in web.logins)


@pytest.mark.parametrize("what", ["snapshot", "mjpeg"])
def test_a_password_in_the_query_works_and_is_never_shown(web, watch, caplog, what):
    caplog.set_level(logging.DEBUG)
    (sample,) = watch(f"http://{web.host}/query/{what}?user=admin&password=se#cret").take(1)
    assert "cret" not in sample.source + caplog.text


@pytest.mark.parametrize(
    ("login", "path", "why", "locked_out"),
    [
        ("", "basic/snapshot", "needs a login", True),
        ("admin:wrong@", "basic/snapshot", "refused the user name or password", True),
        ("admin:wrong@", "digest/mjpeg", "refused the user name or password", True),
        ("", "query/snapshot?password=wrong", "refused the user name or password", True),
        ("", "open/absent", "(404)", False),
        ("", "open/page", "web page", False),
        ("", "open/text", "not a video stream", False),
        ("", "open/half", "half-written", False),
    ],
)
def test_failures_are_named(web, watch, login, path, why, locked_out):
    error = watch(f"http://{login}{web.host}/{path}").failure()
    assert why in str(error)
    assert "wrong" not in str(error)
    assert (error.retry_after >= 600) == locked_out
    assert sum(map(bool, web.logins)) <= 1


def test_a_video_on_a_web_server_plays_at_its_own_speed_and_ends(web, tmp_path):
    write_clip(tmp_path / "clip.flv", numbered_frames(25), fps=25, gop=5)
    samples = read_samples(f"http://{web.host}/open/clip.flv", interval=0.2, timezone=ZoneInfo("UTC"))
    assert len({frame_number(sample.picture) for sample in samples}) >= 2


def test_hls(web, tmp_path, watch):
    write_clip(tmp_path / "0.ts", numbered_frames(50), fps=25, gop=5)
    (tmp_path / "live.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n0.ts\n")
    assert len({frame_number(sample.picture) for sample in watch(f"http://{web.host}/open/live.m3u8").take(2)}) == 2


def test_flv_packets_are_tapped_as_annex_b(web, tmp_path, watch):
    write_clip(tmp_path / "clip.flv", numbered_frames(50), fps=25, gop=5)
    camera, packets = watch(f"http://{web.host}/open/clip.flv"), []
    with camera.source.tap(packets.append):
        assert [frame_number(sample.picture) for sample in camera.take(2)]
    decoder = av.CodecContext.create("h264", "r")
    assert frame_number(VideoPicture((decoder.decode(av.Packet(packets[0].data)) + decoder.decode())[0])) == 0


def test_encrypted_hls_with_a_segment_that_is_gone(web, tmp_path, watch):
    data, key = write_clip(tmp_path / "0.ts", numbered_frames(50), fps=25, gop=5).read_bytes(), bytes(range(16))
    padded = data + bytes([16 - len(data) % 16]) * (16 - len(data) % 16)
    (tmp_path / "0.ts").write_bytes(Cipher(algorithms.AES(key), modes.CBC(bytes(16))).encryptor().update(padded))
    (tmp_path / "key.bin").write_bytes(key)
    head = f'#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-KEY:METHOD=AES-128,URI="key.bin",IV=0x{"0" * 32}\n'
    (tmp_path / "live.m3u8").write_text(f"{head}#EXTINF:2,\ngone.ts\n#EXTINF:2,\n0.ts\n")
    samples = watch(f"http://admin:{PASSWORD}@{web.host}/digest/live.m3u8").take(2)
    assert len({frame_number(sample.picture) for sample in samples}) == 2


def test_a_404_may_be_a_restream_whose_camera_is_down(web, watch):
    assert "while its camera is down" in str(watch(f"http://{web.host}/open/absent").failure())
