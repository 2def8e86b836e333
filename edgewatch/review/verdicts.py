"""Giving and undoing a verdict, with its labels, its rule and the word to the runner, in the caller's transaction."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from edgewatch.config import CameraSettings, RuleSettings
from edgewatch.core.types import Box, VerdictKind
from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.review.classes import MOST_CLASSES, speller
from edgewatch.review.verdict_labels import Check, completed, confident_boxes, nothing_there, things_of_rule
from edgewatch.storage.database.cameras import add_classes, effective_settings, get_camera, tell_runner
from edgewatch.storage.database.commands import Command, send
from edgewatch.storage.database.review import get_item, questioned_label, standing_verdicts
from edgewatch.storage.database.rules import camera_rules, delete_rule, get_rule, save_rule
from edgewatch.storage.database.tables.review import LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import CameraRow, FrameRow, ItemRow, ItemState, RuleRow
from edgewatch.storage.errors import ConflictError, NotFoundError

__all__ = ["Check", "drop_unused_classes", "frame_of", "give_verdict", "undo_verdict"]


def give_verdict(
    session: Session,
    item_id: str,
    kind: VerdictKind,
    user: str | None,
    *,
    checks: Sequence[Check] = (),
    rule: RuleSettings | None = None,
    example: Box | None = None,
    note: str | None = None,
) -> VerdictRow:
    """
    The first of `checks` is of the frame that the person looked at; a correction may check more of the item's frames.
    `example` is the thing that a rule is about. `user` is None where edgewatch itself accepts a lasting change.
    """
    item = get_item(session, item_id, lock=True)
    if standing := standing_verdicts(session, [item]).get(item.id):
        raise ConflictError(f"{standing.user or 'edgewatch'} has already reviewed this item. Undo that first.")
    checks = checks or [Check()]
    _refuse_mismatch(kind, item, checks, rule)
    frames = [frame_of(item, check.frame_id) for check in checks] if item.frames else []
    camera = get_camera(session, item.camera)
    session.refresh(camera, with_for_update={"key_share": True})
    settings, spell = effective_settings(camera), speller(camera)
    checks = [check.spelled(spell) for check in checks]
    if rule and rule.label:
        rule = rule.model_copy(update={"label": spell(rule.label)})

    verdict = VerdictRow(item=item, frame_id=frames[0].id if frames else None, kind=kind, user=user, time=utc_now())
    verdict.note, verdict.earlier_state = note or None, item.state
    session.add(verdict)
    session.flush()
    if rule:
        checked = [_make_rule(session, verdict, frames[0], settings, rule, example)]
    else:
        checked = _checked(kind, frames, checks, settings, questioned_label(session, item))
    for check in checked:
        if check.classes and check.areas:
            _add_label(session, verdict, check)
            add_classes(session, camera, [box["label"] for box in check.boxes or []])
    added = camera.edited.get("look_for", [])
    verdict.added_classes = [name for name in added if name not in settings.look_for]
    if len(settings.look_for) + len(verdict.added_classes) > MOST_CLASSES:
        raise EdgewatchError(f"A camera can look for {MOST_CLASSES} classes.")
    item.state = ItemState.REVIEWED
    send(session, item.camera, Command.VERDICT, verdict_id=verdict.id)
    return verdict


def undo_verdict(session: Session, verdict_id: str, user: str) -> VerdictRow:
    """Reopens the item, withdraws the labels, and deletes the rule and the classes that only this verdict brought."""
    verdict = session.get(VerdictRow, verdict_id, with_for_update=True)
    if verdict is None:
        raise NotFoundError("There is no such verdict.")
    if verdict.undone_at:
        raise ConflictError(f"{verdict.undone_by} has already undone this verdict.")
    item = get_item(session, verdict.item_id, lock=True)
    verdict.undone_by, verdict.undone_at = user, utc_now()
    item.state = ItemState.WEATHER if verdict.earlier_state == ItemState.WEATHER else ItemState.OPEN
    session.execute(update(LabelRow).where(LabelRow.verdict_id == verdict.id).values(withdrawn_at=verdict.undone_at))
    if (replaced := questioned_label(session, item)) and replaced.withdrawn_at == verdict.time:
        replaced.withdrawn_at = None
    if verdict.rule_id:
        delete_rule(session, get_rule(session, verdict.rule_id))
    if verdict.added_classes:
        drop_unused_classes(session, get_camera(session, item.camera), verdict.added_classes)
    send(session, item.camera, Command.UNDO, verdict_id=verdict.id)
    return verdict


def _refuse_mismatch(kind: VerdictKind, item: ItemRow, checks: Sequence[Check], rule: RuleSettings | None) -> None:
    if (kind == VerdictKind.RULE) != (rule is not None):
        raise EdgewatchError("The verdict `rule` needs a rule, and no other verdict takes one.")
    if kind == VerdictKind.CORRECTED and any(check.boxes is None for check in checks):
        raise EdgewatchError("The verdict `corrected` needs `boxes`: all that the frame should have.")
    if kind not in (VerdictKind.CORRECTED, VerdictKind.RIGHT) and any(check.boxes for check in checks):
        raise EdgewatchError(f"The verdict `{kind}` takes no boxes.")
    if kind in (VerdictKind.CORRECTED, VerdictKind.RULE) and not item.frames:
        raise EdgewatchError("This item has no frame to draw on.")
    if item.frames and len({frame_of(item, check.frame_id).id for check in checks}) < len(checks):
        raise EdgewatchError("A verdict can check each frame only once.")


def frame_of(item: ItemRow, frame_id: str | None) -> FrameRow:
    if frame := next((frame for frame in item.frames if frame_id in (None, frame.id)), None):
        return frame
    raise ConflictError("That frame is not one of this item's. A better one may have replaced it: look again.")


def _checked(
    kind: VerdictKind,
    frames: list[FrameRow],
    checks: Sequence[Check],
    camera: CameraSettings,
    questioned: LabelRow | None,
) -> list[Check]:
    if kind in (VerdictKind.NORMAL, VerdictKind.SEEN) or not frames:
        return []
    if kind == VerdictKind.NOTHING:
        if questioned:
            return []
        return [nothing_there(frames[0], confident_boxes(frames[0]), frames[0].classes or camera.look_for)]
    completed_checks = []
    for frame, check in zip(frames, checks, strict=True):
        shown = Check(frame.id, confident_boxes(frame), frame.classes, [camera.crop])
        if questioned:
            shown = Check(frame.id, questioned.boxes, questioned.classes, questioned.areas)
        completed_checks.append(completed(replace(check, frame_id=frame.id), shown))
    return completed_checks


def _make_rule(
    session: Session,
    verdict: VerdictRow,
    frame: FrameRow,
    camera: CameraSettings,
    settings: RuleSettings,
    example: Box | None,
) -> Check:
    zone = camera.zones.get(settings.zone) if isinstance(settings.zone, str) else settings.zone
    things = [example] if example else things_of_rule(frame, settings.label, zone)
    # A flagged region will do to match by appearance, but is too loose to be a label.
    example_xyxy = next((list(box) for box in things + [region["xyxy"] for region in frame.regions]), None)
    rule = RuleRow(camera=frame.camera, frame_id=frame.id, example_xyxy=example_xyxy, created_by=verdict.user)
    save_rule(session, rule, settings)
    verdict.rule_id = rule.id
    if settings.label is None:
        return Check()
    return Check(frame.id, [{"label": settings.label, "xyxy": box} for box in things], [settings.label], things)


def _add_label(session: Session, verdict: VerdictRow, check: Check) -> None:
    label = LabelRow(frame_id=check.frame_id, boxes=check.boxes, classes=check.classes, areas=check.areas)
    label.verdict_id, label.time = verdict.id, verdict.time
    session.add(label)
    replaced = questioned_label(session, verdict.item)
    if replaced and replaced.withdrawn_at is None and verdict.kind != VerdictKind.RULE:
        replaced.withdrawn_at = verdict.time


def drop_unused_classes(session: Session, camera: CameraRow, classes: list[str]) -> None:
    """Stops looking for those of `classes` that no label and no rule uses."""
    labels = select(LabelRow.boxes).join(FrameRow).where(FrameRow.camera == camera.name)
    used = {box["label"] for boxes in session.scalars(labels.where(LabelRow.withdrawn_at.is_(None))) for box in boxes}
    used |= {rule.settings.get("label") for rule in camera_rules(session, camera.name)}
    kept = [name for name in camera.edited.get("look_for", []) if name in used or name not in classes]
    camera.edited = camera.edited | {"look_for": kept}
    tell_runner(session, camera.name)
