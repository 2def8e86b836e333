"""Frigate's tracked objects in place of a stock detector."""

from dataclasses import dataclass

import numpy as np

from edgewatch.config.frigate import FRIGATE_THRESHOLD
from edgewatch.core.geometry import box_outline, inside, to_fractions
from edgewatch.core.types import Detections, Picture, Sample
from edgewatch.inference.detector import SharedPass
from edgewatch.inference.joined import JoinedDetector, join, with_classes
from edgewatch.integrations.frigate.feed import FrigateAwayError, FrigateFeed
from edgewatch.integrations.frigate.objects import Sighting
from edgewatch.runtime.camera.detecting import CameraDetector


@dataclass(frozen=True)
class FrigateModel:
    """A `Detector` that says what Frigate's model knows. It cannot be shown a picture, so it finds nothing in one."""

    classes: tuple[str, ...]
    name: str = "frigate"
    cut: float = FRIGATE_THRESHOLD

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        return Detections.empty(self.classes)


@dataclass(frozen=True)
class FrigateDetector(CameraDetector):
    """`detector` is a `FrigateModel`, alone or joined with the camera's own model."""

    feed: FrigateFeed
    name: str

    def detect_sample(self, sample: Sample, shared: SharedPass | None = None) -> Detections:
        if self._thresholds and (why := self.feed.problem(self.name)):
            raise FrigateAwayError(why)
        guarded = self.detector.guarded if isinstance(self.detector, JoinedDetector) else ()
        own = self.detect(sample.picture, shared)
        return join(own, self.detector.cut, self._reported(sample), FRIGATE_THRESHOLD, guarded)

    def has_news(self, answered: Sample, newer: Sample) -> bool:
        start, end = answered.time.timestamp(), newer.time.timestamp()
        return bool(self.feed.problem(self.name)) or self.feed.changed_between(self.name, start, end)

    def is_placed(self, sample: Sample) -> bool:
        return all(sighting.is_placed for sighting in self._sightings(sample))

    @property
    def _thresholds(self) -> dict[str, float]:
        """Of the wanted classes that are left to Frigate."""
        assert self.camera.frigate_events is not None
        left = self.detector.stock_classes if isinstance(self.detector, JoinedDetector) else self.detector.classes
        tracked = self.camera.frigate_events.thresholds
        return {label: tracked[label] for label in left if label in self.camera.look_for}

    def _sightings(self, sample: Sample) -> list[Sighting]:
        wanted = self._thresholds
        return [one for one in self.feed.sightings(self.name, sample.time.timestamp()) if one.report.label in wanted]

    def _reported(self, sample: Sample) -> Detections:
        assert self.camera.frigate_events is not None
        thresholds, reports = self._thresholds, [sighting.report for sighting in self._sightings(sample)]
        size_wh = self.camera.frigate_events.size or sample.picture.size_wh
        xyxy = to_fractions([report.box for report in reports], size_wh).clip(0, 1)
        # Each class's threshold becomes the one cut. Frigate reports only what has passed it, so nothing lies below.
        scale = (FRIGATE_THRESHOLD + 1e-3, 1)
        scores = [np.interp(max(r.score, r.top_score or 0), (thresholds[r.label], 1), scale) for r in reports]
        found = Detections.from_labels(xyxy, [report.label for report in reports], scores)
        in_crop = inside((xyxy[:, :2] + xyxy[:, 2:]) / 2, box_outline(self.camera.crop))
        return with_classes(found[in_crop], list(thresholds))
