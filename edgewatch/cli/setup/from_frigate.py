"""Cameras and the broker from Frigate's config."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from edgewatch.cli.setup.draft import Draft, DraftCamera, valid
from edgewatch.cli.setup.from_sources import broker_address
from edgewatch.cli.setup.interview import Flags, Interview
from edgewatch.config import CameraSettings, MqttSettings
from edgewatch.config.frigate import FrigateSettings
from edgewatch.core.types import Size
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.broker import check_broker
from edgewatch.integrations.frigate.addresses import Addresses, Stream, bare_host
from edgewatch.integrations.frigate.config_file import Area, FrigateCamera, read_frigate_config
from edgewatch.integrations.frigate.labels import STOCK_LABELS
from edgewatch.integrations.frigate.timeline import POSTS_ARE_ALERTS, check_timeline
from edgewatch.integrations.frigate.variables import Variables
from edgewatch.runtime.check import picture_size
from edgewatch.sources import redact

_DEFAULT_DETECT_WH = (1280, 720)
_PASSWORD_VARIABLE, _USER_VARIABLE = "EDGEWATCH_FRIGATE__PASSWORD", "EDGEWATCH_FRIGATE__USERNAME"
_MASKS = """\
Frigate's motion masks often cover roads and trees, where something new may still matter. A burnt-in clock is found
and ignored without them."""
_EVENTS = """\
Frigate's events can be the detections, with no second detector, so that its near-threshold ones get reviewed.
What Frigate misses stays invisible, and retraining does not change Frigate's model."""


