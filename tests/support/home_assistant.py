"""What Home Assistant would show, given the messages that an `Inbox` has heard."""

import json

from jinja2.sandbox import ImmutableSandboxedEnvironment

_TEMPLATES = ImmutableSandboxedEnvironment()


def devices(inbox):
    """Discovery payloads by the device's name."""
    latest = {m.topic: m.payload for m in list(inbox.heard) if m.topic.startswith("homeassistant/device/")}
    payloads = [json.loads(payload) for payload in latest.values() if payload]
    return {payload["device"]["name"]: payload for payload in payloads}


def states(inbox, device_name):
    """By the entity's name. An event's is its attributes, and an image's its bytes."""
    device = devices(inbox).get(device_name, {"components": {}})
    return {one["name"]: _state(inbox, device | one) for one in device["components"].values() if "name" in one}


def _state(inbox, entity):
    if any(inbox.payloads(source["topic"])[-1:] != [b"online"] for source in entity["availability"]):
        return "unavailable"
    if not (payloads := inbox.payloads(entity.get("image_topic") or entity["state_topic"])):
        return "unknown"
    if entity["platform"] == "image":
        return payloads[-1]
    value = payloads[-1].decode()
    variables = {"value": value} | ({"value_json": json.loads(value)} if value.startswith("{") else {})
    state = _TEMPLATES.from_string(entity["value_template"]).render(variables)
    if entity["platform"] == "event":
        assert json.loads(state)["event_type"] in entity["event_types"]
        return json.loads(state)
    assert state in ("None", *entity.get("options", [state]))
    return "unknown" if state == "None" else state
