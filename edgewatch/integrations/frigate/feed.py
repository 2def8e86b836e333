"""Listening to Frigate on the broker."""

import logging
import threading
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from pydantic import ValidationError

from edgewatch.config import MqttSettings, Settings
from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import on_steady_clock
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.broker import BrokerError, connect, hang_up
from edgewatch.integrations.frigate.objects import Event, Sighting, TrackedObjects

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 3.0


class FrigateAwayError(EdgewatchError):
    """Frigate's silence does not mean that nothing is there."""


class FrigateFeed(threading.Thread):
    def __init__(self, mqtt: MqttSettings, topic_prefix: str) -> None:
        super().__init__(name="frigate-events", daemon=True)
        self._mqtt, self._prefix = mqtt, topic_prefix
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._cameras: defaultdict[str, TrackedObjects] = defaultdict(TrackedObjects)
        self._detection_off: set[str] = set()
        self._problem: str | None = "The MQTT broker has not answered yet."
        self._has_complained = False

    def sightings(self, camera: str, at: float) -> list[Sighting]:
        with self._lock:
            return self._cameras[camera].at(on_steady_clock(at))

    def changed_between(self, camera: str, start: float, end: float) -> bool:
        with self._lock:
            return end < start or self._cameras[camera].changed_between(on_steady_clock(start), on_steady_clock(end))

    def problem(self, camera: str) -> str | None:
        """Why Frigate's word on this camera cannot be had."""
        return self._problem or ("Detection is turned off in Frigate." if camera in self._detection_off else None)

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._listen(connect(self._mqtt, f"edgewatch-{new_id()[:12]}"))
            except BrokerError as error:
                self._lose(str(error))
            self._stopping.wait(_RETRY_SECONDS)

    def _listen(self, client: Client) -> None:
        try:
            self._lose(f"Nothing is heard from Frigate on {self._prefix}/available. Check frigate.topic_prefix.")
            client.on_message = self._on_message
            client.subscribe([(f"{self._prefix}/{levels}", 1) for levels in ("+/detect/state", "available", "events")])
            while client.is_connected() and not self._stopping.wait(0.5):
                pass
        finally:
            hang_up(client)
        raise BrokerError("The connection to the MQTT broker was lost.")

    def _lose(self, why: str) -> None:
        with self._lock:
            self._problem = why
            self._cameras.clear()

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        with suppress(UnicodeError):
            match message.topic.removeprefix(f"{self._prefix}/").split("/"):
                case ["events"]:
                    self._hear(bytes(message.payload))
                case ["available"] if message.payload == b"online":
                    self._problem = None
                case ["available"]:
                    self._lose("Frigate is offline.")
                case [camera, "detect", "state"] if message.payload == b"OFF":
                    self._detection_off.add(camera)
                case [camera, "detect", "state"]:
                    self._detection_off.discard(camera)

    def _hear(self, payload: bytes) -> None:
        try:
            event = Event.model_validate_json(payload)
        except ValidationError:
            if not self._has_complained:
                logger.warning("Passing over messages on %s/events that are not Frigate's events.", self._prefix)
            self._has_complained = True
            return
        with self._lock:
            self._problem = None
            self._cameras[event.after.camera].hear(event, time.monotonic())


def open_feed(settings: Settings) -> FrigateFeed | None:
    """Not yet started. None if no camera takes Frigate's events."""
    is_wanted = any(camera.frigate_events for camera in settings.cameras.values())
    return FrigateFeed(settings.mqtt, settings.frigate.topic_prefix) if settings.mqtt and is_wanted else None
