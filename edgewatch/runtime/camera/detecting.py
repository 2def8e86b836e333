"""Which of a camera's frames the detector should look at next, and whether its last answer still holds."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from edgewatch.analysis.tracking.tracker import DETECTOR
from edgewatch.config import CameraSettings
from edgewatch.core.geometry import from_crop
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Detections, Frame, Picture, Sample
from edgewatch.inference.detector import Detector, SharedPass
from edgewatch.inference.joined import narrowed, on_scale, together
from edgewatch.integrations.report import Tally

WORDS = "words"
"""This is the source of the boxes for typed words that the camera's detector does not know."""
_MOST_KEPT_JOBS = 64


@dataclass(frozen=True)
class CameraDetector:
    """A detector as one camera uses it: on its crop, for its classes."""

    detector: Detector
    camera: CameraSettings

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        if set(self.camera.look_for).isdisjoint(self.detector.classes):
            return Detections.empty(tuple(self.camera.look_for))
        found = self.detector.detect(cropped(picture, self.camera.crop), shared)
        found = narrowed(found, self.camera.look_for, self.detector.confidence_threshold)
        return replace(found, xyxy=from_crop(found.xyxy, self.camera.crop))

    def detect_sample(self, sample: Sample, shared: SharedPass | None = None) -> Detections:
        return self.detect(sample.picture, shared)

    def has_news(self, answered: Sample, newer: Sample) -> bool:
        """Whether it might answer differently, although the picture is unchanged."""
        return False

    def is_placed(self, sample: Sample) -> bool:
        """Whether its boxes lie on this very picture, so that a person could judge them."""
        return True

    def stamp(self, frame: Frame, detections: Detections) -> None:
        frame.detections, frame.model, frame.confidence_threshold = (
            detections,
            self.detector.name,
            self.detector.confidence_threshold,
        )

    def knows(self, label: str) -> bool:
        return label in self.detector.classes

    def why_unknown(self, label: str) -> str:
        return f"no model knows {label} yet. Teach it, then retrain"

    def joined_with(self, first: "CameraDetector | None") -> "CameraDetector":
        """Return a detector that gives the boxes of both under the name and threshold of `first`."""
        return _BothDetectors(first.detector, first.camera, first, self) if first else self


@dataclass(frozen=True)
class WordsDetector(CameraDetector):
    notes: Mapping[str, str]
    """A sentence for each word that is refused or unreliable."""

    def why_unknown(self, label: str) -> str:
        return self.notes.get(label) or super().why_unknown(label)


@dataclass(frozen=True)
class _BothDetectors(CameraDetector):
    first: CameraDetector
    second: CameraDetector

    def detect_sample(self, sample: Sample, shared: SharedPass | None = None) -> Detections:
        first, second = self.first.detect_sample(sample, shared), self.second.detect_sample(sample)
        return together(
            first, on_scale(second, self.second.detector.confidence_threshold, self.detector.confidence_threshold)
        )


@dataclass(eq=False)
class Job:
    """One sample for a detector to look at."""

    frame: Frame
    shared: SharedPass | None = None
    kept: list[Frame] = field(default_factory=list)
    """Stored frames of the same sample that are waiting for the answer."""


class Detecting:
    """Holds one detector's jobs and its last answer. Only the newest changed sample waits, so no backlog builds."""

    def __init__(self, tally: Tally) -> None:
        self.model: CameraDetector | None = None
        self.problem: str | None = None
        self.failures = 0
        """How often in a row the model itself has failed."""
        self.answer: Frame | None = None
        """The newest frame that was detected."""
        self.newest: Job | None = None
        self.asked: Job | None = None
        """The job that was handed to a lane."""
        self.kept: deque[Job] = deque(maxlen=_MOST_KEPT_JOBS)
        """Frames that went to review before the detector saw them."""
        self._answered_by: CameraDetector | None = None
        self._tally = tally

    @property
    def is_idle(self) -> bool:
        return self.newest is None and self.asked is None

    def swap(self, model: CameraDetector | None, latest: Frame | None) -> None:
        """Use another model. The picture gets a fresh answer even if it never changes."""
        self.model, self.problem, self.failures = model, None, 0
        if model is None:
            self.answer = self.newest = self._answered_by = None
            self.kept.clear()
        elif latest and self.newest is None:
            self.newest = Job(Frame(latest.sample, latest.score, light=latest.light))

    def see(self, frame: Frame, shared: SharedPass | None, *, changed: bool) -> Frame | None:
        """Return the frame with the last answer if that still holds, and else queue it for the detector."""
        model, answer = self.model, self.answer
        if model is None:
            return None
        if answer and self.is_idle and not changed and not model.has_news(answer.sample, frame.sample):
            self.answer = replace(
                frame,
                detections=answer.detections,
                model=answer.model,
                confidence_threshold=answer.confidence_threshold,
            )
            return self.answer
        if changed or self.is_idle:
            self._pass_over(self.newest)
            self.newest = Job(replace(frame), shared)
        return None

    def has_looked_for(self, label: str) -> bool:
        """Say whether `answer` tells of this class. Just after a swap it is still that of the model before."""
        found = self.answer.detections if self.answer else None
        models = (self.model, self._answered_by)
        return found is not None and label in found.classes and all(model and model.knows(label) for model in models)

    def take_answer(self, frame: Frame, model: CameraDetector) -> None:
        self.answer, self._answered_by, self.problem, self.failures = frame, model, None, 0

    def fail(self, why: str, *, is_own_fault: bool = True) -> None:
        self.problem, self.answer, self.failures = why, None, self.failures + 1 if is_own_fault else 0

    def complete_later(self, frame: Frame) -> None:
        for job in (self.newest, self.asked, *self.kept):
            if job and job.frame.sample is frame.sample:
                job.kept.append(frame)
                return
        self.kept.append(Job(frame, kept=[frame]))

    def hand_over(self) -> Job | None:
        """Make the newest job the asked one, in place of one that no lane has begun."""
        self._pass_over(self.asked)
        self.asked, self.newest = self.newest, None
        return self.asked

    def finish(self, job: Job) -> bool:
        """Forget a job that has come back, and return whether it was about the picture as it is now."""
        if job in self.kept:
            self.kept.remove(job)
        was_asked = job is self.asked
        self.asked = None if was_asked else self.asked
        return was_asked and self.model is not None

    def _pass_over(self, job: Job | None) -> None:
        if job:
            self._tally.undetected += 1
            if job.kept:
                self.kept.append(Job(job.frame, kept=job.kept))


def give_detections(frame: Frame, detectors: Mapping[str, Detecting]) -> None:
    """Give a frame the boxes that were found on its sample, or else queue it for the detectors."""
    first, words = detectors[DETECTOR], detectors[WORDS]
    if words.model:
        words.kept.append(Job(frame, kept=[frame]))
    elif (answer := first.answer) and answer.sample is frame.sample:
        frame.detections, frame.model = answer.detections, answer.model
        frame.confidence_threshold = answer.confidence_threshold
    else:
        first.complete_later(frame)
