"""Which moments are comparable: by the sun, by the time of day, or by the hour and the working day."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import get_args

import numpy as np
from astral import Observer, sun

from edgewatch.config import Settings
from edgewatch.config.rules import Weekday
from edgewatch.core.types import Floats, Pixels

COMPARABLE = 1.0
"""The gap up to which two conditions count as the same."""

_OUTDOOR_HOURS, _INDOOR_HOURS, _DEGREES = 1.5, 1.0, 5.0
_NIGHT_BELOW, _DAY_ABOVE = -9.0, 6.0
_OTHER_KIND_OF_DAY = 10.0
_BAND_HOURS = 4
_DARK_LEVEL, _DIM_LEVEL, _INFRARED_COLOUR_LEVELS = 45, 75, 1.5


@dataclass(frozen=True)
class Condition:
    point: tuple[float, float, float]
    """Comparable conditions lie within `COMPARABLE` of each other."""
    band: str
    """A coarse kind of light. Each has its own share of the reference."""
    season: int
    slots: tuple[str, ...]
    """A camera knows this condition once it has met each of these on an earlier day."""
    sunlight: str | None = None


class Calendar:
    def __init__(self, settings: Settings, indoor: bool) -> None:
        self._settings = settings
        self._indoor = indoor
        self.condition = lru_cache(maxsize=1024)(self._condition)

    @property
    def follows_the_clock_outdoors(self) -> bool:
        """Then dusk comes at another hour in another season."""
        return not self._indoor and self._settings.location is None

    def gaps(self, time: datetime, others: Sequence[datetime]) -> Floats:
        points = np.array([self.condition(other).point for other in others]).reshape(-1, 3)
        return np.linalg.norm(points - self.condition(time).point, axis=1)

    def light(self, time: datetime, colours: Pixels) -> str:
        """`day`, `twilight` or `night`: from the sun where it is known, else from the picture."""
        if sunlight := self.condition(time).sunlight:
            return sunlight
        brightness, infrared = np.median(colours), np.ptp(colours, axis=2).mean() < _INFRARED_COLOUR_LEVELS
        return "night" if infrared or brightness < _DARK_LEVEL else "twilight" if brightness < _DIM_LEVEL else "day"

    def _condition(self, time: datetime) -> Condition:
        local = time.astimezone(self._settings.timezone)
        season = local.month % 12 // 3
        if self._indoor:
            working = get_args(Weekday)[local.weekday()] in self._settings.working_days
            day = "working" if working else "free"
            point = (*_on_dial(local, _INDOOR_HOURS), _OTHER_KIND_OF_DAY * working)
            return Condition(point, f"{day} {local.hour // _BAND_HOURS}", season, (f"{day} hour {local.hour}",))
        # Outdoors the hour is UTC's, because the sun does not follow daylight-saving time.
        hour = f"hour {time.hour}"
        if (place := self._settings.location) is None:
            return Condition((*_on_dial(time, _OUTDOOR_HOURS), 0), f"{time.hour // _BAND_HOURS}", season, (hour,))
        elevation = sun.elevation(Observer(place.latitude, place.longitude), time)
        light = "night" if elevation < _NIGHT_BELOW else "day" if elevation > _DAY_ABOVE else "twilight"
        height = min(max(elevation, _NIGHT_BELOW - _DEGREES), _DAY_ABOVE + _DEGREES) / _DEGREES
        return Condition((height, 0, 0), light, season, (hour, f"sun {round(height)}"), light)


def _on_dial(time: datetime, comparable_hours: float) -> tuple[float, float]:
    angle = (time.hour + time.minute / 60) / 24 * math.tau
    radius = 24 / math.tau / comparable_hours
    return radius * math.cos(angle), radius * math.sin(angle)
