"""Mosquitto on loopback, and a subscriber that keeps all it hears."""

import getpass
import json
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from paho.mqtt.client import Client, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from tests.support import needs
from tests.support.processes import free_port, running, wait_until


@dataclass
class Inbox:
    heard: list = field(default_factory=list)

    def payloads(self, pattern):
        return [message.payload for message in list(self.heard) if topic_matches_sub(pattern, message.topic)]

    def events(self, pattern):
        return [json.loads(payload) for payload in self.payloads(pattern)]

    def wait_for(self, pattern, count=1, timeout=120):
        """The JSON messages on these topics, once there are at least `count`."""
        wait_until(lambda: len(self.payloads(pattern)) >= count, f"{count} message(s) on {pattern}", timeout)
        return self.events(pattern)

    def wait_for_state(self, topic, text, timeout=120):
        wait_until(lambda: self.payloads(topic)[-1:] == [text.encode()], f"{topic} to say {text}", timeout)


@dataclass
class Broker:
    port: int
    login: tuple[str, str] | None = None

    @property
    def settings(self):
        """The `mqtt` section that reaches it."""
        login = dict(zip(("username", "password"), self.login, strict=True)) if self.login else {}
        return {"host": "127.0.0.1", "port": self.port, **login}

    @contextmanager
    def subscribed(self, lasting=False):
        """A `lasting` subscription also gets what came while it was away, from a broker that keeps sessions."""
        inbox, ready = Inbox(), threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, "lasting" if lasting else "", clean_session=not lasting)
        if self.login:
            client.username_pw_set(*self.login)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda _client, _data, message: inbox.heard.append(message)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            assert ready.wait(60), "the broker did not take the subscription"
            yield inbox
        finally:
            client.disconnect()
            client.loop_stop()


@contextmanager
def mosquitto(folder, *, port=None, login=None, extra_lines=()):
    """`login` is the (user, password) that clients need. `extra_lines` go at the end of its config."""
    broker = Broker(port or free_port(), login)
    lines = [f"user {getpass.getuser()}", f"allow_anonymous {'false' if login else 'true'}"]
    if login:
        passwords = folder / f"passwords-{broker.port}"
        subprocess.run([needs.program("mosquitto_passwd"), "-b", "-c", passwords, *login], check=True)
        lines.append(f"password_file {passwords}")
    config = folder / f"mosquitto-{broker.port}.conf"
    config.write_text("\n".join([*lines, f"listener {broker.port} 127.0.0.1", *extra_lines, ""]))
    with running([needs.program("mosquitto"), "-c", config], port=broker.port):
        yield broker
