"""A camera that serves snapshots and MJPEG over HTTP, on loopback."""

import base64
import hashlib
import itertools
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

from edgewatch.core.pictures import encode_jpeg
from tests.support.streams import numbered_frame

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


@contextmanager
def http_camera(folder, tls=None):
    """It also serves the files in `folder`. With `tls`, an `SSLContext`, it speaks HTTPS."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HttpCamera) as server:
        server.count, server.logins, server.folder = itertools.count(), [], folder
        server.host = f"127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
