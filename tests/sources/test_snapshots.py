import base64
import hashlib
import itertools
import logging
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from urllib.request import parse_http_list, parse_keqv_list
from zoneinfo import ZoneInfo

import av
import pytest

from edgewatch.pictures import encode_jpeg
from edgewatch.sources import read_samples
from edgewatch.sources.video_picture import VideoPicture
from tests.support.streams import frame_number, numbered_frame, numbered_frames, write_certificate, write_clip

PASSWORD = "a@b#c%d/e:f"


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class HttpCamera(BaseHTTPRequestHandler):
    """Serves /LOGIN/WHAT."""

    def do_GET(self):
        _, login, what = urlsplit(self.path).path.split("/")
        self.server.logins.append(self.headers.get("Authorization", ""))
        jpeg = encode_jpeg(numbered_frame(next(self.server.count)))
        with suppress(OSError):
            if not self.allowed(login):
                challenge = 'Digest realm="r", nonce="n", qop="auth"' if login == "digest" else 'Basic realm="r"'
                self.answer(401, {"WWW-Authenticate": challenge})
            elif what == "mjpeg":
                self.answer(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
                for number in itertools.count():
                    part = encode_jpeg(numbered_frame(number))
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(part)}\r\n\r\n"
                    self.wfile.write(head.encode() + part + b"\r\n")
                    time.sleep(0.05)
            elif (self.server.folder / what).exists():
                self.answer(200, {"Content-Type": "application/octet-stream"}, (self.server.folder / what).read_bytes())
            else:
                kind, body = {
                    "snapshot": ("image/jpeg", jpeg),
                    "untyped": ("text/plain", jpeg),
                    "half": ("image/jpeg", jpeg[: len(jpeg) // 2]),
                    "page": ("text/html", b"<html>"),
                    "text": ("text/plain", b"Error"),
                }.get(what, (None, b""))
                self.answer(200 if kind else 404, {"Content-Type": kind}, body)

    def allowed(self, login):
        scheme, _, proof = self.headers.get("Authorization", "").partition(" ")
        if login == "query":
            return parse_qs(urlsplit(self.path).query).get("password") == ["se#cret"]
        if login == "basic":
            return scheme == "Basic" and base64.b64decode(proof).decode() == f"admin:{PASSWORD}"
        if login == "digest" and scheme == "Digest":
            got = parse_keqv_list(parse_http_list(proof))
            return got["response"] == md5(
                md5("admin", "r", PASSWORD), "n", got["nc"], got["cnonce"], "auth", md5("GET", got["uri"])
            )
        return login == "open"

    def answer(self, status, headers, body=None):
        self.send_response(status)
        for name, value in (headers | ({"Content-Length": len(body)} if body else {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), HttpCamera) as server:
        server.count, server.logins, server.folder = itertools.count(), [], tmp_path
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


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


@pytest.mark.parametrize("what", ["snapshot", "mjpeg"])
def test_https_with_a_self_signed_certificate(tmp_path, watch, what):
    write_certificate(tmp_path / "certificate.pem", tmp_path / "key.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), HttpCamera) as server:
        server.count, server.logins, server.folder = itertools.count(), [], tmp_path
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        (sample,) = watch(f"https://127.0.0.1:{server.server_port}/open/{what}").take(1)
        server.shutdown()
    assert sample.picture.size_wh == (320, 192)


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
