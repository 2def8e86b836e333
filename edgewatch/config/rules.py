"""A rule, whether written in the config or made from an item."""

import re
from datetime import time
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from edgewatch.config.base import CommaSeparated, Name, Polygon, Seconds, Section

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
_FULL_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _short_weekday(value: Any) -> Any:
    typed = str(value).lower()
    return typed[:3] if any(name.startswith(typed) for name in _FULL_NAMES) else value


def _padded_time(value: Any) -> Any:
    if not isinstance(value, str | time):
        raise ValueError("expected a time of day, such as 06:30 or 22:00")
    if value == "24:00":
        return time(0)
    return re.sub(r"^(\d):", r"0\1:", value.strip()) if isinstance(value, str) else value


def _local(value: time) -> time:
    if value.tzinfo:
        raise ValueError("hours are in the site's time zone; leave out the offset")
    return value


Weekdays = Annotated[list[Annotated[Weekday, BeforeValidator(_short_weekday)]], CommaSeparated]
TimeOfDay = Annotated[time, BeforeValidator(_padded_time), AfterValidator(_local)]


class Hours(Section):
    start: TimeOfDay
    """Local time at which the rule starts to apply."""
    end: TimeOfDay
    """Local time at which it stops. Earlier than `start` means overnight."""

    @model_validator(mode="before")
    @classmethod
    def _from_range(cls, value: Any) -> Any:
        if isinstance(value, str) and len(ends := value.split("-")) == 2:
            return {"start": ends[0].strip(), "end": ends[1].strip()}
        return value


class RuleSettings(Section):
    name: Name
    """Shown in the alert."""
    label: Name | None = None
    """The class to alert on. A rule made from an item with neither this nor `when` matches by appearance."""
    when: Literal["left", "removed", "motion"] | None = None
    """In place of a class: alert when something is `left` in the zone, `removed` from it, or shows unusual `motion`."""
    zone: Name | Polygon | None = None
    """One of the camera's zones, or an outline. A box is in it when its bottom centre is. Default: anywhere."""
    weekdays: Weekdays | None = Field(None, min_length=1)
    """Days on which the rule applies; overnight hours belong to the day they start on. Default: all."""
    hours: Hours | None = None
    """Hours in which the rule applies, also written `22:00-06:00`. Default: all."""
    count: int = Field(1, ge=1, le=1000)
    """How many objects must be in the zone at once."""
    dwell: Seconds = 0
    """How long they must stay before the alert."""
    snooze: Seconds = 0
    """How long after an alert the rule stays quiet."""

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if self.when and self.label:
            raise ValueError(f"the rule `{self.name}` has both a `label` and `when`; keep one")
        if self.when and self.count > 1:
            raise ValueError(f"the rule `{self.name}` alerts for each thing by itself; leave out `count`")
        return self
