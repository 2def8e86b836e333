"""A mail server and a web server on loopback, which keep what they are sent."""

import base64
import email
import email.policy
import hmac
import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.processes import free_port

SECRET = "a secret to sign with"


@dataclass
class Hook:
    url: str = ""
    requests: list = field(default_factory=list)
    """The path, headers and body of each that was accepted."""
    status: object = lambda body: 200

    @property
    def messages(self):
        """Their JSON, once each signature has been verified."""
        for _, headers, body in self.requests:
            signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
            signature = base64.b64encode(hmac.digest(SECRET.encode(), signed, "sha256")).decode()
            assert headers["webhook-signature"] == f"v1,{signature}"
        return [json.loads(body) for _, _, body in self.requests]

    @property
    def events(self):
        return [event for message in self.messages for event in message["events"]]


def hook_url(port):
    return f"http://127.0.0.1:{port}/hook/s3cr3t-path"


@contextmanager
def webhook(port=0):
    hook = Hook()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(length := int(self.headers["Content-Length"]))
            if len(body) < length:  # The sender has died.
                return
            if (status := hook.status(body)) == 200:
                hook.requests.append((self.path, self.headers, body))
            with suppress(ConnectionError):
                self.send_response(status)
                self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        hook.url = hook_url(server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield hook
        finally:
            server.shutdown()


@dataclass
class Mailbox:
    port: int
    mails: list = field(default_factory=list)

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


def mail_url(port):
    return f"mailto://127.0.0.1:{port}?smtp=127.0.0.1&mode=insecure&from=site@example.org&to=guard@example.org"


@contextmanager
def smtp(port=None, **options):
    box = Mailbox(port or free_port())
    controller = Controller(box, "127.0.0.1", box.port, server_hostname="localhost", ready_timeout=60, **options)
    controller.start()
    try:
        yield box
    finally:
        controller.stop()


def text_of(mail):
    return mail.get_body(["plain"]).get_content()


def pictures_of(mail):
    return [part.get_content() for part in mail.walk() if part.get_content_type() == "image/jpeg"]
