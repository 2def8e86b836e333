"""Commands are what people ask of a camera. They read the store on their own thread, and then call its worker."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy.exc import OperationalError

from edgewatch.analysis.rules.appearance import MATCH
from edgewatch.analysis.tracking.tracker import DETECTOR
from edgewatch.core.geometry import as_boxes, from_crop
from edgewatch.core.pictures import cropped
from edgewatch.core.types import FAULTS, Box, Detections, Frame, Reason, Sample, VerdictKind, new_id
from edgewatch.errors import EdgewatchError
from edgewatch.review.queueing import queue_frame, unqueued
from edgewatch.runtime.camera.detecting import give_detections
from edgewatch.runtime.camera.pipeline import CameraPipeline
from edgewatch.runtime.camera.setup import cells_of, read_appearance, stored_rule
from edgewatch.runtime.camera.worker import CameraWorker
from edgewatch.runtime.site import Site
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.review import get_frame
from edgewatch.storage.database.rules import get_rule
from edgewatch.storage.database.tables.review import VerdictRow
from edgewatch.storage.database.tables.watching import CommandRow, FrameRow, ItemRow
from edgewatch.storage.database.writes import detections_record, frame_row, result_record
from edgewatch.storage.errors import StoreAwayError, disk_refusal
from edgewatch.training.look_alikes import find_look_alikes

logger = logging.getLogger(__name__)

Result = dict[str, Any]
TEACH_FRAMES = 30
_RULES_BY_CHANGE = {"appeared": "left", "removed": "removed", "motion": "motion"}


def carry_out(site: Site, worker: CameraWorker, command: CommandRow) -> None:
    """It blocks, and raises only if it is worth trying again. The result follows its other writes into the store."""
    try:
        if command.kind not in _HANDLERS:
            raise EdgewatchError(f"This runner does not know the command {command.kind}. Upgrade it.")
        result = _HANDLERS[command.kind](site, worker, **command.payload)
    except (OperationalError, StoreAwayError):
        raise
    except EdgewatchError as error:
        result = {"error": str(error)}
    except Exception as error:
        if disk_refusal(error):
            raise
        logger.exception("%s: the command %s failed.", command.camera, command.kind)
        result = {"error": f"The runner failed with {type(error).__name__}. Its log says more."}
    worker.ask(lambda pipeline: pipeline.items.write(result_record(command.id, result)))


def varied_frames(count: int, pipeline: CameraPipeline) -> list[Frame]:
    return [
        Frame(sample, light=pipeline.novelty.light_of(sample)) for sample in pipeline.novelty.diverse_samples(count)
    ]


def _follow_verdict(site: Site, worker: CameraWorker, verdict_id: str) -> Result:
    with site.store.reading() as session:
        verdict = session.get_one(VerdictRow, verdict_id)
        item = session.get_one(ItemRow, verdict.item_id)
        teaches = verdict.frame_id and verdict.kind != VerdictKind.SEEN
        frame = get_frame(session, verdict.frame_id or "") if teaches else None
    try:
        sample = Sample(frame.time, site.store.pictures.picture(frame.image), frame.image) if frame else None
    except (FileNotFoundError, ValueError):
        logger.warning("%s: a judged frame is missing or damaged, so the reference cannot follow.", item.camera)
        sample = None
    worker.ask(partial(_learn, verdict, item, frame, sample))
    return {}


def _learn(
    verdict: VerdictRow, item: ItemRow, frame: FrameRow | None, sample: Sample | None, pipeline: CameraPipeline
) -> None:
    pipeline.items.mark_reviewed(item.id, reviewed=True)
    pipeline.second_look.apply_verdict(_far_id(item), kind := VerdictKind(verdict.kind))
    if frame and sample and not FAULTS.intersection(item.reasons):
        # That an alert was right does not make its frame ordinary.
        kind = VerdictKind.RULE if kind is VerdictKind.RIGHT and Reason.RULE in item.reasons else kind
        regions = [tuple(region["xyxy"]) for region in frame.regions]
        pipeline.novelty.apply_verdict(verdict.id, _far_id(item), kind, sample, regions)
    elif sample and kind in (VerdictKind.NOTHING, VerdictKind.NORMAL):
        if Reason.FROZEN in item.reasons:
            seconds = (item.last_seen - item.time).total_seconds()
            pipeline.take_in(pipeline.health.excuse_freeze(verdict.id, seconds, item.last_seen))
        elif Reason.MOVED not in item.reasons and not _is_painted_over(item, sample):
            # A move is not excused so, because its zones would stay wrong.
            pipeline.novelty.apply_verdict(verdict.id, item.id, VerdictKind.NORMAL, sample, [])
    pipeline.health.look_again()


def _is_painted_over(item: ItemRow, sample: Sample) -> bool:
    """A masked camera that loses its view stores a black picture, which would excuse a dead lamp from then on."""
    return Reason.COVERED in item.reasons and not sample.picture.bgr().any()


def _undo_verdict(site: Site, worker: CameraWorker, verdict_id: str) -> Result:
    with site.store.reading() as session:
        item = session.get_one(VerdictRow, verdict_id).item

    def unlearn(pipeline: CameraPipeline) -> Result:
        pipeline.items.mark_reviewed(item.id, reviewed=False)
        pipeline.second_look.apply_verdict(_far_id(item), None)
        pipeline.novelty.undo_verdict(verdict_id)
        pipeline.take_in(pipeline.health.undo_verdict(verdict_id))
        pipeline.health.look_again()
        return {}

    return worker.ask(unlearn)


def _far_id(item: ItemRow) -> str:
    """Return the id by which novelty knows an item's thing."""
    return item.details.get("far_id", item.id)


