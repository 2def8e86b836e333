"""Frigate's tracked objects in place of a stock detector."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgewatch.config.frigate import FRIGATE_THRESHOLD, FrigateEvents
from edgewatch.core.geometry import box_outline, inside, to_fractions
from edgewatch.core.types import Detections, Picture, Sample
from edgewatch.inference.detector import SharedPass
from edgewatch.inference.joined import JoinedDetector, join, with_classes
from edgewatch.inference.synonyms import Synonyms, classes_meant
from edgewatch.integrations.frigate.feed import FrigateAwayError, FrigateFeed
from edgewatch.integrations.frigate.objects import Sighting
from edgewatch.runtime.camera.detecting import CameraDetector


@dataclass(frozen=True)
class FrigateModel:
    """A `Detector` that says what Frigate's model knows. It cannot be shown a picture, so it finds nothing in one."""

    classes: tuple[str, ...]
    name: str = "frigate"
    confidence_threshold: float = FRIGATE_THRESHOLD

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        return Detections.empty(self.classes)


@dataclass(frozen=True)
class FrigateDetector(CameraDetector):
    """A camera's detector that answers from Frigate's events. `detector` may join them with the camera's own model."""

    feed: FrigateFeed
    name: str
    """The camera's name here."""

    def detect_sample(self, sample: Sample, shared: SharedPass | None = None) -> Detections:
        if self._meanings and (why := self.feed.problem(self._name_there)):
            raise FrigateAwayError(why)
        guarded = self.detector.guarded if isinstance(self.detector, JoinedDetector) else ()
        own = self.detect(sample.picture, shared)
        return join(own, self.detector.confidence_threshold, self._reported(sample), FRIGATE_THRESHOLD, guarded)

    def has_news(self, answered: Sample, newer: Sample) -> bool:
        start, end = answered.time.timestamp(), newer.time.timestamp()
        return bool(self.feed.problem(self._name_there)) or self.feed.changed_between(self._name_there, start, end)

    def is_placed(self, sample: Sample) -> bool:
        return all(sighting.is_placed for sighting in self._sightings(sample))

    def knows(self, label: str) -> bool:
        """This can change, as Frigate turns out to report a class."""
        return not self._why_not_reported(label) if label in self._meanings else super().knows(label)

    def why_unknown(self, label: str) -> str:
        return self._why_not_reported(label) or super().why_unknown(label)

    @property
    def _events(self) -> FrigateEvents:
        assert self.camera.frigate_events is not None
        return self.camera.frigate_events

    @property
    def _name_there(self) -> str:
        return self._events.camera or self.name

    @cached_property
    def _meanings(self) -> dict[str, tuple[str, ...]]:
        """For each wanted word that is left to Frigate, the classes of Frigate's that it stands for."""
        left = self.detector.stock_classes if isinstance(self.detector, JoinedDetector) else self.camera.look_for
        tracked = tuple(self._events.thresholds)
        return {
            word: meant for word in self.camera.look_for if word in left and (meant := classes_meant(word, tracked))
        }

    def _why_not_reported(self, word: str) -> str | None:
        reasons = [self.feed.why_not_reported(self._name_there, label) for label in self._meanings.get(word, ())]
        return reasons[0] if reasons and all(reasons) else None

    def _sightings(self, sample: Sample) -> list[Sighting]:
        wanted = {label for meant in self._meanings.values() for label in meant}
        return [
            one for one in self.feed.sightings(self._name_there, sample.time.timestamp()) if one.report.label in wanted
        ]

    def _reported(self, sample: Sample) -> Detections:
        thresholds, reports = self._events.thresholds, [sighting.report for sighting in self._sightings(sample)]
        xyxy = to_fractions([report.box for report in reports], self._events.size or sample.picture.size_wh).clip(0, 1)
        # Each class's threshold becomes the common one. Frigate reports only what has passed it.
        scale = (FRIGATE_THRESHOLD + 1e-3, 1)
        scores = [np.interp(max(r.score, r.top_score or 0), (thresholds[r.label], 1), scale) for r in reports]
        found = Detections.from_labels(xyxy, [report.label for report in reports], scores)
        found = replace(found, track_ids=tuple(report.id for report in reports))
        in_crop = inside((xyxy[:, :2] + xyxy[:, 2:]) / 2, box_outline(self.camera.crop))
        words = list(self._meanings)
        return with_classes(Synonyms(tuple(thresholds), words).rename(found[in_crop], FRIGATE_THRESHOLD), words)
