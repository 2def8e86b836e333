"""The demo's camera: the car park on a fast clock, with a story."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from time import monotonic

from edgewatch.core.types import Packet, Sample
from edgewatch.sources.simulator.car_park import CarPark
from edgewatch.sources.simulator.filming import filmed_clip
from edgewatch.sources.simulator.scene import Scene
from edgewatch.sources.source import SourceEnded

STORY_BEGINS = datetime(2026, 2, 15, tzinfo=UTC)
"""The scene always shows the same winter week, whatever the date on the camera's clock."""
_HURRIED_SECONDS = 0.125

Pace = Callable[[datetime], tuple[timedelta, float]]
"""At a simulated time: how far the clock steps to the next sample, and in how many real seconds."""


class SimulatedSource:
    """The clock steps with each sample taken, so a slow machine sees the same samples, later."""

    simulated = True
    dropped = 0

    def __init__(self, scene: Scene, start: datetime, pace: Pace) -> None:
        self.scene, self.time, self.pace = scene, start, pace
        self._due = 0.0
        self._closed = False

    async def next_sample(self) -> Sample:
        await asyncio.sleep(self._due - monotonic())
        if self._closed:
            raise SourceEnded
        step, seconds = self.pace(self.time)
        self._due = monotonic() + seconds
        sample = await asyncio.to_thread(self.sample_at, self.time)
        self.time += step
        return sample

    def sample_at(self, time: datetime) -> Sample:
        return self.scene.sample(time)

    def tap(self, on_packet: Callable[[Packet], None]) -> AbstractContextManager[None]:
        return nullcontext()

    async def close(self) -> None:
        self._closed = True


class FilmedSource(SimulatedSource):
    """A simulated camera that gives clips, and whose scene's calendar is `scene_lead` ahead of its own clock."""

    def __init__(self, scene: Scene, start: datetime, pace: Pace, scene_lead: timedelta) -> None:
        super().__init__(scene, start, pace)
        self._scene_lead = scene_lead

    def sample_at(self, time: datetime) -> Sample:
        sample = self.scene.sample(time + self._scene_lead)
        clip = partial(filmed_clip, self.scene, sample.time)
        return replace(sample, time=sample.time - self._scene_lead, clip=clip)


def demo_source(first_day: datetime | None = None, resume: datetime | None = None) -> SimulatedSource:
    """Return a camera that hurries through an ordinary day, a day with a balloon, and a day with snow and a plough.

    By default that last day is yesterday, so the digest has the whole of it. The clock slows down when the plough
    returns the next morning. `resume` carries an earlier run on.
    """
    first_day = first_day or datetime.now(UTC) - timedelta(days=3)
    midnight = first_day.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    scene_lead = STORY_BEGINS - midnight

    def pace(time: datetime) -> tuple[timedelta, float]:
        return _pace_of_story(time + scene_lead)

    start = resume + pace(resume)[0] if resume else _at(0, 11) - scene_lead
    return FilmedSource(_story(), start, pace, scene_lead)


def _story() -> CarPark:
    """Nothing happens on the first day, since a camera's thresholds stay high until it has outgrown its first dusk."""
    park = CarPark(arrivals=True)
    park.add("balloon", _at(1, 15), _at(4, 10))
    park.add("snowfall", _at(2, 9), _at(2, 10))
    park.add("snow", _at(2, 9), _at(4, 13))
    park.add("plough", _at(2, 11), _at(2, 17))
    park.add("plough", _at(3, 9), _at(3, 17), every=timedelta(days=2))
    return park


def _pace_of_story(time: datetime) -> tuple[timedelta, float]:
    """A night's step is under three times its day's, or the digest would count the night as not watched."""
    is_day = 7 <= time.hour < 19
    if time < _at(3, 0):
        return timedelta(minutes=30 if is_day else 60), _HURRIED_SECONDS
    step = timedelta(minutes=12 if is_day else 30)
    if time < _at(3, 9):
        return step, _HURRIED_SECONDS
    return step, 3.0 if is_day else 1.0


def _at(day: int, hour: int) -> datetime:
    return STORY_BEGINS + timedelta(days=day, hours=hour)
