"""Listening to Frigate on the broker."""

import logging
import threading
from collections import defaultdict
from contextlib import closing, suppress
from time import monotonic

from paho.mqtt.client import MQTTMessage
from pydantic import BaseModel, ValidationError

from edgewatch.config import MqttSettings
from edgewatch.config.frigate import FrigateSettings
from edgewatch.core.wall_clock import on_steady_clock
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.broker import BrokerError, connect
from edgewatch.integrations.frigate.api import FrigateApi
from edgewatch.integrations.frigate.camera_state import CameraState
from edgewatch.integrations.frigate.labels import ATTRIBUTES, STOCK_LABELS
from edgewatch.integrations.frigate.objects import ObjectEvent, Sighting

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 3.0
_ASK_API_SECONDS = 60.0
# A broker sends what it has retained in this order, so the cameras are known by the time that Frigate is online.
_TOPICS = ("+/detect/state", "+/enabled/state", "+/status/detect", "stats", "available", "events")


class FrigateAwayError(EdgewatchError):
    """Frigate is not watching this camera, so its silence does not mean that nothing is there."""


class _CameraStats(BaseModel):
    camera_fps: float


class _Stats(BaseModel):
    cameras: dict[str, _CameraStats]


class FrigateFeed(threading.Thread):
    """What Frigate tracks on each camera, and whether its word can be trusted. Cameras go by their names in Frigate."""

    def __init__(self, broker: MqttSettings | None, frigate: FrigateSettings) -> None:
        super().__init__(name="frigate-events", daemon=True)
        self.broker = broker
        """May be replaced while it runs."""
        self._frigate, self._prefix = frigate, frigate.topic_prefix
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._cameras: defaultdict[str, CameraState] = defaultdict(CameraState)
        self._labels = set(STOCK_LABELS).union(frigate.labels)
        self._tracked: dict[str, set[str]] = {}
        """By camera, as Frigate's API has said."""
        self._problem: str | None = "The MQTT broker has not answered yet."
        self._has_complained = False

    @property
    def is_online(self) -> bool:
        return self._problem is None

    def sightings(self, camera: str, at: float) -> list[Sighting]:
        with self._lock:
            return self._state(camera).objects.at(on_steady_clock(at))

    def changed_between(self, camera: str, start: float, end: float) -> bool:
        with self._lock:
            objects = self._state(camera).objects
            return end < start or objects.changed_between(on_steady_clock(start), on_steady_clock(end))

    def problem(self, camera: str) -> str | None:
        """Why Frigate's word on this camera cannot be had."""
        with self._lock:
            if self._problem is None and self._cameras and camera not in self._cameras:
                return f"Frigate has no camera named {camera}. It has {', '.join(sorted(self._cameras)[:20])}."
            return self._problem or self._state(camera).problem(monotonic())

    def why_not_reported(self, camera: str, label: str) -> str | None:
        """Why no event can be expected for this class."""
        if label in ATTRIBUTES:
            return f"Frigate reports {label} only as an attribute of another object."
        if camera in self._tracked:
            return None if label in self._tracked[camera] else f"Frigate does not track {label} on {camera}."
        if label in self._labels:
            return None
        return f"Frigate's own models have no class {label}. If yours has, add it to frigate.labels."

    def ask_api(self) -> None:
        """Learns what each camera really tracks, where Frigate's address is known and it answers."""
        if self._frigate.timeline_url:
            with suppress(EdgewatchError), closing(FrigateApi(self._frigate)) as api:
                self._tracked = api.tracked_classes()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._listen(self.broker)
            except BrokerError as error:
                self._lose(str(error))
            self._stopping.wait(_RETRY_SECONDS)

    def _listen(self, broker: MqttSettings | None) -> None:
        if broker is None:
            raise BrokerError("Frigate's events need an MQTT broker, and none is set.")
        with closing(connect(broker)) as connection:
            self._lose(f"Nothing is heard from Frigate on {self._prefix}/available. Check frigate.topic_prefix.")
            connection.subscribe([f"{self._prefix}/{levels}" for levels in _TOPICS], self._on_message)
            ask_at = 0.0
            while connection.is_open and broker == self.broker and not self._stopping.wait(0.5):
                if monotonic() >= ask_at:
                    self.ask_api()
                    ask_at = monotonic() + _ASK_API_SECONDS
        raise BrokerError("The connection to the MQTT broker was lost.")

    def _state(self, camera: str) -> CameraState:
        return self._cameras.get(camera) or CameraState()

    def _lose(self, why: str) -> None:
        with self._lock:
            self._problem = why
            self._cameras.clear()

    def _on_message(self, message: MQTTMessage) -> None:
        with self._lock, suppress(UnicodeError):
            match message.topic.removeprefix(f"{self._prefix}/").split("/"), message.payload.decode():
                case ["events"], payload:
                    self._hear_event(payload)
                case ["stats"], payload:
                    self._hear_stats(payload)
                case ["available"], "online":
                    self._problem = None
                case ["available"], _:
                    self._problem = "Frigate is offline."
                    for name, camera in self._cameras.items():
                        self._cameras[name] = CameraState(switched_off=camera.switched_off)
                case [name, switch, "state"], "OFF":
                    self._cameras[name].switched_off.add(switch)
                case [name, switch, "state"], "ON":
                    self._cameras[name].switched_off.discard(switch)
                case [name, "status", "detect"], "online" | "offline" | "disabled" as status:
                    self._cameras[name].hear_status(status, monotonic())

    def _hear_event(self, payload: str) -> None:
        try:
            event = ObjectEvent.model_validate_json(payload)
        except ValidationError:
            if not self._has_complained:
                logger.warning("Passing over messages on %s/events that are not Frigate's events.", self._prefix)
            self._has_complained = True
            return
        self._problem, camera = None, self._cameras[event.after.camera]
        self._labels.add(event.after.label)
        camera.objects.hear(event, monotonic())
        if event.type != "end":
            camera.hear_object()

    def _hear_stats(self, payload: str) -> None:
        """They name every camera there is, whereas a renamed camera's switches stay retained for ever."""
        with suppress(ValidationError):
            cameras = _Stats.model_validate_json(payload).cameras
            for name in self._cameras.keys() - cameras.keys() if cameras else ():
                del self._cameras[name]
            for name, stats in cameras.items():
                self._cameras[name].has_frames = stats.camera_fps > 0
