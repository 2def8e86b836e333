"""A camera as a Home Assistant device: the payload of device-based discovery."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from edgewatch.analysis.rules.counts import WHOLE_VIEW
from edgewatch.core.types import FAULTS
from edgewatch.integrations.metrics import ALERT_KINDS
from edgewatch.integrations.report import CameraReport
from edgewatch.integrations.topics import HEALTHY, STATUS, UNAVAILABLE, count_topic, topic

_VERSION = version("edgewatch")
_NUMBER = {"state_class": "measurement"}


@dataclass(frozen=True)
class Entity:
    """One Home Assistant entity of a camera."""

    key: str
    platform: str
    name: str
    topic: str
    """Below the prefix."""
    template: str | None = None
    """One that gives None makes the state unknown."""
    options: dict[str, Any] = field(default_factory=dict)
    needs_pictures: bool = True
    """The others stay available while the camera is down, which is when some of them matter most."""


def device_id(topic_prefix: str, camera: str) -> str:
    return f"edgewatch_{_plain(camera, topic_prefix)}"


def device_payload(camera: CameraReport, topic_prefix: str, base_url: str, status: str = STATUS) -> dict[str, Any]:
    identifier = device_id(topic_prefix, camera.name)
    daemon = {"topic": f"{topic_prefix}/{status}"}
    components = {}
    for entity in _entities(camera):
        component = components[entity.key] = {
            "platform": entity.platform,
            "unique_id": f"{identifier}_{entity.key}",
            "name": entity.name,
            "image_topic" if entity.platform == "image" else "state_topic": f"{topic_prefix}/{entity.topic}",
            **entity.options,
        }
        if entity.template:
            component["value_template"] = "{{ " + entity.template + " }}"
        if not entity.needs_pictures:
            component["availability"] = [daemon]
    return {
        "device": {
            "identifiers": [identifier],
            "name": f"edgewatch {camera.name}",
            "manufacturer": "edgewatch",
            "model": "Watched camera",
            "sw_version": _VERSION,
            "configuration_url": f"{base_url}/",
        },
        "origin": {"name": "edgewatch", "sw_version": _VERSION},
        "availability": [daemon, {"topic": f"{topic_prefix}/{topic(camera.name, 'availability')}"}],
        "availability_mode": "all",
        "qos": 1,
        "components": components,
    }


def _entities(camera: CameraReport) -> Iterator[Entity]:
    name, state = camera.name, topic(camera.name, "state")
    yield from [
        Entity("novelty", "sensor", "Novelty", state, "value_json.novelty",
               _NUMBER | {"suggested_display_precision": 2, "icon": "mdi:radar"}),
        Entity("open_items", "sensor", "Open items", state, "value_json.open_items",
               _NUMBER | {"icon": "mdi:inbox"}, needs_pictures=False),
        Entity("correction_rate", "sensor", "Correction rate", state,
               "none if value_json.correction_rate is none else (100 * value_json.correction_rate) | round(1)",
               _NUMBER | {"unit_of_measurement": "%", "icon": "mdi:pencil"}, needs_pictures=False),
        Entity("health", "sensor", "Health", state, "value_json.health",
               {"device_class": "enum", "options": [HEALTHY, *sorted(FAULTS)], "icon": "mdi:cctv"},
               needs_pictures=False),
        Entity("alert", "event", "Alert", f"{topic(name, 'alert')}/+",
               "dict(value_json, event_type=value_json.kind) | tojson",
               {"event_types": list(ALERT_KINDS), "icon": "mdi:bell"}, needs_pictures=False),
        Entity("flagged", "image", "Last flagged", topic(name, "snapshot"), None,
               {"content_type": "image/jpeg"}, needs_pictures=False),
    ]  # fmt: skip
    for zone in (WHOLE_VIEW, *camera.zones):
        for label in camera.look_for:
            title = f"{label} count in {zone}" if zone else f"{label} count"
            yield Entity(
                f"count_{_plain(f'{zone} {label}', zone)}",
                "sensor",
                title[0].upper() + title[1:],
                count_topic(name, zone, label),
                f"none if value == '{UNAVAILABLE}' else value",
                _NUMBER | {"icon": "mdi:counter"},
            )
    for rule in camera.status.rules:
        template = "{'active': 'ON', 'clear': 'OFF'}.get(value)"
        yield Entity(f"rule_{_plain(rule)}", "binary_sensor", rule, topic(name, "rule", rule), template)


def _plain(name: str, within: str = "") -> str:
    """Only the characters that an id may hold, and different for names that differ in any other."""
    readable = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40]
    return f"{readable}_{sha256(f'{within}#{name}'.encode()).hexdigest()[:8]}"
