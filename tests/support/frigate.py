"""A stand-in for Frigate on loopback: what it publishes to the broker, and the part of its API that we call."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt.publish import single


def publish(broker, topic, payload, retain=False):
    login = dict(zip(("username", "password"), broker.login, strict=True)) if broker.login else None
    single(topic, payload, qos=1, retain=retain, hostname="127.0.0.1", port=broker.port, auth=login)


def event(kind="new", *, camera="yard", label="person", box=(100, 100, 200, 300), score=0.9, **fields):
    after = {
        "id": "1767225600.123456-abc123",
        "camera": camera,
        "frame_time": 1767225601.5,
        "label": label,
        "sub_label": None,
        "score": score,
        "top_score": score,
        "false_positive": False,
        "box": box,
        "stationary": False,
        "current_zones": [],
    } | fields
    return json.dumps({"type": kind, "before": after, "after": after})


@dataclass
class Api:
    url: str = ""
    created: list = field(default_factory=list)
    """The path and body of each manual event."""
    role: str = "admin"
    version: str = "0.17.0-abcdef"
    detection_labels: list | None = None
    tracked: dict | None = None
    """The classes of each camera in its config. None for a Frigate that does not give it."""
    starting: int = 0
    """How many more requests fail, as they do while Frigate starts behind its proxy."""


@contextmanager
def frigate_api(*, cameras=("yard",), login=None):
    api = Api()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(None)

        def do_POST(self):
            self.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def answer(self, body):
            if api.starting:
                api.starting -= 1
                self.reply(502)
            elif self.path == "/api/login":
                is_right = (body["user"], body["password"]) == login
                self.reply(200, cookie="frigate_token=jwt; HttpOnly; Path=/; Secure") if is_right else self.reply(401)
            elif login and self.headers["Authorization"] != "Bearer jwt":
                self.reply(401)
            elif self.path == "/api/version":
                self.reply(200, api.version)
            elif self.path == "/api/profile":
                self.reply(200, json.dumps({"username": "someone", "role": api.role}))
            elif self.path == "/api/config" and api.tracked:
                review = {"detections": {"labels": api.detection_labels}}
                config = {
                    name: {"objects": {"track": labels}, "review": review} for name, labels in api.tracked.items()
                }
                self.reply(200, json.dumps({"cameras": config}))
            elif self.path in [f"/api/events/{camera}/edgewatch/create" for camera in cameras]:
                api.created.append((self.path, body))
                self.reply(200, json.dumps({"success": True, "event_id": "1767225600.1-xyz"}))
            else:
                self.reply(404)

        def reply(self, status, text="", cookie=None):
            self.send_response(status)
            if cookie:
                self.send_header("Set-Cookie", cookie)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        api.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield api
        finally:
            server.shutdown()