class FrigateImport:
    """Fills a draft from Frigate's config, asking what that does not say."""

    def __init__(self, path: Path, flags: Flags, interview: Interview, draft: Draft) -> None:
        self._path, self._flags, self._interview, self._draft = path, flags, interview, draft
        self.config = read_frigate_config(path)
        question = "Frigate's host, as this machine reaches it"
        host = interview.ask(question, "--frigate-host", flags.frigate_host, None, bare_host)
        variables = Variables(self.config.environment_vars, flags.env_file, self._ask_variable)
        self._addresses = Addresses(self.config, variables, host)
        self._sizes: dict[str, Size | None] = {}

    def add_cameras(self) -> None:
        streams = {name: self._addresses.streams(name) for name in self.config.cameras}
        with ThreadPoolExecutor(16) as pool:
            for name, (stream, size, words) in zip(
                streams, pool.map(self._choose, streams, streams.values()), strict=True
            ):
                self._interview.say(f"{name}: {words}")
                if stream:
                    self._draft.cameras[name], self._sizes[name] = DraftCamera({"source": stream.url}), size
        if not self._draft.cameras:
            raise EdgewatchError(f"No camera in {self._path} has a stream that this machine could read.")
        cameras = [self.config.cameras[name] for name in self._draft.cameras]
        ignoring = False
        if any(camera.motion.mask for camera in cameras):
            self._explain(_MASKS, self._flags.masks)
            ignoring = self._interview.confirm("Ignore what the motion masks cover?", self._flags.masks, default=False)
        for name, camera in zip(self._draft.cameras, cameras, strict=True):
            # Frigate uses ONVIF only to steer a camera.
            self._draft.cameras[name].settings |= {"ptz": True} if camera.onvif.get("host") else {}
            self._add_areas(name, camera, ignoring)

    def add_broker(self) -> None:
        sections = self._addresses.brokers(self._path.parent)
        if self._flags.mqtt_host:
            sections = [(sections[0] if sections else {}) | broker_address(self._flags.mqtt_host)]
        if not sections:
            self._interview.say("Frigate uses no MQTT broker. Set up notifications in the pages.")
            return
        if self.config.mqtt.tls_insecure:
            self._interview.say("edgewatch has no tls_insecure: the broker's certificate must name mqtt.host.")
        self._draft.site["mqtt"], failures = sections[0], []
        for section in sections if self._flags.check else ():
            try:
                self._interview.say(f"Broker: {check_broker(valid(MqttSettings, **section))}")
            except EdgewatchError as error:
                failures.append(f"Broker: {error}")
            else:
                self._draft.site["mqtt"] = section
                return
        self._draft.failures += failures[:1]

    def add_detection(self) -> None:
        taking = "mqtt" in self._draft.site
        if self._flags.frigate_events and not taking:
            raise EdgewatchError("--frigate-events needs the broker that Frigate publishes to, and it has none.")
        if taking:
            self._interview.say(_EVENTS)
            taking = self._interview.confirm("Take Frigate's events?", self._flags.frigate_events, default=True)
        own_labels: set[str] = set()
        for name, draft in self._draft.cameras.items():
            camera = self.config.cameras[name]
            if not (camera.detect.enabled and camera.thresholds):
                self._interview.say(f"{name}: detection is off in Frigate's config, so it is off here too.")
            elif taking and (thresholds := self._reported_thresholds(name, camera)):
                own_labels |= thresholds.keys() - STOCK_LABELS
                size = {"size": list(known)} if (known := self._sizes[name]) else {}
                events = size | {"thresholds": thresholds}
                draft.settings |= {"look_for": list(thresholds), "frigate_events": events}
            else:
                draft.wanted = list(camera.thresholds)
        if taking:
            self._draft.site["frigate"] = {"topic_prefix": self.config.mqtt.topic_prefix}
            self._draft.site["frigate"] |= {"labels": sorted(own_labels)} if own_labels else {}

    def add_timeline(self) -> None:
        flags, interview = self._flags, self._interview
        given = True if flags.timeline is None and flags.frigate_url else flags.timeline
        self._explain(f"Posting to Frigate's timeline needs an admin. {POSTS_ARE_ALERTS}", given)
        if not interview.confirm("Post alerts to Frigate's timeline?", given, default=False):
            return
        question = "Frigate's address (port 5000 needs no login, and https on port 8971 does)"
        default = f"http://{self._addresses.url_host}:5000"
        url = interview.ask(question, "--frigate-url", flags.frigate_url, default, _timeline_url)
        section: dict[str, Any] = {"timeline_url": url}
        if url.startswith("https:") or _USER_VARIABLE in os.environ:
            user = interview.ask("An admin of Frigate", _USER_VARIABLE, os.environ.get(_USER_VARIABLE), "admin", str)
            missing = f"Set {_PASSWORD_VARIABLE} to the password of Frigate's user {user}."
            section["username"] = user
            section["password"] = os.environ.get(_PASSWORD_VARIABLE) or interview.secret(
                "That user's password", missing
            )
        question = "Accept its certificate unchecked? Frigate signs its own, unless you gave it one."
        if url.startswith("https:") and interview.confirm(question, None, default=False):
            section["check_certificate"] = False
        self._draft.site["frigate"] = self._draft.site.get("frigate", {}) | section
        try:
            if flags.check:
                interview.say(f"Frigate: {check_timeline(valid(FrigateSettings, **section))}")
        except EdgewatchError as error:
            self._draft.failures.append(str(error))

    def _reported_thresholds(self, name: str, camera: FrigateCamera) -> dict[str, float]:
        if silent := [label for label in camera.thresholds if not self.config.can_report(label)]:
            self._interview.say(f"{name}: left out {', '.join(silent)}, which Frigate never reports as an object.")
        return {label: threshold for label, threshold in camera.thresholds.items() if label not in silent}

    def _choose(self, name: str, streams: list[Stream]) -> tuple[Stream | None, Size | None, str]:
        """The best stream that answers, the size of Frigate's pixels, and what to tell the user."""
        size = self.config.cameras[name].detect_wh
        if not streams:
            return None, None, "left out, because its input is not a URL. Restream it with go2rtc."
        if not self._flags.check:
            return streams[0], size, redact(streams[0].url)
        errors: list[str] = []
        for stream in streams:
            try:
                seen = _size_of(stream)
            except EdgewatchError as error:
                errors.append(str(error))
                continue
            words = f"{redact(stream.url)} gives pictures of {seen[0]}x{seen[1]}."
            if not stream.restreamed:
                why = (
                    f"the restream failed. {errors[0]} Is its port published?" if errors else "go2rtc has no restream."
                )
                words += f" This is a second session on the camera, because {why}"
            return stream, size or (seen if stream.detected else _detected_size(streams)), words
        if self._addresses.is_redrawn(name):
            errors[0] += " go2rtc rotates or crops this camera, so only its restream fits the zones. Publish its port."
        self._draft.failures.append(f"{name}: {errors[0]}")
        return streams[0], size, "gives no picture."

    def _add_areas(self, name: str, camera: FrigateCamera, ignoring: bool) -> None:
        draft, size = self._draft.cameras[name], self._sizes[name]

        def outline_of(area: Area, what: str) -> list[list[float]] | None:
            if not area.enabled:
                return None
            if not (outline := area.outline(size or _DEFAULT_DETECT_WH)):
                self._interview.say(f"{name}: {what} is left out, because it is not three or more x,y pairs.")
            elif area.in_pixels and not size:
                self._interview.say(f"{name}: {what} is in pixels of an unknown size, taken as 1280x720. Check it.")
            return outline

        zones = {zone: outline for zone, area in camera.zones.items() if (outline := outline_of(area, f"zone {zone}"))}
        motion = [outline for area in camera.motion.mask.values() if (outline := outline_of(area, "a motion mask"))]
        objects = [outline for area in camera.object_masks if (outline := outline_of(area, "an object mask"))]
        draft.settings |= {"zones": zones} if zones else {}
        draft.settings |= {"ignore": motion} if ignoring else {}
        draft.offered = [("A motion mask", outline) for outline in motion if not ignoring]
        draft.offered += [("An object mask", outline) for outline in objects]

    def _explain(self, words: str, answer: bool | None) -> None:
        if answer is None:
            self._interview.say(words)

    def _ask_variable(self, name: str) -> str:
        missing = f"{self._path} uses {{{name}}}. Set that variable, or name a file that does with --env-file."
        return self._interview.secret(f"The value of {name} in Frigate's environment", missing)


def _timeline_url(typed: str) -> str:
    return valid(FrigateSettings, timeline_url=typed.strip() or "?").timeline_url or ""


def _size_of(stream: Stream) -> Size:
    return picture_size(valid(CameraSettings, source=stream.url))


def _detected_size(streams: list[Stream]) -> Size | None:
    try:
        return next((_size_of(stream) for stream in reversed(streams) if stream.detected), None)
    except EdgewatchError:
        return None
