"""A config file in the making."""

import json
import os
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from edgewatch.config import Settings
from edgewatch.config.mistakes import explain
from edgewatch.errors import EdgewatchError

Model = TypeVar("Model", bound=BaseModel)

_HEADING = "# Written by `edgewatch init`. It may hold passwords. docs/reference/configuration.md has every key.\n"


@dataclass
class DraftCamera:
    """One camera of a config that is not written yet."""

    settings: dict[str, Any]
    wanted: list[str] = field(default_factory=list)
    """Classes for the stock detector, if this machine has room for it."""
    offered: list[tuple[str, list[list[float]]]] = field(default_factory=list)
    """Masks that are written as comments, each with what it was."""


@dataclass
class Draft:
    """The config that `init` is putting together."""

    cameras: dict[str, DraftCamera] = field(default_factory=dict)
    site: dict[str, Any] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    """What was tried and did not answer."""

    def text(self) -> str:
        values = self.site | {"cameras": {name: camera.settings for name, camera in self.cameras.items()}}
        try:
            Settings.model_validate(values)
        except ValidationError as error:
            raise EdgewatchError(explain(error, values, lambda _: "The new config")) from None
        site = yaml.dump(self.site, sort_keys=False, allow_unicode=True)
        cameras = "".join(_camera_text(name, camera) for name, camera in self.cameras.items())
        return f"{_HEADING}{site}\ncameras:\n{textwrap.indent(cameras, '  ')}"

    def write(self, path: Path) -> None:
        """Readable by its owner alone, and whole or not at all."""
        text, partial = self.text(), path.with_name(f"{path.name}.partial")
        try:
            partial.unlink(missing_ok=True)
            with open(partial, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(text)
            partial.replace(path)
        except OSError as error:
            raise EdgewatchError(f"Cannot write {path}: {error.strerror}.") from None


def valid(section: type[Model], **values: Any) -> Model:
    """Checks an answer as the config file will, without repeating it."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        raise EdgewatchError(f"Not usable: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None


def _camera_text(name: str, camera: DraftCamera) -> str:
    lines = []
    for key, value in camera.settings.items():
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {_inline(inner)}: {_inline(entry)}" for inner, entry in value.items())]
        elif key != "ignore":
            lines.append(f"{key}: {_inline(value)}")
    if camera.wanted:
        lines.append(f"# look_for: {_inline(camera.wanted)}  # Left off: the detector does not fit on this machine.")
    masks = [f"  - {_inline(outline)}" for outline in camera.settings.get("ignore", [])]
    masks += [f"  # - {_inline(outline)}  # {what}" for what, outline in camera.offered]
    lines += ["ignore:", *masks] if masks else []
    return f"{_inline(name)}:\n" + "".join(f"  {line}\n" for line in lines)


def _inline(value: Any) -> str:
    """On one line, and quoted only where YAML needs it."""
    text = yaml.dump([value], default_flow_style=True, allow_unicode=True, width=2**30, sort_keys=False).strip()[1:-1]
    return text if text.isprintable() else json.dumps(value)
