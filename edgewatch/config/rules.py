"""A rule, whether written in the config or made from an item."""

from datetime import time
from typing import Literal

from pydantic import Field

from edgewatch.config.base import Name, Polygon, Seconds, Section

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class Hours(Section):
    start: time
    """Local time at which the rule starts to apply."""
    end: time
    """Local time at which it stops. Earlier than `start` means overnight."""


class RuleSettings(Section):
    name: Name
    """Shown in the alert."""
    label: Name | None = None
    """The class to alert on. Only a rule made from an item can go without: it then matches by appearance."""
    zone: Name | Polygon | None = None
    """One of the camera's zones, or an outline. A box is in it when its bottom centre is. Default: anywhere."""
    weekdays: list[Weekday] | None = None
    """Days on which the rule applies; overnight hours belong to the day they start on. Default: all."""
    hours: Hours | None = None
    """Hours in which the rule applies. Default: all."""
    count: int = Field(1, ge=1, le=1000)
    """How many objects must be in the zone at once."""
    dwell: Seconds = 0
    """How long they must stay before the alert."""
    snooze: Seconds = 0
    """How long after an alert the rule stays quiet."""
