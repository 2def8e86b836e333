"""The demo's camera: the car park on a fast clock, with a story."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime, timedelta
from time import monotonic

from edgewatch.core.types import Packet, Sample
from edgewatch.sources.simulator.car_park import CarPark
from edgewatch.sources.simulator.scene import Scene
from edgewatch.sources.source import SourceEnded

Pace = Callable[[datetime], tuple[timedelta, float]]
"""At a simulated time: how far the clock steps to the next sample, and in how many real seconds."""


class SimulatedSource:
    """The clock steps with each sample taken, so a slow machine sees the same samples, later."""

    simulated = True
    dropped = 0

    def __init__(self, scene: Scene, start: datetime, pace: Pace) -> None:
        self.scene, self.time, self._pace = scene, start, pace
        self._due = 0.0
        self._closed = False

    async def next_sample(self) -> Sample:
        await asyncio.sleep(self._due - monotonic())
        if self._closed:
            raise SourceEnded
        step, seconds = self._pace(self.time)
        self._due = monotonic() + seconds
        sample = await asyncio.to_thread(self.scene.sample, self.time)
        self.time += step
        return sample

    def tap(self, on_packet: Callable[[Packet], None]) -> AbstractContextManager[None]:
        return nullcontext()

    async def close(self) -> None:
        self._closed = True


def demo_source(first_day: datetime | None = None, resume: datetime | None = None) -> SimulatedSource:
    """Two ordinary days, a balloon, then snow and a plough. After that, a day lasts under five minutes.

    By default the story reaches today just as it slows down. `resume` carries an earlier run of `first_day` on.
    """
    first_day = first_day or datetime.now(UTC) - timedelta(days=4)
    midnight = first_day.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)

    def at(day: int, hour: float) -> datetime:
        return midnight + timedelta(days=day, hours=hour)

    park = CarPark()
    park.add("balloon", at(2, 10), at(5, 10))
    park.add("snow", at(4, 3), at(6, 13))
    park.add("plough", at(4, 9), at(4, 11.5))
    park.add("plough", at(5, 9), at(5, 15), every=timedelta(days=2))

    def pace(time: datetime) -> tuple[timedelta, float]:
        if time < at(4, 11):
            return timedelta(minutes=12), 0.125
        return timedelta(minutes=3 if 8 <= time.hour < 18 else 12), 1.0

    return SimulatedSource(park, resume + pace(resume)[0] if resume else at(0, 6), pace)