def _teach(site: Site, worker: CameraWorker) -> Result:
    if not (frames := worker.ask(partial(varied_frames, TEACH_FRAMES))):
        raise EdgewatchError(f"{worker.name} has no pictures yet. Try again once it has watched for a while.")
    with site.store.reading() as session:
        new = unqueued(session, worker.name, [frame.sample for frame in frames])

    item_ids = [_queue(site, worker, frame, "Picked for teaching") for frame in frames if frame.sample in new]
    return {"queued": len(item_ids)}


def _capture(site: Site, worker: CameraWorker) -> Result:
    def with_ordinary_frame(pipeline: CameraPipeline) -> Frame:
        frame = replace(_latest(pipeline), id=new_id(), regions=())
        if frame.score is not None:
            frame.ordinary_jpeg, frame.ordinary_time = pipeline.novelty.ordinary() or (None, None)
        return frame

    return {"item_id": _queue(site, worker, worker.ask(with_ordinary_frame), "Sent from live view")}


def _queue(site: Site, worker: CameraWorker, frame: Frame, title: str) -> str:
    """Put a frame in review, and have its boxes follow. Return its item's id."""
    with site.store.reading() as session:
        row = frame_row(site.store.files, get_camera(session, worker.name), frame)
    with site.store.writing() as session:
        item_id = queue_frame(session, row, site.settings.timezone, f"{title}.", title=title).id

    def detect(pipeline: CameraPipeline) -> None:
        pipeline.tally.items[Reason.TEACH] += 1
        if pipeline.setup.settings.look_for:
            give_detections(frame, pipeline.detectors)
        if frame.detections is not None:
            pipeline.items.write(detections_record(frame))

    worker.ask(detect)
    return item_id


def _latest(pipeline: CameraPipeline) -> Frame:
    if pipeline.latest is None or pipeline.problem:
        raise EdgewatchError(f"{pipeline.name} has no picture now. {pipeline.problem or ''}".strip())
    return pipeline.latest


