"""What all sections of the settings share."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


def _as_seconds(value: Any) -> Any:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, str) and (match := re.fullmatch(r"\s*(\d*\.?\d+)\s*(ms|s|min|m|h|d)\s*", value)):
        return float(match[1]) * _SECONDS_IN[match[2]]
    return value


def _corners_in_order(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("a box is [left, top, right, bottom], with left < right and top < bottom")
    return box


def _box_as_outline(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) == 4 and all(isinstance(n, int | float) for n in value):
        left, top, right, bottom = value
        return [(left, top), (right, top), (right, bottom), (left, bottom)]
    return value


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("a name cannot hold line breaks or control characters")
    return name


Seconds = Annotated[float, BeforeValidator(_as_seconds), Field(ge=0)]
"""A number of seconds, or text such as `500ms`, `5m`, `2h` or `7d`."""
Fraction = Annotated[float, Field(ge=0, le=1)]
Rectangle = Annotated[tuple[Fraction, Fraction, Fraction, Fraction], AfterValidator(_corners_in_order)]
Polygon = Annotated[
    list[tuple[Fraction, Fraction]], Field(min_length=3, max_length=200), BeforeValidator(_box_as_outline)
]
"""Corners as `[x, y]` fractions of the frame, or a box as `[left, top, right, bottom]`."""
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_printable)
]
