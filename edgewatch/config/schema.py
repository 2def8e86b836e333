"""The keys that the settings have, for suggestions and for the reference page."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from edgewatch.config.site import Settings

ANY_NAME = "*"
"""In a key's path, stands for a camera's name or a position in a list."""


def all_keys(
    model: type[BaseModel] = Settings, at: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], FieldInfo]]:
    for name, field in model.model_fields.items():
        yield (*at, name), field
        if section := section_of(field.annotation):
            many = (ANY_NAME,) if get_origin(field.annotation) in (list, dict) else ()
            yield from all_keys(section, (*at, name, *many))


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The section that a setting holds one or many of."""
    choices = (annotation, *get_args(annotation))
    return next((kind for kind in choices if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def fits(keys: tuple[str | int, ...], pattern: tuple[str, ...]) -> bool:
    return len(keys) == len(pattern) and all(part in (key, ANY_NAME) for key, part in zip(keys, pattern, strict=True))


def dotted(pattern: tuple[str, ...]) -> str:
    return ".".join(pattern).replace("rules.*", "rules[]").replace(ANY_NAME, "NAME")