def _accept_view(site: Site, worker: CameraWorker, view_id: str, realign: bool) -> Result:
    def accept(pipeline: CameraPipeline) -> Result:
        latest, health = _latest(pipeline), pipeline.health
        if realign and (fault := health.blinded_by):
            raise EdgewatchError(f"{pipeline.name} is {fault}, so its view cannot be measured.")
        if realign and not health.is_move_measured:
            raise EdgewatchError(f"{pipeline.name} shows no shift to re-align by. Start a new reference instead.")
        pipeline.accept_view(view_id, health.move if realign else None, latest.sample.time)
        if realign:
            # Only this frame has the strip that has come into view.
            pipeline.novelty.apply_verdict(view_id, view_id, VerdictKind.NORMAL, latest.sample, [])
        return {"view_id": view_id}

    return worker.ask(accept)


def _try_rule(site: Site, worker: CameraWorker, rule_id: str) -> Result:
    snapshot = worker.snapshot
    with site.store.reading() as session:
        row = get_rule(session, rule_id)
        frame = get_frame(session, row.frame_id or "")
        item = session.get(ItemRow, frame.item_id) if frame.item_id else None
    camera, first = snapshot.setup.settings, snapshot.models[DETECTOR]
    rule, picture = stored_rule(row, camera), site.store.pictures.picture(frame.image)
    label = rule.settings.label
    model = next((one for one in snapshot.models.values() if one and label and one.knows(label)), None)
    if why := snapshot.setup.unusable.get(rule.key):
        return _missed(why)
    if rule.settings.when:
        if _RULES_BY_CHANGE.get((item and item.change) or "") != rule.settings.when:
            return _missed("its item is about another kind of change")
        boxes = as_boxes([region["xyxy"] for region in frame.regions])
        found, threshold = Detections.from_labels(boxes, [""] * len(boxes)), 0.0
    elif label is None:
        appearance = read_appearance(site.store, row, camera.crop, site.embedder)
        found, threshold = appearance.find(cells_of(cropped(picture, camera.crop), site.embedder)), MATCH
        found = replace(found, xyxy=from_crop(found.xyxy, camera.crop))
    elif first is None:
        problem = snapshot.status.detector_problem or "No detector is running."
        raise EdgewatchError(f"The rule could not be tried. {problem}")
    elif model is None:
        return _missed(f"no model knows {label} yet. Label it and retrain, or match by appearance instead")
    elif camera.frigate_events and model is first:  # Frigate cannot be shown the frame again.
        found, threshold = (
            Detections.from_rows(frame.detections or []),
            frame.cut or model.detector.confidence_threshold,
        )
    else:
        found, threshold = model.detect(picture), model.detector.confidence_threshold

    what = label or ("unusual thing" if rule.settings.when else "thing like the example")
    count, elsewhere = map(len, rule.split(found[found.confidence >= threshold]))
    if not count + elsewhere:
        return _missed(f"no {what} was found in it. Correct the boxes and retrain")
    if not count:
        return _missed(f"no {what} stands in the zone. A box is where its bottom centre is")
    if count < rule.settings.count:
        return _missed(f"it needs {rule.settings.count} in the zone, and found {count}")
    if not rule.applies_at(frame.time, site.settings.timezone):
        return _missed("the picture is outside its days and hours")
    return {"would_fire": True, "message": "The rule fires on this picture."}


def _missed(why: str) -> Result:
    return {"would_fire": False, "message": f"The rule would have missed this picture: {why}."}


def _look_alikes(site: Site, worker: CameraWorker, frame_id: str, xyxy: Box) -> Result:
    with site.store.reading() as session:
        key = get_frame(session, frame_id).image
    return {"boxes": find_look_alikes(site.store.pictures.picture(key), xyxy, site.embedder)}


_HANDLERS: dict[str, Callable[..., Result]] = {
    Command.VERDICT: _follow_verdict,
    Command.UNDO: _undo_verdict,
    Command.TEACH: _teach,
    Command.CAPTURE: _capture,
    Command.TRY_RULE: _try_rule,
    Command.LOOK_ALIKES: _look_alikes,
    Command.ACCEPT_VIEW: _accept_view,
}
