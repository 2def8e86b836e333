"""Cameras for the sources that are given on the command line."""

import re
from os.path import lexists
from pathlib import Path

from edgewatch.config import CameraSettings, Settings
from edgewatch.config.base import camera_name
from edgewatch.errors import EdgewatchError
from edgewatch.sources import is_url, redact


def with_sources(settings: Settings, sources: list[str]) -> Settings:
    """A name follows from the source alone, so that the next start finds the same reference."""
    cameras = dict(settings.cameras)
    for source in sources:
        name, source = name_and_source(source)
        if name in cameras:
            raise EdgewatchError(f"Two cameras would be named {name}. Name each, as in: edgewatch run gate=SOURCE")
        cameras[name] = CameraSettings.model_validate({"source": source})
    return settings.model_copy(update={"cameras": cameras})


def by_camera(sources: list[str], camera: str | None) -> dict[str, str]:
    """From one SOURCE and its camera's name, or else from NAME=SOURCE for each."""
    if camera is not None and len(sources) == 1:
        return {camera_name(camera): sources[0]}
    pairs = [typed.partition("=") for typed in sources]
    if camera is not None or any(is_url(name) or not source for name, _, source in pairs) or any(map(lexists, sources)):
        raise EdgewatchError("Give one SOURCE with --camera NAME, or NAME=SOURCE for each camera.")
    named = {camera_name(name): source for name, _, source in pairs}
    if len(named) < len(sources):
        raise EdgewatchError("A camera is named twice. Give the folder that holds all of its recordings.")
    return named


def name_and_source(typed: str) -> tuple[str, str]:
    """From SOURCE or NAME=SOURCE."""
    given = re.fullmatch(r"([\w -]{1,100})=(.+)", typed) if not Path(typed[:250]).exists() else None
    name, source = (given[1].strip(), given[2]) if given else (_name_of(typed), typed)
    if not is_url(source) and not Path(source.partition("/*")[0]).expanduser().exists():
        what = "A source" if "@" in source else source
        raise EdgewatchError(f"{what} is not a file, a folder or a URL such as rtsp://user:password@host/path.")
    return name, source


def _name_of(source: str) -> str:
    if not is_url(source):
        return Path(source).resolve().stem[:100] or "camera"
    address = redact(source.strip()).partition("://")[2].removeprefix("***@")
    return re.sub(r"[^\w.]+", "-", re.sub(r"\w+=\*\*\*|user(name)?=[^&]*", "", address)).strip("-")[:100] or "camera"
