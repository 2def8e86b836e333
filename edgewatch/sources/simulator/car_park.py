"""An office car park in the English Midlands, through its days and seasons."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache

import cv2
import numpy as np
from astral import Observer
from astral.sun import elevation

from edgewatch.core.types import Pixels
from edgewatch.sources.simulator import things, vehicles
from edgewatch.sources.simulator.car_park_grounds import (
    AISLE_Y,
    BAY_WIDTH,
    BAYS,
    HEDGE_Y,
    PATH_Y,
    VIEW,
    grounds,
    lamplight,
    verge_tree,
)
from edgewatch.sources.simulator.drawing import Sprite
from edgewatch.sources.simulator.scene import FULL_LIGHT, Actor, Scene, hour_of
from edgewatch.sources.simulator.shapes import Colour, Vector
from edgewatch.sources.simulator.snowfall import snowfall

_PAINTS: list[Colour] = [
    *[(232, 232, 230), (176, 180, 186), (176, 180, 186), (92, 96, 104), (34, 36, 42)] * 2,
    *[(165, 28, 32), (36, 66, 138), (104, 140, 176)] * 2,
]
_COATS: list[Colour] = [(44, 52, 78), (150, 44, 40), (186, 170, 140), (62, 92, 70)]
_STRADDLED_BAYS = (14, 15)
# Each scripted thing, with where it stands and which way it faces.
_THINGS = {
    "balloon": (things.balloon, 1.4, HEDGE_Y - 0.5, 0),
    "plough": (vehicles.snowplough, -3.0, AISLE_Y + 0.3, -4),
    "skip": (things.skip, -13.0, -1.0, 70),
    "tent": (things.tent, -22.5, 10.8, 20),
}
# How far from its place a thing that moves by itself is when its arrival begins, in metres.
_COMES_FROM = {"balloon": (-9.0, 0.0, 7.0), "plough": (-34.0, 0.0, 0.0)}
_ARRIVAL_SECONDS = 8


@dataclass(frozen=True)
class _Stay:
    arrives: float
    leaves: float
    model: str
    paint: Colour
    pose: tuple[float, float, float]


class CarPark(Scene):
    """Its classes are `car`, `person`, `balloon`, `snowplough`, `skip`, `tent` and `straddling_car`."""

    name = "simulated car park"
    events = (*_THINGS, "snow", "snowfall", "straddling_car", "verge_tree", "lights_off")
    latitude, longitude = 52.5, -1.0

    def __init__(self, seed: int = 0, *, arrivals: bool = False) -> None:
        """With `arrivals`, things move between whole minutes: the balloon drifts in, and the plough makes its runs."""
        super().__init__(seed)
        self._comes_from = _COMES_FROM if arrivals else {}

    def _background(self, time: datetime) -> Pixels:
        return grounds(time.timetuple().tm_yday, self._since("snow", time) is not None)

    def _actors(self, time: datetime) -> Iterator[Actor]:
        hour, snow = hour_of(time), self._since("snow", time)
        straddled = _STRADDLED_BAYS if self._since("straddling_car", time) else ()
        for bay in set(range(len(BAYS))) - set(straddled):
            for stay in _stays(self.seed, time.date(), bay):
                if stay.arrives <= hour < stay.leaves:
                    snowed_on = snow is not None and stay.arrives == 0 and snow.date() == time.date()
                    yield "car", _car(stay.model, *stay.pose, snowed_on).painted(stay.paint)
        if straddled:
            x, y = BAYS[straddled[0]]
            yield "straddling_car", _car("saloon", x + BAY_WIDTH / 2, y, 98, False).painted(_PAINTS[1])
        for event in _THINGS:
            if shift := self._shift(event, time):
                yield "snowplough" if event == "plough" else event, _thing(event, shift)
        if self._since("verge_tree", time):
            yield None, verge_tree(time.timetuple().tm_yday)
        yield from self._passers_by(time)
        if self._since("snowfall", time):
            yield None, snowfall(time)

    def _shift(self, event: str, time: datetime) -> Vector | None:
        """How far a scripted thing is from its place, or None while it is away."""
        is_here = self._since(event, time) is not None
        moves = event == "plough" if is_here else self._since(event, time + timedelta(seconds=_ARRIVAL_SECONDS))
        if not moves or event not in self._comes_from:
            return (0, 0, 0) if is_here else None
        # It stands, backs out of sight, and comes in on the whole minute.
        way = np.interp(time.timestamp() % 60, (12, 30, 60 - _ARRIVAL_SECONDS, 60), (0, 1, 1, 0))
        (x, y, z), way_left = self._comes_from[event], float(way) ** 1.5
        return x * way_left, y * way_left, z * way_left

    def _passers_by(self, time: datetime) -> Iterator[Actor]:
        """In each 53 s, someone may walk along the path or the aisle, and a car may drive through."""
        number, seconds = divmod(time.timestamp(), 53)
        rng = random.Random(f"{self.seed} {number}")
        bustle = np.interp(hour_of(time), (5, 8, 18, 22), (0, 0.7, 0.7, 0)) * (1 if time.weekday() < 5 else 0.6)
        for y in (PATH_Y, AISLE_Y + 2.7):
            walks, way, coat = rng.random() < 0.6 * bustle, rng.choice((-1, 1)), rng.choice(_COATS)
            if walks and abs(x := round(1.3 * (seconds - 26) * 2) / 2) < 20:
                yield "person", _walker(way * x - 3, y, way).painted(coat)
        drives, model, paint = rng.random() < bustle, rng.choice(list(vehicles.CAR_MODELS)), rng.choice(_PAINTS)
        if drives and seconds < 14 and not self._shift("plough", time):
            yield "car", _car(model, round(3.5 * seconds) - 30, AISLE_Y - 1.3, 0, False).painted(paint)

    def _light(self, time: datetime) -> Pixels:
        if self._since("lights_off", time):
            return _light_map(-18.0, lamps=False)
        height = elevation(Observer(self.latitude, self.longitude), time)
        return _light_map(round(min(max(height, -9), 12) * 4) / 4, lamps=True)


@lru_cache(maxsize=2 * len(BAYS))
def _stays(seed: int, day: date, bay: int) -> list[_Stay]:
    """A night's stay is listed on both of its days, with the same car."""

    def stay(rng: random.Random, arrives: float, leaves: float) -> _Stay:
        (x, y), askew = BAYS[bay], rng.choice((-1, 1))
        pose = x + 0.12 * askew, y + 0.15 * askew, rng.choice((90, 270)) + 1.5 * askew
        return _Stay(arrives, leaves, rng.choice(list(vehicles.CAR_MODELS)), rng.choice(_PAINTS), pose)

    stays = []
    for night, hours in ((day.toordinal() - 1, (0, 6.5 + bay % 5 / 5)), (day.toordinal(), (19.5 + bay % 7 / 3, 24))):
        rng = random.Random(f"{seed} night {night} {bay}")
        if rng.random() < 0.22:
            stays.append(stay(rng, *hours))
    rng = random.Random(f"{seed} {day} {bay}")
    hour = 7.4 + rng.expovariate(1.2)
    while hour < 17.5:
        leaves = min(hour + rng.uniform(1.5, 9), rng.uniform(17.6, 19.4))
        if rng.random() < (0.85 if day.weekday() < 5 else 0.5):
            stays.append(stay(rng, hour, leaves))
        hour = leaves + rng.uniform(0.2, 1.2)
    return stays


