"""What a camera's earlier items say about a new one: how people judged its kind, and whether the sun brings it back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from astral import Observer, sun

from edgewatch.core.geometry import iou
from edgewatch.core.types import Box, Floats, VerdictKind

_SAME_KIND = 0.4
"""The cosine between two changes."""
_STEP, _MOST_STEPS = 1.25, 4
_DISMISSED = (VerdictKind.NOTHING, VerdictKind.NORMAL)
_SAME_SUN_DEGREES, _LOWEST_SUN_DEGREES = 5.0, -6.0
_SAME_PLACE, _EARLIER_DAYS = 0.3, 2
_SUN_STANDS_STILL = timedelta(days=14)
"""Without a location, the same time of day is the same position of the sun for about this long."""


@dataclass(eq=False)
class Precedent:
    """What is remembered of an item that had a second look."""

    time: datetime
    box: Box
    kind: Floats
    noun: str | None
    has_thing: bool
    verdict: VerdictKind | None = None

    def is_same_kind(self, other: "Precedent") -> bool:
        if self.noun and other.noun:
            return self.noun == other.noun
        return bool(self.kind @ other.kind > _SAME_KIND)


def taught_weight(item: Precedent, earlier: Iterable[Precedent]) -> float:
    """What an item's novelty is multiplied by. One dismissal speaks only of the thing that was shown."""
    verdicts = [other.verdict for other in earlier if other.verdict and item.is_same_kind(other)]
    dismissed = sum(verdict in _DISMISSED for verdict in verdicts)
    steps = len(verdicts) - dismissed - max(0, dismissed - 1)
    return _STEP ** max(-_MOST_STEPS, min(steps, _MOST_STEPS))


def returns_with_the_sun(item: Precedent, earlier: Iterable[Precedent], place: Observer | None) -> bool:
    """Whether something like it was in the same place, under the same sun, on other days.

    The van that comes each morning is a thing, and does not count. Nor does anything that a person acted on.
    """
    if item.has_thing or (place and sun.elevation(place, item.time) < _LOWEST_SUN_DEGREES):
        return False
    alike = [
        other
        for other in earlier
        if not other.has_thing
        and item.kind @ other.kind > 0
        and iou([item.box], [other.box])[0, 0] > _SAME_PLACE
        and _degrees_between_suns(item.time, other.time, place) < _SAME_SUN_DEGREES
    ]
    if any(other.verdict and other.verdict not in _DISMISSED for other in alike):
        return False
    return len({round((item.time - other.time) / timedelta(days=1)) for other in alike} - {0}) >= _EARLIER_DAYS


def _degrees_between_suns(first: datetime, second: datetime, place: Observer | None) -> float:
    if place is None:
        turns = (first - second) / timedelta(days=1)
        return 360 * abs(turns - round(turns)) if abs(first - second) <= _SUN_STANDS_STILL else math.inf
    heights = np.radians([sun.elevation(place, time) for time in (first, second)])
    turn = math.radians(sun.azimuth(place, first) - sun.azimuth(place, second))
    return math.degrees(math.acos(min(1.0, np.sin(heights).prod() + np.cos(heights).prod() * math.cos(turn))))
