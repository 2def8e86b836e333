"""Carrying out what people asked of a camera."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlalchemy.exc import OperationalError

from edgewatch.analysis.rules.appearance import MATCH, look_alikes
from edgewatch.core.geometry import from_crop, to_pixels
from edgewatch.core.pictures import cropped
from edgewatch.core.types import FAULTS, Box, Detections, Frame, Picture, Reason, Sample, VerdictKind
from edgewatch.errors import EdgewatchError
from edgewatch.inference.embedder import Embedder, size_for
from edgewatch.runtime.camera.briefing import cells_of, read_appearance, stored_picture, stored_rule
from edgewatch.runtime.camera.findings import finding_of
from edgewatch.runtime.camera.worker import CameraPipeline
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.review import get_frame
from edgewatch.storage.database.rules import get_rule
from edgewatch.storage.database.tables.review import VerdictRow
from edgewatch.storage.database.tables.watching import CommandRow, ItemRow
from edgewatch.storage.database.writes import result_record
from edgewatch.storage.errors import StoreAwayError, disk_refusal

logger = logging.getLogger(__name__)

Result = dict[str, Any]
TEACH_FRAMES = 30
_LOOK_ALIKE_SIDE = 64
"""Pixels across the example when looking for more like it: a few cells."""
_LOOK_ALIKE_PIXELS = (320 * 180, 1600 * 900)


def carry_out(pipeline: CameraPipeline, command: CommandRow) -> None:
    """The result follows the command's other writes into the store. Raises only if it is worth trying again."""
    try:
        if command.kind not in _HANDLERS:
            raise EdgewatchError(f"This runner does not know the command {command.kind}. Upgrade it.")
        result = _HANDLERS[command.kind](pipeline, **command.payload)
    except (OperationalError, StoreAwayError):
        raise
    except EdgewatchError as error:
        result = {"error": str(error)}
    except Exception as error:
        if disk_refusal(error):
            raise
        logger.exception("%s: the command %s failed.", pipeline.name, command.kind)
        result = {"error": f"The runner failed with {type(error).__name__}. Its log says more."}
    with pipeline.turn():
        pipeline.recorder.write(result_record(command.id, result))


def _follow_verdict(pipeline: CameraPipeline, verdict_id: str) -> Result:
    store = pipeline.site.store
    with store.reading() as session:
        verdict = session.get_one(VerdictRow, verdict_id)
        item = session.get_one(ItemRow, verdict.item_id)
        frame = get_frame(session, verdict.frame_id) if verdict.frame_id else None
    try:
        sample = frame and Sample(frame.time, stored_picture(store, frame.image), frame.image)
    except (FileNotFoundError, ValueError):
        logger.warning("%s: a judged frame is missing or damaged, so the reference cannot follow.", pipeline.name)
        sample = None
    with pipeline.turn():
        _mark_reviewed(pipeline, item.id, reviewed=True)
        if frame and sample and not FAULTS.intersection(item.reasons):
            kind = VerdictKind(verdict.kind)
            if kind is VerdictKind.RIGHT and Reason.RULE in item.reasons:
                # The alert was right, which does not make its frame ordinary.
                kind = VerdictKind.RULE
            regions = [tuple(region["xyxy"]) for region in frame.regions]
            far_id = item.details.get("far_id", item.id)
            pipeline.novelty.apply_verdict(verdict_id, far_id, kind, sample, regions)
        elif sample and verdict.kind in (VerdictKind.NOTHING, VerdictKind.NORMAL):
            _excuse_fault(pipeline, verdict_id, item, sample)
        pipeline.health.look_again()
    return {}


def _excuse_fault(pipeline: CameraPipeline, verdict_id: str, item: ItemRow, sample: Sample) -> None:
    """A move is not excused so, because its zones would stay wrong."""
    if Reason.FROZEN in item.reasons:
        pipeline.health.excuse_freeze((item.last_seen - item.time).total_seconds(), item.last_seen)
    elif Reason.MOVED not in item.reasons:
        pipeline.novelty.apply_verdict(verdict_id, item.id, VerdictKind.NORMAL, sample, [])


def _undo_verdict(pipeline: CameraPipeline, verdict_id: str) -> Result:
    with pipeline.site.store.reading() as session:
        item_id = session.get_one(VerdictRow, verdict_id).item_id
    with pipeline.turn():
        _mark_reviewed(pipeline, item_id, reviewed=False)
        pipeline.novelty.undo_verdict(verdict_id)
        pipeline.health.look_again()
    return {}


def _mark_reviewed(pipeline: CameraPipeline, item_id: str, *, reviewed: bool) -> None:
    if entry := pipeline.recorder.ledger.entries.get(item_id):
        entry.reviewed, entry.displaced = reviewed, False
        pipeline.recorder.save(entry)


