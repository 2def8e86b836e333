"""A camera's outages and faults, and the change to a new view."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from edgewatch.analysis.health.movement import Move
from edgewatch.core.types import FAULTS
from edgewatch.storage.database.cameras import aligned_config, ensure_camera, tell_runner
from edgewatch.storage.database.rules import camera_rules
from edgewatch.storage.database.tables.watching import REASON_BITS, CameraRow, ItemRow, OutageRow
from edgewatch.storage.journal.journal import Record

OUTAGES_KEPT = 1000
"""For each camera."""


def outage_record(camera: str, start: datetime, end: datetime, why: str) -> Record:
    return Record("outage", {"camera": camera, "start": start, "end": end, "why": why})


def view_record(camera: str, view_id: str, move: Move | None) -> Record:
    """With a `move`, all that is drawn on the camera follows it."""
    return Record("view", {"camera": camera, "view_id": view_id, "matrix": move and move.matrix})


def apply_outage(session: Session, body: dict[str, Any]) -> None:
    session.merge(OutageRow(**body | {name: datetime.fromisoformat(body[name]) for name in ("start", "end")}))
    session.flush()
    of_camera = OutageRow.camera == body["camera"]
    starts = select(OutageRow.start).where(of_camera).order_by(OutageRow.start.desc())
    if too_old := session.scalar(starts.offset(OUTAGES_KEPT).limit(1)):
        session.execute(delete(OutageRow).where(of_camera, OutageRow.start <= too_old))


def apply_view(session: Session, body: dict[str, Any]) -> None:
    camera = ensure_camera(session, body["camera"])
    session.refresh(camera, with_for_update={"key_share": True})
    if camera.view_id == body["view_id"]:
        return
    camera.view_id = body["view_id"]
    if body["matrix"]:
        _realign(session, camera, Move(body["matrix"]))
    tell_runner(session, camera.name)


def recent_outages(session: Session, camera: str, count: int) -> Sequence[OutageRow]:
    outages = select(OutageRow).where(OutageRow.camera == camera)
    return session.scalars(outages.order_by(OutageRow.start.desc()).limit(count)).all()


def recent_faults(session: Session, camera: str, count: int) -> Sequence[ItemRow]:
    is_fault = ItemRow.reason_bits.bitwise_and(sum(REASON_BITS[fault] for fault in FAULTS)) > 0
    faults = select(ItemRow).where(ItemRow.camera == camera, is_fault)
    return session.scalars(faults.order_by(ItemRow.ongoing.desc(), ItemRow.time.desc()).limit(count)).all()


def _realign(session: Session, camera: CameraRow, move: Move) -> None:
    written, aligned, edited = camera.configured, aligned_config(camera), camera.edited
    realigned = [[old, move.outline(now)] for old, now in zip(_outlines(written), _outlines(aligned), strict=True)]
    realigned.append([written["crop"], list(move.box(aligned["crop"]))])
    camera.edited = edited | {
        "zones": {name: move.outline(zone) for name, zone in edited.get("zones", {}).items()},
        "ignore": [move.outline(area) for area in edited.get("ignore", [])],
        "realigned": realigned,
    }
    for rule in camera_rules(session, camera.name):
        rule.view_id = camera.view_id
        if isinstance(zone := rule.settings.get("zone"), list):
            rule.settings = rule.settings | {"zone": move.outline(zone)}


def _outlines(configured: dict[str, Any]) -> list[Any]:
    of_rules = [rule["zone"] for rule in configured["rules"] if isinstance(rule["zone"], list)]
    return [*configured["zones"].values(), *configured["ignore"], *of_rules]
