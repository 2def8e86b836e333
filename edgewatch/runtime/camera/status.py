"""What is known of a camera right now."""

from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from time import monotonic
from zoneinfo import ZoneInfo

from edgewatch.analysis.rules.counts import Counts, count_by_zone
from edgewatch.core.types import FAULTS, Frame, Reason
from edgewatch.core.wall_clock import is_set
from edgewatch.inference.coco import COCO_CLASSES
from edgewatch.inference.detector import STOCK_DETECTOR
from edgewatch.runtime.camera.worker import CameraPipeline
from edgewatch.storage.database.cameras import CameraStatus

CLOCK_NOT_SET = "The clock is not set. Rules go on, but novelty and camera health wait for the time of day."


def status_of(pipeline: CameraPipeline, *, simulated: bool = False) -> CameraStatus:
    """Call it during the pipeline's turn."""
    latest, model = pipeline.latest, pipeline.detecting.model
    score = latest.score if latest and not pipeline.problem else None
    camera = pipeline.briefing.settings
    kept_times = tuple(entry.sample.time for entry in pipeline.novelty.entries)
    is_built_in = camera.detector == STOCK_DETECTOR and not camera.frigate_events
    return CameraStatus(
        up=pipeline.problem is None,
        problem=pipeline.problem or (CLOCK_NOT_SET if pipeline.site.live and not is_set() else None),
        faults=[fault for fault in Reason if fault in FAULTS and pipeline.recorder.ongoing(fault)][::-1],
        simulated=simulated,
        learning=latest is None or (latest.score is not None and latest.score.learning),
        sample_time=latest.sample.time if latest else None,
        size_wh=latest.sample.picture.size_wh if latest else None,
        distance=score.distance if score else None,
        threshold=score.threshold if score else None,
        reference_size=pipeline.novelty.reference_size,
        coverage=_coverage(kept_times, pipeline.site.settings.timezone),
        model=model.detector.name if model else None,
        detector_problem=pipeline.detecting.problem,
        stock_classes=list(COCO_CLASSES if is_built_in else model.detector.classes if model else ()),
        counts=_counts(pipeline),
        rules=pipeline.rules.statuses(),
    )


def latest_frame(pipeline: CameraPipeline) -> Frame | None:
    """The newest sample, with the newest boxes while its own are still to come."""
    latest, answer = pipeline.latest, _recent_answer(pipeline)
    if latest and answer and latest.detections is None:
        return replace(latest, detections=answer.detections, model=answer.model, cut=answer.cut)
    return latest


@lru_cache(maxsize=256)
def _coverage(times: tuple[datetime, ...], timezone: ZoneInfo) -> list[list[int]]:
    counts = [[0] * 24 for _ in range(12)]
    for time in times:
        local = time.astimezone(timezone)
        counts[local.month - 1][local.hour] += 1
    return counts


def _recent_answer(pipeline: CameraPipeline) -> Frame | None:
    camera, answer = pipeline.briefing.settings, pipeline.detecting.answer
    if pipeline.health.blinded_by:
        return None
    if answer and monotonic() - answer.sample.received <= camera.interval + camera.blind_after:
        return answer
    return None


def _counts(pipeline: CameraPipeline) -> Counts | None:
    camera, model, answer = pipeline.briefing.settings, pipeline.detecting.model, _recent_answer(pipeline)
    if pipeline.problem or model is None or answer is None or answer.detections is None or answer.cut is None:
        return None
    known = [label for label in camera.look_for if model.knows(label) and label in answer.detections.classes]
    return count_by_zone(answer.detections[answer.detections.confidence >= answer.cut], known, camera.zones)
