"""Cameras as the store knows them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from edgewatch.config import CameraSettings
from edgewatch.core.types import Reason
from edgewatch.storage.database.masks import camera_masks
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.errors import NotFoundError

RuleStatus = Literal["active", "clear", "blind"]


class CameraStatus(BaseModel):
    """What a runner last reported. None means unknown."""

    runner: str | None = None
    """Its name and machine, where several share the database."""
    up: bool = False
    problem: str | None = None
    faults: list[Reason] | None = None
    """Those that are ongoing, `offline` first."""
    simulated: bool = False
    learning: bool = True
    sample_time: datetime | None = None
    size_wh: tuple[int, int] | None = None
    distance: float | None = None
    threshold: float | None = None
    reference_size: int = 0
    coverage: list[list[int]] = []
    """Reference samples by local month (12 rows) and hour (24 columns)."""
    model: str | None = None
    detector_problem: str | None = None
    stock_classes: list[str] = []
    counts: dict[str, dict[str, int]] | None = None
    """By zone, with "" for the whole frame, then by class."""
    rules: dict[str, RuleStatus] = {}
    """By the rule's name."""
    cpu_share: float | None = None
    """The cores that this camera has lately used."""
    late_share: float | None = None
    """The share of its recent samples that were late or dropped."""
    second_look_problem: str | None = None
    word_notes: dict[str, str] = {}
    """By word, why it is unreliable or cannot be looked for."""


def get_camera(session: Session, name: str) -> CameraRow:
    if camera := session.get(CameraRow, name):
        return camera
    known = (
        ", ".join(session.scalars(select(CameraRow.name).where(~CameraRow.removed).order_by(CameraRow.name)))
        or "none yet"
    )
    raise NotFoundError(f"There is no camera named {name!r}. Cameras: {known}.")


def ensure_camera(session: Session, name: str) -> CameraRow:
    camera = session.get(CameraRow, name)
    if camera is None:
        session.add(camera := CameraRow(name=name))
        session.flush()
    return camera


def aligned_config(camera: CameraRow) -> dict[str, Any]:
    """The configured settings in the camera's present view. An outline rewritten since a move is taken as it is."""
    configured, pairs = camera.configured, camera.edited.get("realigned")
    if not pairs:
        return configured

    def aligned(written: Any) -> Any:
        return next((now for before, now in pairs if before == written), written)

    return configured | {
        "crop": aligned(configured["crop"]),
        "zones": {name: aligned(zone) for name, zone in configured["zones"].items()},
        "ignore": list(map(aligned, configured["ignore"])),
        "rules": [rule | {"zone": aligned(rule["zone"])} for rule in configured["rules"]],
    }


def effective_settings(camera: CameraRow) -> CameraSettings:
    """The configured settings with what was added in the pages. `source` is blank: it never enters the store."""
    configured, edited = aligned_config(camera), camera.edited
    merged: dict[str, Any] = {
        "source": "",
        "look_for": list(dict.fromkeys(configured.get("look_for", []) + edited.get("look_for", []))),
        "ignore": configured.get("ignore", []) + edited.get("ignore", []),
        "zones": edited.get("zones", {}) | configured.get("zones", {}),
    }
    if thresholds := edited.get("word_thresholds"):
        merged["word_thresholds"] = configured.get("word_thresholds", {}) | thresholds
    # The config's limit on their number is not for the sum.
    masks = [[(x, y) for x, y in mask] for mask in camera_masks(configured, edited)]
    return CameraSettings(**configured | merged).model_copy(update={"privacy_masks": masks})


def add_classes(session: Session, camera: CameraRow, classes: list[str]) -> None:
    known = effective_settings(camera).look_for
    if new := [name for name in dict.fromkeys(classes) if name not in known]:
        camera.edited = camera.edited | {"look_for": camera.edited.get("look_for", []) + new}
        tell_runner(session, camera.name)


def tell_runner(session: Session, camera: str) -> None:
    """Have the runner reload this camera's classes, zones, rules and model."""
    session.execute(update(CameraRow).where(CameraRow.name == camera).values(revision=CameraRow.revision + 1))
