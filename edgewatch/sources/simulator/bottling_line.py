"""A bottling line that works two shifts from Monday to Friday, and is dark at night and at weekends."""

import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache

import numpy as np

from edgewatch.core.types import Pixels
from edgewatch.sources.simulator import bottling_hall as hall
from edgewatch.sources.simulator.bottling_hall import BELT_HEIGHT, BELT_Y, CELL, FINE, VIEW
from edgewatch.sources.simulator.drawing import SIZE_WH, Sprite, as_pixels
from edgewatch.sources.simulator.scene import FULL_LIGHT, Actor, Scene
from edgewatch.sources.simulator.things import person

_BELT_STEP = 0.04
_STEPS_A_SECOND = 7
_STEPS_A_BOTTLE = 10
_STEPS_IN_VIEW = 70
_CROOKED_EVERY = 9
_SHIFT_COATS = ((235, 238, 240), (70, 110, 175))


class BottlingLine(Scene):
    """Its classes are `bottle`, `crooked_cap` (a whole bottle), `person`, `spill` and `pallet`."""

    name = "simulated bottling line"
    events = ("crew", "crooked_cap", "lights_off", "spill", "pallet")

    @property
    def cell_zone(self) -> list[tuple[float, float]]:
        """The floor inside the robot's fence, in fractions of the frame."""
        left, near, right, far = CELL
        corners = VIEW.project([(left, far, 0), (right, far, 0), (right, near, 0), (left, near, 0)])[0]
        return [(x, y) for x, y in (corners / SIZE_WH).clip(0, 1).tolist()]

    def _background(self, time: datetime) -> Pixels:
        return hall.hall()

    def _actors(self, time: datetime) -> Iterator[Actor]:
        working, crew, seconds = _is_shift(time), self._since("crew", time), time.timestamp()
        yield None, _robot(abs(int(seconds) % 14 - 7) if working and not crew else 0)
        yield None, replace(hall.fence(front=True), depth=_FENCE_DEPTH)
        yield None, replace(hall.conveyor(), depth=1.0)
        if crew:
            for x, y, heading in ((0.8, 1.9, -30), (2.1, 1.6, -70), (1.65, 3.3, -140)):
                yield "person", replace(_worker(x, y, heading).painted((225, 245, 30)), depth=_FENCE_DEPTH + y)
        if self._since("spill", time):
            yield "spill", replace(hall.spill(), depth=99.0)
        if self._since("pallet", time):
            yield "pallet", _stray_pallet()
        if working:
            yield from self._bottles(time)
            number, along = divmod(seconds, 47)
            if along < 22 and random.Random(f"{self.seed} {number}").random() < 0.6:
                operator = _worker(round(along) / 2 - 5.5, 0.0, 0).painted(_SHIFT_COATS[time.hour >= 14])
                yield "person", replace(operator, depth=2.0)

    def _bottles(self, time: datetime) -> Iterator[Actor]:
        travelled, faulty = int(time.timestamp() * _STEPS_A_SECOND), self._since("crooked_cap", time) is not None
        for step in range(-_STEPS_IN_VIEW, _STEPS_IN_VIEW):
            number, between = divmod(travelled - step, _STEPS_A_BOTTLE)
            crooked = faulty and number % _CROOKED_EVERY == 0
            if not between and (crooked or random.Random(f"{self.seed} bottle {number}").random() < 0.93):
                yield "crooked_cap" if crooked else "bottle", _bottle(step, crooked)

    def _light(self, time: datetime) -> Pixels:
        return _light_map(_is_shift(time) and not self._since("lights_off", time))


# Long things have no one depth, so the order of drawing is set by hand: cell, fence, walkway, belt, bottles.
_FENCE_DEPTH = 3.0


def _is_shift(time: datetime) -> bool:
    return time.weekday() < 5 and 6 <= time.hour < 22


@cache
def _bottle(step: int, crooked: bool) -> Sprite:
    placed = hall.bottle(crooked).moved(step * _BELT_STEP, BELT_Y, BELT_HEIGHT)
    return replace(VIEW.sprite(placed, floor=BELT_HEIGHT), depth=0.0)


@cache
def _robot(pose: int) -> Sprite:
    return VIEW.sprite(hall.robot(290 - 14 * pose))


@cache
def _worker(x: float, y: float, heading: float) -> Sprite:
    return VIEW.sprite(
        person(0.22 if round(2 * x) % 2 else -0.1, helmet=True, fine=FINE + 1).turned(heading).moved(x, y)
    )


@cache
def _stray_pallet() -> Sprite:
    return VIEW.sprite(hall.pallet((40, 90, 200), 3).turned(25).moved(-2.6, 1.4))


@cache
def _light_map(lit: bool) -> Pixels:
    y, x = np.ogrid[-1 : 1 : SIZE_WH[1] * 1j, -1 : 1 : SIZE_WH[0] * 1j]
    falloff = 1.08 - 0.14 * (x**2 + y**2)
    return as_pixels(FULL_LIGHT * falloff[..., None] * ((1.0, 1.0, 1.0) if lit else (0.15, 0.12, 0.09)))
