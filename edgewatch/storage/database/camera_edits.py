"""Changes that people make to a camera in the pages."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.storage.database.cameras import effective_settings, tell_runner
from edgewatch.storage.database.rules import camera_rules
from edgewatch.storage.database.tables.watching import CameraRow, FrameRow, ItemRow
from edgewatch.storage.errors import ConflictError


def edit_camera(session: Session, camera: CameraRow, changes: dict[str, Any]) -> None:
    """Replaces those parts of `edited`, unless a rule depends on what would go."""
    if taken := changes.get("zones", {}).keys() & camera.configured.get("zones", {}).keys():
        raise ConflictError(f"The zone {min(taken)!r} is in the config file, and can be changed only there.")
    before = effective_settings(camera)
    camera.edited = camera.edited | changes
    after = effective_settings(camera)
    rules = [rule.settings for rule in camera_rules(session, camera.name)] + [rule.model_dump() for rule in after.rules]
    for rule in rules:
        zone, label = rule.get("zone"), rule.get("label")
        if isinstance(zone, str) and zone in before.zones and zone not in after.zones:
            raise ConflictError(f"The rule {rule['name']!r} uses the zone {zone!r}. Change the rule first.")
        if label in before.look_for and label not in after.look_for:
            raise ConflictError(f"The rule {rule['name']!r} looks for {label!r}. Change the rule first.")
    tell_runner(session, camera.name)


def cameras_with_frames(session: Session, among: list[str]) -> set[str]:
    has_frames = select(FrameRow.id).where(FrameRow.camera == CameraRow.name).exists()
    return set(session.scalars(select(CameraRow.name).where(CameraRow.name.in_(among), has_frames)))


def newest_frame(session: Session, camera: CameraRow) -> FrameRow | None:
    """A picture of the camera's present view, to draw on when the camera is not watched from here."""
    of_view = select(FrameRow).where(FrameRow.camera == camera.name, FrameRow.view_id == camera.view_id)
    # Items are indexed by time, and frames are not.
    recent = select(ItemRow.id).where(ItemRow.camera == camera.name).order_by(ItemRow.time.desc()).limit(20)
    of_recent = select(FrameRow).where(FrameRow.item_id.in_(recent), FrameRow.view_id == camera.view_id)
    return session.scalar(of_recent.order_by(FrameRow.time.desc()).limit(1)) or session.scalar(of_view.limit(1))
