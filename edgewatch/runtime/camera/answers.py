"""The answers of a camera's detectors are put together here, as one set of boxes and as counts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from time import monotonic

from edgewatch.analysis.rules.counts import Counts, count_by_zone
from edgewatch.config import CameraSettings
from edgewatch.core.types import Detections, Frame
from edgewatch.inference.joined import on_scale, together
from edgewatch.runtime.camera.detecting import Detecting


@dataclass(frozen=True, eq=False)
class Answer:
    """What the detectors last saw, under the name and the confidence threshold of the first."""

    detections: Detections
    model: str | None
    threshold: float
    counts: Counts

    @property
    def confident(self) -> Detections:
        return self.detections[self.detections.confidence >= self.threshold]

    def on(self, frame: Frame) -> Frame:
        return replace(frame, detections=self.detections, model=self.model, confidence_threshold=self.threshold)


def recent_answer(detectors: Mapping[str, Detecting], camera: CameraSettings) -> Answer | None:
    """A detector that is late is left out, so its classes are unknown and not zero."""
    oldest, joined = monotonic() - camera.interval - camera.blind_after, None
    for detecting in detectors.values():
        frame = detecting.answer
        if (
            frame is None
            or frame.detections is None
            or frame.confidence_threshold is None
            or frame.sample.received < oldest
        ):
            continue
        found, known = frame.detections, list(filter(detecting.has_looked_for, camera.look_for))
        counts = count_by_zone(found[found.confidence >= frame.confidence_threshold], known, camera.zones)
        if joined is None:
            joined = Answer(found, frame.model, frame.confidence_threshold, counts)
        else:
            both = together(joined.detections, on_scale(found, frame.confidence_threshold, joined.threshold))
            joined = replace(joined, detections=both, counts={z: counts[z] | joined.counts[z] for z in counts})
    return joined
