"""A snapshot is what a camera's worker publishes of its state. It never changes, so any thread may read it."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from edgewatch.analysis.tracking.tracker import DETECTOR
from edgewatch.core.types import Frame, Reason
from edgewatch.core.wall_clock import is_set
from edgewatch.inference.coco import COCO_CLASSES
from edgewatch.inference.detector import STOCK_DETECTOR
from edgewatch.runtime.camera.answers import Answer
from edgewatch.runtime.camera.detecting import WORDS, CameraDetector, WordsDetector
from edgewatch.runtime.camera.embedding import CameraEmbedder
from edgewatch.runtime.camera.pipeline import CameraPipeline
from edgewatch.runtime.camera.setup import CameraSetup
from edgewatch.storage.database.cameras import CameraStatus

CLOCK_NOT_SET = "The clock is not set. Rules go on, but novelty and camera health wait for the time of day."


@dataclass(frozen=True, eq=False)
class CameraSnapshot:
    setup: CameraSetup
    status: CameraStatus
    latest: Frame | None
    answer: Answer | None
    models: dict[str, CameraDetector | None]
    """By source."""
    detector_failures: int
    embedder: CameraEmbedder | None
    wants_audits: bool

    def latest_with_boxes(self) -> Frame | None:
        """Return the newest sample, with the newest boxes while its own are still to come."""
        return self.answer.on(self.latest) if self.answer and self.latest else self.latest


def snapshot_of(pipeline: CameraPipeline) -> CameraSnapshot:
    models = {source: detecting.model for source, detecting in pipeline.detectors.items()}
    answer, failures = pipeline.recent_answer(), pipeline.detectors[DETECTOR].failures
    status, embedder = _status(pipeline, answer), pipeline.novelty.embedder
    wants_audits = pipeline.items.ledger.wants_audits
    return CameraSnapshot(pipeline.setup, status, pipeline.latest, answer, models, failures, embedder, wants_audits)


def _status(pipeline: CameraPipeline, answer: Answer | None) -> CameraStatus:
    latest, model, camera = pipeline.latest, pipeline.detectors[DETECTOR].model, pipeline.setup.settings
    score = latest.score if latest and not pipeline.problem else None
    kept_times = tuple(entry.sample.time for entry in pipeline.novelty.entries)
    is_built_in = camera.detector == STOCK_DETECTOR and not camera.frigate_events
    earlier, words = pipeline.setup.stored_status, pipeline.detectors[WORDS].model
    problems = (detecting.problem for detecting in pipeline.detectors.values())
    return CameraStatus.model_construct(
        up=pipeline.problem is None,
        problem=pipeline.problem or (CLOCK_NOT_SET if pipeline.site.live and not is_set() else None),
        faults=[Reason.OFFLINE] * bool(pipeline.outage.item_id) + pipeline.health.faults,
        simulated=pipeline.is_simulated,
        learning=latest is None or (latest.score.learning if latest.score else pipeline.novelty.is_warming_up),
        sample_time=latest.sample.time if latest else earlier.sample_time,
        size_wh=latest.sample.picture.size_wh if latest else earlier.size_wh,
        distance=float(score.distance) if score else None,
        threshold=float(score.threshold) if score else None,
        reference_size=pipeline.novelty.reference_size,
        coverage=_coverage(kept_times, pipeline.site.settings.timezone),
        model=model.detector.name if model else None,
        detector_problem=next(filter(None, problems), None),
        stock_classes=list(COCO_CLASSES if is_built_in else model.detector.classes if model else ()),
        second_look_problem=pipeline.site.second_look.problem,
        word_notes=dict(words.notes) if isinstance(words, WordsDetector) else {},
        cpu_share=pipeline.load.cpu_share,
        late_share=pipeline.load.late_share,
        counts=answer.counts if answer and not pipeline.problem else None,
        rules=pipeline.rules.statuses(),
    )


@lru_cache(maxsize=256)
def _coverage(times: tuple[datetime, ...], timezone: ZoneInfo) -> list[list[int]]:
    counts = [[0] * 24 for _ in range(12)]
    for time in times:
        local = time.astimezone(timezone)
        counts[local.month - 1][local.hour] += 1
    return counts