@lru_cache(maxsize=512)
def _car(model: str, x: float, y: float, heading: float, snowy: bool) -> Sprite:
    return VIEW.sprite(vehicles.car(model).turned(heading).moved(x, y), snowy=snowy)


@lru_cache(maxsize=512)
def _walker(x: float, y: float, way: int) -> Sprite:
    return VIEW.sprite(things.person((0.28, 0.08, -0.28)[round(2 * x) % 3]).turned(90 - 90 * way).moved(x, y))


@lru_cache
def _thing(event: str, shift: Vector) -> Sprite:
    shape, x, y, heading = _THINGS[event]
    return VIEW.sprite(shape().turned(heading).moved(x, y).moved(*shift))


@lru_cache(maxsize=4)
def _light_map(sun_height: float, *, lamps: bool) -> Pixels:
    heights = (-18, -9, -4, 0, 4, 12)
    blue, green, red = (
        (0.07, 0.3, 0.44, 0.6, 0.78, 1.0),
        (0.05, 0.2, 0.32, 0.6, 0.88, 1.02),
        (0.04, 0.16, 0.27, 0.68, 1.0, 1.03),
    )
    sky = np.array([np.interp(sun_height, heights, channel) for channel in (blue, green, red)], np.float32)
    lamp_share = lamps * float(np.interp(sun_height, (-6, 1), (1, 0)))
    return np.asarray(cv2.transform(lamplight(), np.column_stack([lamp_share * np.eye(3), sky * FULL_LIGHT])), np.uint8)
