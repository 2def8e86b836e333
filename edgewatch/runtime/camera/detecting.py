"""Which of a camera's frames the detector should look at next, and whether its last answer still holds."""

from collections import deque
from dataclasses import dataclass, field

from edgewatch.config import CameraSettings
from edgewatch.core.geometry import from_crop
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Detections, Frame, Picture, Sample
from edgewatch.inference.detector import Detector, SharedPass
from edgewatch.inference.joined import narrowed
from edgewatch.integrations.report import Tally

_MOST_KEPT_JOBS = 64


@dataclass(frozen=True)
class CameraDetector:
    """A detector as one camera uses it: on its crop, for its classes."""

    detector: Detector
    camera: CameraSettings

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        found = self.detector.detect(cropped(picture, self.camera.crop), shared)
        found = narrowed(found, self.camera.look_for, self.detector.cut)
        return Detections(from_crop(found.xyxy, self.camera.crop), found.scores, found.classes)

    def detect_sample(self, sample: Sample, shared: SharedPass | None = None) -> Detections:
        return self.detect(sample.picture, shared)

    def has_news(self, answered: Sample, newer: Sample) -> bool:
        """Whether it might answer differently, although the picture is unchanged."""
        return False

    def is_placed(self, sample: Sample) -> bool:
        """Whether its boxes lie on this very picture, so that a person could judge them."""
        return True

    def stamp(self, frame: Frame, detections: Detections) -> None:
        frame.detections, frame.model, frame.cut = detections, self.detector.name, self.detector.cut

    def knows(self, label: str) -> bool:
        return label in self.detector.classes


@dataclass(eq=False)
class Job:
    frame: Frame
    shared: SharedPass | None = None
    kept: list[Frame] = field(default_factory=list)
    """Stored frames of the same sample that are waiting for the answer."""


class Detecting:
    """Only the newest changed sample waits for the detector, so a slow one never builds a backlog. Not thread-safe."""

    def __init__(self, tally: Tally) -> None:
        self.model: CameraDetector | None = None
        self.problem: str | None = None
        self.answer: Frame | None = None
        """The newest frame that was detected."""
        self.newest: Job | None = None
        self.running: Job | None = None
        self.kept: deque[Job] = deque(maxlen=_MOST_KEPT_JOBS)
        """Frames that went to review before the detector saw them."""
        self._tally = tally

    @property
    def is_current(self) -> bool:
        """Whether `answer` is about the picture as it is now."""
        return self.answer is not None and self.newest is None and self.running is None

    def swap(self, model: CameraDetector | None, latest: Frame | None) -> None:
        """The picture gets a fresh answer even if it never changes."""
        self.model, self.problem = model, None
        if model is None:
            self.answer, self.newest = None, None
            self.kept.clear()
        elif latest and self.newest is None:
            self.newest = Job(Frame(latest.sample, latest.score, light=latest.light))

    def ask(self, frame: Frame, shared: SharedPass | None) -> None:
        self._replace_newest(Job(frame, shared))

    def _replace_newest(self, job: Job) -> None:
        if self.newest:
            self._tally.undetected += 1
            if self.newest.kept:
                self.kept.append(Job(self.newest.frame, kept=self.newest.kept))
        self.newest = job

    def complete_later(self, frame: Frame) -> None:
        for job in (self.newest, self.running, *self.kept):
            if job and job.frame.sample is frame.sample:
                job.kept.append(frame)
                return
        self.kept.append(Job(frame, kept=[frame]))

    def take_newest(self) -> Job | None:
        self.running, self.newest = self.newest, None
        return self.running

    def put_back(self, job: Job) -> None:
        """The running job, which was interrupted."""
        newer, self.newest, self.running = self.newest, job, None
        if newer:
            self._replace_newest(newer)

    def fail(self, why: str) -> None:
        self.problem, self.answer, self.running = why, None, None
