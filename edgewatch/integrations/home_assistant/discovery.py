"""Keeping Home Assistant's devices in step with the cameras, also across restarts."""

import json
import threading
from collections.abc import Callable, Mapping
from typing import Any

from paho.mqtt.client import MQTTMessage

from edgewatch.config import MqttSettings
from edgewatch.integrations.broker import Connection
from edgewatch.integrations.home_assistant.device import device_id, device_payload
from edgewatch.integrations.report import CameraReport
from edgewatch.integrations.topics import ONLINE, retained_state, topic
from edgewatch.storage.journal.journal import NO_CAMERA, Changes, Journal

_BIRTH_TOPIC = "homeassistant/status"
_KEY = "home-assistant/1"

Device = dict[str, Any]
"""Its discovery `topic`, its `payload`, and the topics that hold its `state`."""
Send = Callable[[list[tuple[str, str]]], object]
"""Retains payloads on whole topics, in order, and returns once the broker has them."""


class Discovery:
    """Announces and removes devices. `describe` is called by the daemon, and the rest by the publisher."""

    def __init__(
        self, settings: MqttSettings, journal: Journal, base_url: str, wake: Callable[[], None], status: str
    ) -> None:
        self._settings, self._journal, self._base_url, self._wake = settings, journal, base_url, wake
        self._status = status
        self._announced: dict[str, Device] = json.loads(journal.state(NO_CAMERA).get(_KEY, "{}"))
        self._cameras: Mapping[str, CameraReport | None] | None = None
        self._shapes: object = None
        self._changed, self._repeat = threading.Event(), threading.Event()
        self.has_heard_birth = False
        """Whether Home Assistant has said on this connection that it is listening."""

    def describe(self, cameras: Mapping[str, CameraReport | None]) -> None:
        """All the cameras there are. One that is still loading is None, and keeps the entities that it had."""
        shapes = {name: c and (c.look_for, c.zones, list(c.status.rules)) for name, c in cameras.items()}
        if shapes != self._shapes:
            self._cameras, self._shapes = cameras, shapes
            self._changed.set()
            self._wake()

    def connected(self, connection: Connection) -> None:
        self.repeat()
        self.has_heard_birth = False
        if self._settings.home_assistant:
            connection.subscribe(list({_BIRTH_TOPIC, f"{self._settings.discovery_prefix}/status"}), self._on_status)

    def repeat(self) -> None:
        """Makes the next `announce` send every device."""
        self._repeat.set()

    def announce(self, send: Send) -> None:
        repeat = self._repeat.is_set()
        if self._cameras is None or not (repeat or self._changed.is_set()):
            return
        self._repeat.clear()
        self._changed.clear()
        cameras = self._cameras
        described = {name: self._device(c) if c else self._announced.get(name) for name, c in cameras.items()}
        wanted = {name: device for name, device in described.items() if device and self._settings.home_assistant}
        for name, old in self._announced.items():
            send(_removals(old, wanted.get(name), camera_is_gone=name not in cameras))
        if wanted != self._announced:
            self._journal.commit({NO_CAMERA: Changes(state={_KEY: json.dumps(wanted)})})
        news = [device for name, device in wanted.items() if repeat or device != self._announced.get(name)]
        self._announced = wanted
        send([(device["topic"], json.dumps(device["payload"])) for device in news])

    def _device(self, camera: CameraReport) -> Device:
        prefix = self._settings.topic_prefix
        return {
            "topic": f"{self._settings.discovery_prefix}/device/{device_id(prefix, camera.name)}/config",
            "payload": device_payload(camera, prefix, self._base_url, self._status),
            "state": [f"{prefix}/{key}" for key in (*retained_state(camera), topic(camera.name, "snapshot"))],
        }

    def _on_status(self, message: MQTTMessage) -> None:
        if message.payload == ONLINE.encode() and not message.retain:
            self.has_heard_birth = True
            self.repeat()
            self._wake()


def _removals(old: Device, new: Device | None, *, camera_is_gone: bool) -> list[tuple[str, str]]:
    if new is None or new["topic"] != old["topic"]:
        return [(key, "") for key in (old["topic"], *(old["state"] if camera_is_gone else ()))]
    # Home Assistant keeps a component that is merely left out. One with nothing but its platform is deleted.
    kept = new["payload"]["components"]
    gone = {key: {"platform": one["platform"]} for key, one in old["payload"]["components"].items() if key not in kept}
    if not gone:
        return []
    stale = [(key, "") for key in old["state"] if key not in new["state"]]
    return [(new["topic"], json.dumps(new["payload"] | {"components": kept | gone})), *stale]
