"""The tracking stage gives every box a track id, whether a detector, an example or novelty found it."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from edgewatch.analysis.novelty.cells import describe
from edgewatch.analysis.novelty.scorer import Observation
from edgewatch.analysis.novelty.things import FarThing
from edgewatch.analysis.rules.appearance import MATCH
from edgewatch.analysis.rules.rule import Rule
from edgewatch.analysis.tracking.tracker import NOVELTY, Tracker
from edgewatch.core.geometry import as_boxes, from_crop
from edgewatch.core.types import Detections, FeatureMaps, Frame
from edgewatch.runtime.camera.setup import CameraSetup

_CERTAIN = 0.5
"""Far things have no confidence, so any threshold below 1 will do."""


class TrackingStage:
    """It alone changes the camera's tracker."""

    def __init__(self, tracker: Tracker, novelty_maps: Sequence[str]) -> None:
        self._tracker, self._novelty_maps = tracker, novelty_maps

    def configure(self, setup: CameraSetup) -> None:
        self._setup = setup
        self._matches: dict[str, Detections] = {}

    @property
    def needs_embedding(self) -> bool:
        """Its examples have not been looked for yet, so even an unchanged picture has to be embedded."""
        return bool(self._setup.appearances) and not self._matches

    def boxes(
        self, time: datetime, found: Detections, threshold: float, source: str, keep: Container[str]
    ) -> Detections:
        return self._tracker.update(time, found, threshold, source, keep)

    def hold(self, time: datetime, source: str) -> None:
        self._tracker.hold(time, source)

    def without_a_class(
        self, frame: Frame, seen: Observation | None, maps: FeatureMaps | None, keep: Container[str]
    ) -> Iterator[tuple[Rule, Detections, float]]:
        """Track the far things and the matches of examples. Yield each rule on those, its boxes and their threshold."""
        time = frame.sample.time
        if seen:
            self._tracker.update(time, _as_detections(seen.things), _CERTAIN, NOVELTY, keep)
        if self._setup.appearances and maps:
            cells = describe(maps, self._novelty_maps)
            for key, appearance in self._setup.appearances.items():
                found = appearance.find(cells)
                found = replace(found, xyxy=from_crop(found.xyxy, self._setup.settings.crop))
                self._matches[key] = self._tracker.update(time, found, MATCH, key, keep)
        for rule in self._setup.rules:
            if rule.key in self._matches:
                self._tracker.hold(time, rule.key)
                yield rule, self._matches[rule.key], MATCH
            elif rule.settings.when and seen and not seen.score.learning:
                things = [thing for thing in seen.things if rule.is_about(thing.change, time - thing.still_since)]
                yield rule, _as_detections(things), _CERTAIN


def _as_detections(things: Sequence[FarThing]) -> Detections:
    things = [thing for thing in things if thing.boxes]
    around = [(*np.min(thing.boxes, axis=0)[:2], *np.max(thing.boxes, axis=0)[2:]) for thing in things]
    return Detections(as_boxes(around), np.ones((len(things), 1), np.float32), ("",), tuple(t.id for t in things))