def _teach(pipeline: CameraPipeline) -> Result:
    with pipeline.turn():
        samples = pipeline.novelty.diverse_samples(TEACH_FRAMES)
    if not samples:
        raise EdgewatchError(f"{pipeline.name} has no frames yet. Try again once it has watched for a while.")
    for sample in samples:
        # A turn for each, so that samples go on meanwhile.
        with pipeline.turn():
            frame = Frame(sample, light=pipeline.novelty.light_of(sample))
            pipeline.recorder.record(finding_of(pipeline.name, Reason.TEACH, frame, message="Picked for teaching."))
    return {"queued": len(samples)}


def _capture(pipeline: CameraPipeline) -> Result:
    with pipeline.turn():
        if pipeline.latest is None or pipeline.problem:
            raise EdgewatchError(f"{pipeline.name} has no picture now. {pipeline.problem or ''}".strip())
        finding = finding_of(pipeline.name, Reason.TEACH, pipeline.latest, message="Sent from live view.")
        pipeline.recorder.record(finding)
    return {"item_id": finding.id}


def _accept_view(pipeline: CameraPipeline, view_id: str, realign: bool) -> Result:
    with pipeline.turn():
        latest, move = pipeline.latest, pipeline.health.move
        if latest is None or pipeline.problem:
            raise EdgewatchError(f"{pipeline.name} has no picture now. {pipeline.problem or ''}".strip())
        if realign and (fault := pipeline.health.blinded_by):
            raise EdgewatchError(f"{pipeline.name} is {fault}, so its view cannot be measured.")
        if realign and move is None:
            raise EdgewatchError(f"{pipeline.name} shows no shift to re-align by. Start a new reference instead.")
        pipeline.accept_view(view_id, move if realign else None, latest.sample.time)
        if realign:
            # Only this frame has the strip that has come into view.
            pipeline.novelty.apply_verdict(view_id, view_id, VerdictKind.NORMAL, latest.sample, [])
    return {"view_id": view_id}


def _try_rule(pipeline: CameraPipeline, rule_id: str) -> Result:
    site, camera, model = pipeline.site, pipeline.briefing.settings, pipeline.detecting.model
    with site.store.reading() as session:
        row = get_rule(session, rule_id)
        frame = get_frame(session, row.frame_id or "")
    rule, picture = stored_rule(row, camera), stored_picture(site.store, frame.image)
    label = rule.settings.label
    if why := pipeline.briefing.unusable.get(rule.key):
        return _missed(why)
    if label is None:
        appearance = read_appearance(site.store, row, camera.crop, site.embedder)
        found, cut = appearance.find(cells_of(cropped(picture, camera.crop), site.embedder)), MATCH
        found = replace(found, xyxy=from_crop(found.xyxy, camera.crop))
    elif model is None:
        raise EdgewatchError(f"The rule could not be tried. {pipeline.detecting.problem or 'No detector is running.'}")
    elif not model.knows(label):
        return _missed(f"no model knows {label} yet. Label it and retrain, or match by appearance instead")
    elif camera.frigate_events:  # Frigate cannot be shown the frame again.
        found, cut = Detections.from_rows(frame.detections or []), frame.cut or model.detector.cut
    else:
        found, cut = model.detect(picture), model.detector.cut

    what = label or "thing like the example"
    count, elsewhere = map(len, rule.split(found[found.confidence >= cut]))
    if not count + elsewhere:
        return _missed(f"no {what} was found in it. Correct the boxes and retrain")
    if not count:
        return _missed(f"no {what} stands in the zone. A box is where its bottom centre is")
    if count < rule.settings.count:
        return _missed(f"it needs {rule.settings.count} in the zone, and found {count}")
    if not rule.applies_at(frame.time, site.settings.timezone):
        return _missed("the frame is outside its days and hours")
    return {"would_fire": True, "message": "The rule fires on this frame."}


def _missed(why: str) -> Result:
    return {"would_fire": False, "message": f"The rule would have missed this frame: {why}."}


def _look_alikes(pipeline: CameraPipeline, frame_id: str, xyxy: Box) -> Result:
    site = pipeline.site
    with site.store.reading() as session:
        picture = stored_picture(site.store, get_frame(session, frame_id).image)
    return {"boxes": find_look_alikes(picture, xyxy, site.embedder)}


def find_look_alikes(picture: Picture, xyxy: Box, embedder: Embedder) -> list[Box]:
    left, top, right, bottom = to_pixels(xyxy, picture.size_wh)[0]
    wanted = math.prod(picture.size_wh) * _LOOK_ALIKE_SIDE**2 / max((right - left) * (bottom - top), 1)
    fewest, most = _LOOK_ALIKE_PIXELS
    size_wh = size_for(picture.size_wh, min(max(wanted, fewest), most), embedder.card.size_multiple)
    return look_alikes(cells_of(picture, embedder, size_wh), xyxy)


_HANDLERS: dict[str, Callable[..., Result]] = {
    Command.VERDICT: _follow_verdict,
    Command.UNDO: _undo_verdict,
    Command.TEACH: _teach,
    Command.CAPTURE: _capture,
    Command.TRY_RULE: _try_rule,
    Command.LOOK_ALIKES: _look_alikes,
    Command.ACCEPT_VIEW: _accept_view,
}
