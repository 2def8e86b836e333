"""A camera's outages and faults, and the change to a new view."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Protocol

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from edgewatch.core.types import FAULTS, Floats
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.cameras import aligned_config, ensure_camera, tell_runner
from edgewatch.storage.database.masks import after_move, earlier_views, moved_outline
from edgewatch.storage.database.records import MOVE, OUTAGE, VIEW, StoredMove, StoredOutage, StoredView
from edgewatch.storage.database.rules import camera_rules
from edgewatch.storage.database.tables.watching import REASON_BITS, CameraRow, ItemRow, OutageRow
from edgewatch.storage.journal.journal import Record

OUTAGES_KEPT = 1000
"""For each camera."""


class Moved(Protocol):
    """How a camera has moved."""

    @property
    def matrix(self) -> list[list[float]]: ...


def outage_record(camera: str, start: datetime, end: datetime, why: str) -> Record:
    return Record.of(OUTAGE, StoredOutage(camera, start, end, why))


def view_record(camera: str, view_id: str, move: Moved | None) -> Record:
    """With a `move`, all that is drawn on the camera follows it."""
    return Record.of(VIEW, StoredView(camera, view_id, move.matrix if move else None))


def moved_record(camera: str, move: Moved) -> Record:
    """Has the camera's masks also cover where their areas went, for good."""
    return Record.of(MOVE, StoredMove(camera, utc_now(), move.matrix))


def apply_move(session: Session, move: StoredMove) -> None:
    camera = ensure_camera(session, move.camera)
    session.refresh(camera, with_for_update={"key_share": True})
    camera.edited = after_move(camera.configured, camera.edited, move.matrix, move.time)
    tell_runner(session, camera.name)


def apply_outage(session: Session, outage: StoredOutage) -> None:
    session.merge(OutageRow(**vars(outage)))
    session.flush()
    of_camera = OutageRow.camera == outage.camera
    starts = select(OutageRow.start).where(of_camera).order_by(OutageRow.start.desc())
    if too_old := session.scalar(starts.offset(OUTAGES_KEPT).limit(1)):
        session.execute(delete(OutageRow).where(of_camera, OutageRow.start <= too_old))


def apply_view(session: Session, view: StoredView) -> None:
    camera = ensure_camera(session, view.camera)
    session.refresh(camera, with_for_update={"key_share": True})
    if camera.view_id == view.view_id:
        return
    camera.edited = camera.edited | {"earlier_views": earlier_views(camera.edited, camera.view_id, view.matrix)}
    camera.view_id = view.view_id
    if view.matrix:
        _realign(session, camera, view.matrix)
    tell_runner(session, camera.name)


def recent_outages(session: Session, camera: str, count: int) -> Sequence[OutageRow]:
    outages = select(OutageRow).where(OutageRow.camera == camera)
    return session.scalars(outages.order_by(OutageRow.start.desc()).limit(count)).all()


def recent_faults(session: Session, camera: str, count: int) -> Sequence[ItemRow]:
    is_fault = ItemRow.reason_bits.bitwise_and(sum(REASON_BITS[fault] for fault in FAULTS)) > 0
    faults = select(ItemRow).where(ItemRow.camera == camera, is_fault)
    return session.scalars(faults.order_by(ItemRow.ongoing.desc(), ItemRow.time.desc()).limit(count)).all()


def _realign(session: Session, camera: CameraRow, matrix: list[list[float]]) -> None:
    written, aligned, edited = camera.configured, aligned_config(camera), camera.edited
    pairs = zip(_outlines(written), _outlines(aligned), strict=True)
    realigned = [[old, moved_outline(now, matrix)] for old, now in pairs]
    realigned.append([written["crop"], _moved_crop(aligned["crop"], np.array(matrix))])
    camera.edited = edited | {
        "zones": {name: moved_outline(zone, matrix) for name, zone in edited.get("zones", {}).items()},
        "ignore": [moved_outline(area, matrix) for area in edited.get("ignore", [])],
        "realigned": realigned,
    }
    for rule in camera_rules(session, camera.name):
        rule.view_id = camera.view_id
        if isinstance(zone := rule.settings.get("zone"), list):
            rule.settings = rule.settings | {"zone": moved_outline(zone, matrix)}


def _moved_crop(xyxy: Sequence[float], matrix: Floats) -> list[float]:
    """Of the same size, and still inside the frame."""
    corners = np.reshape(xyxy, (2, 2))
    middle = corners.mean(axis=0)
    step = (matrix[:, :2] @ middle + matrix[:, 2] - middle).clip(-corners[0], 1 - corners[1])
    return (corners + step).clip(0, 1).round(5).ravel().tolist()


def _outlines(configured: dict[str, Any]) -> list[Any]:
    of_rules = [rule["zone"] for rule in configured["rules"] if isinstance(rule["zone"], list)]
    return [*configured["zones"].values(), *configured["ignore"], *of_rules]
