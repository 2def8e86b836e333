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

STORY_BEGINS = datetime(2026, 2, 16, tzinfo=UTC)
"""The scene always shows the same winter week, whatever the date on the camera's clock."""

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
    """One quick day with a balloon, then snow and a plough. From the plough on, a day lasts under five minutes.

    By default the plough comes yesterday, the day that the digest shows. `resume` carries an earlier run on.
    """
    first_day = first_day or datetime.now(UTC) - timedelta(days=2)
    midnight = first_day.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    scene_lead = STORY_BEGINS - midnight

    def at(day: int, hour: float) -> datetime:
        return STORY_BEGINS + timedelta(days=day, hours=hour)

    park = CarPark(arrivals=True)
    park.add("balloon", at(0, 15), at(3, 10))
    # In its first 24 hours a camera learns a change of the whole scene, and does not list it.
    park.add("snow", at(1, 9), at(3, 13))
    park.add("plough", at(1, 11), at(1, 17))
    park.add("plough", at(2, 9), at(2, 15), every=timedelta(days=2))

    def pace(time: datetime) -> tuple[timedelta, float]:
        if time + scene_lead < at(1, 11):
            return timedelta(minutes=12), 0.125
        return timedelta(minutes=6 if 8 <= time.hour < 18 else 24), 2.0

    start = resume + pace(resume)[0] if resume else at(0, 8) - scene_lead
    return FilmedSource(park, start, pace, scene_lead)
