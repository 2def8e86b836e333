"""Cameras and the broker from what the user types, for any recorder or none."""

import os
from pathlib import Path
from typing import Any

from edgewatch.cli.setup.draft import Draft, DraftCamera, valid
from edgewatch.cli.setup.interview import Flags, Interview
from edgewatch.config import CameraSettings, MqttSettings
from edgewatch.config.base import camera_name
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.broker import check_broker
from edgewatch.runtime.check import picture_size
from edgewatch.runtime.source_names import name_and_source
from edgewatch.sources import is_url

_PASSWORD_VARIABLE, _USER_VARIABLE = "EDGEWATCH_MQTT__PASSWORD", "EDGEWATCH_MQTT__USERNAME"


def add_cameras(flags: Flags, interview: Interview, draft: Draft) -> None:
    def free_name(typed: str) -> str:
        if (name := camera_name(typed)) in draft.cameras:
            raise EdgewatchError(f"Two cameras would be named {name}. Name each, as in gate=SOURCE.")
        return name

    for given in flags.sources:
        name, camera = _camera(given)
        if failure := flags.check and _try(name, camera, interview):
            draft.failures.append(failure)
        draft.cameras[free_name(name)] = camera
    while not flags.sources:
        question = "Another camera, or Enter to go on" if draft.cameras else "A camera's URL, or a recorder's folder"
        found = interview.ask(question, "SOURCE", None, "" if draft.cameras else None, lambda s: s and _camera(s))
        if not found:
            break
        name, camera = found
        if failure := flags.check and _try(name, camera, interview):
            interview.say(failure)
            if not interview.confirm("Keep it anyway?", None, default=False):
                continue
            draft.failures.append(failure)
        draft.cameras[interview.ask("Its name", "NAME=SOURCE", None, name, free_name)] = camera
    question = "Classes to detect, such as `person, car`, or Enter for none"
    wanted = interview.ask(question, "--look-for", flags.look_for, "", _classes)
    for camera in draft.cameras.values():
        camera.wanted = list(wanted)


def add_broker(flags: Flags, interview: Interview, draft: Draft) -> None:
    question = "The MQTT broker for alerts, as HOST or HOST:PORT, or Enter for none"
    section = interview.ask(question, "--mqtt-host", flags.mqtt_host, "", lambda s: broker_address(s) if s else {})
    if not section:
        return
    question = "The user on that broker, or Enter for none"
    if user := interview.ask(question, _USER_VARIABLE, os.environ.get(_USER_VARIABLE), "", str):
        missing = f"Set {_PASSWORD_VARIABLE} to the password of the broker's user {user}."
        section["username"] = user
        section["password"] = os.environ.get(_PASSWORD_VARIABLE) or interview.secret("That user's password", missing)
    draft.site["mqtt"] = section
    try:
        if flags.check:
            interview.say(f"Broker: {check_broker(valid(MqttSettings, **section))}")
    except EdgewatchError as error:
        draft.failures.append(f"Broker: {error}")


def broker_address(typed: str) -> dict[str, Any]:
    """From `host` or `host:port`."""
    address = typed.strip().removeprefix("mqtt://")
    host, _, port = address.rpartition(":") if address.count(":") == 1 else (address, "", "")
    return valid(MqttSettings, host=host, port=port or None).model_dump(include={"host", "port"}, exclude_none=True)


def _camera(typed: str) -> tuple[str, DraftCamera]:
    name, source = name_and_source(typed.strip().strip("'\""))
    if is_url(source):
        return name, DraftCamera({"source": source})
    path = Path(source).expanduser().absolute()
    return name, DraftCamera({"source": str(path)} | ({} if path.is_file() else {"follow": True}))


def _try(name: str, camera: DraftCamera, interview: Interview) -> str | None:
    """Why it gives no picture."""
    try:
        width, height = picture_size(valid(CameraSettings, **camera.settings))
    except EdgewatchError as error:
        return f"{name}: {error}"
    interview.say(f"{name}: gives pictures of {width}x{height}.")
    return None


def _classes(typed: str) -> list[str]:
    return valid(CameraSettings, source="", look_for=typed.strip(" ,") or []).look_for
