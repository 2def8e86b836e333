"""What the simulated cameras have in common: scripted events, the sensor, and the truth about each frame."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import ClassVar

import cv2
import numpy as np

from edgewatch.core.geometry import box_areas, to_fractions
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Detections, Picture, Pixels, Sample
from edgewatch.sources.simulator.drawing import SIZE_WH, Sprite

Actor = tuple[str | None, Sprite]
"""A sprite and its class. Scenery that must be drawn in order of depth has none."""
FULL_LIGHT = 200
"""The value in a light map that leaves a pixel as drawn."""
_NOISE_MARGIN = 64


class Scene(ABC):
    """The same seed, events and time always give the same frame. The scene's own clock shows UTC."""

    name: ClassVar[str]
    events: ClassVar[tuple[str, ...]]

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self._script: list[tuple[str, datetime, datetime | None, timedelta | None]] = []

    def add(self, event: str, start: datetime, end: datetime | None = None, *, every: timedelta | None = None) -> None:
        """Script one of `events`: for ever if it has no `end`, and again and again with `every`."""
        if event not in self.events:
            raise ValueError(f"{event!r} is not one of {', '.join(self.events)}")
        self._script.append((event, start, end, every))

    def render(self, time: datetime) -> tuple[Picture, Detections]:
        """The frame, and a box for each thing that is mostly inside it."""
        time = time.astimezone(UTC)
        image = self._background(time).copy()
        actors = sorted(self._actors(time), key=lambda actor: -actor[1].depth)
        for _, sprite in actors:
            sprite.draw(image)
        cv2.multiply(image, self._light(time), image, scale=1 / FULL_LIGHT)
        rng = np.random.default_rng([self.seed, round(time.timestamp() * 1000)])
        (x, y), (width, height) = rng.integers(_NOISE_MARGIN, size=2), SIZE_WH
        cv2.add(image, _sensor_noise()[y : y + height, x : x + width], image, dtype=cv2.CV_8U)

        labelled = [(label, sprite.box) for label, sprite in actors if label]
        whole = to_fractions([box for _, box in labelled], SIZE_WH)
        truth = Detections.from_labels(whole.clip(0, 1), [label for label, _ in labelled])
        return ArrayPicture(image), truth[box_areas(truth.xyxy) > 0.4 * box_areas(whole)]

    def sample(self, time: datetime) -> Sample:
        return Sample(time.astimezone(UTC), self.render(time)[0], self.name)

    def samples(self, start: datetime, end: datetime, step: timedelta) -> Iterator[Sample]:
        while start < end:
            yield self.sample(start)
            start += step

    def _since(self, event: str, time: datetime) -> datetime | None:
        """When the event began, if it is going on."""
        for kind, start, end, every in self._script:
            if kind == event and start <= time:
                elapsed = (time - start) % every if every else time - start
                if end is None or elapsed < end - start:
                    return time - elapsed
        return None

    @abstractmethod
    def _background(self, time: datetime) -> Pixels: ...

    @abstractmethod
    def _actors(self, time: datetime) -> Iterator[Actor]: ...

    @abstractmethod
    def _light(self, time: datetime) -> Pixels:
        """A map of the light on each pixel, in BGR."""


def hour_of(time: datetime) -> float:
    return time.hour + time.minute / 60 + time.second / 3600


@cache
def _sensor_noise() -> np.typing.NDArray[np.int8]:
    """Each frame takes a window of this at random, which costs a fraction of new noise."""
    shape = (SIZE_WH[1] + _NOISE_MARGIN, SIZE_WH[0] + _NOISE_MARGIN, 3)
    return (1.8 * np.random.default_rng(0).standard_normal(shape, np.float32)).round().astype(np.int8)
