"""What all sections of the settings share."""

import re
from datetime import timedelta
from typing import Annotated, Any
from unicodedata import category

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from edgewatch.errors import EdgewatchError

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")
_LONGEST = 100 * 365 * 86400


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )


def _as_seconds(value: Any) -> Any:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, str):
        return value
    if match := re.fullmatch(r"(-?\d{0,12}\.?\d{1,12}) ?(ms|s|min|m|h|d)?", value.strip()):
        return float(match[1]) * _SECONDS_IN[match[2] or "s"]
    raise ValueError("expected seconds, or a duration such as 500ms, 2.5s, 5m, 2h or 7d")


def _fraction(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError("positions are fractions of the frame, from 0 to 1; divide pixels by the width or height")
    return value


def _as_list(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


CommaSeparated = BeforeValidator(_as_list)
"""Lets a list of words also be written as `car` or `car, person`."""


def _corners_in_order(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("a box is [left, top, right, bottom], with left < right and top < bottom")
    return box


def _box_as_outline(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) == 4 and all(isinstance(n, int | float | str) for n in value):
        left, top, right, bottom = value
        return [(left, top), (right, top), (right, bottom), (left, bottom)]
    return value


def _printable(name: str) -> str:
    # MQTT also forbids the code points that Unicode says are no characters.
    if any(category(c) in _UNPRINTABLE or ord(c) & 0xFFFE == 0xFFFE or "\ufdd0" <= c <= "\ufdef" for c in name):
        raise ValueError("a name cannot hold line breaks or control characters")
    return name


Seconds = Annotated[float, BeforeValidator(_as_seconds), Field(ge=0, le=_LONGEST)]
"""A number of seconds, or text such as `500ms`, `5m`, `2h` or `7d`."""
Fraction = Annotated[float, Field(ge=0, le=1)]
Position = Annotated[float, AfterValidator(_fraction)]
Rectangle = Annotated[tuple[Position, Position, Position, Position], AfterValidator(_corners_in_order)]
Polygon = Annotated[
    list[tuple[Position, Position]], Field(min_length=3, max_length=200), BeforeValidator(_box_as_outline)
]
"""Corners as `[x, y]` fractions of the frame, or a box as `[left, top, right, bottom]`."""
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_printable)
]


def camera_name(typed: str) -> str:
    try:
        return TypeAdapter(Name).validate_python(typed)
    except ValidationError:
        raise EdgewatchError("A camera's name must be 1 to 100 characters on one line.") from None
