"""Cameras: how they are doing, what they look for, and their zones."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.config.base import Name
from edgewatch.core.types import Size
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.camera_edits import edit_camera, newest_frame
from edgewatch.storage.database.cameras import CameraStatus, aligned_config, effective_settings, get_camera
from edgewatch.storage.database.distance_history import distance_history
from edgewatch.storage.database.review import ItemFilter, count_items, open_items_by_camera
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.web.api.shapes import Corners, Shape, Xyxy, box_in_pixels, outline_in_fractions, outline_in_pixels
from edgewatch.web.context import Admin, Context, Site

router = APIRouter(tags=["Cameras"])

_RUNNER_SILENCE = timedelta(seconds=30)


class Marks(Shape):
    look_for: list[Name] = Field([], max_length=200)
    zones: dict[Name, Corners] = Field({}, max_length=100)
    ignore: list[Corners] = Field([], max_length=100)
    privacy_masks: list[Corners] = Field([], max_length=100)


class Camera(Shape):
    name: str
    watched: bool
    """Whether a runner has reported on it in the last 30 seconds. If not, `status` is its last word."""
    live: bool
    """Whether this server can show it live."""
    has_broker: bool | None
    """Whether its alerts go to an MQTT broker. Null where another process watches it."""
    status: CameraStatus
    open_items: int
    size_wh: Size
    """What pixels are counted in. [1, 1] until the camera has given a frame."""
    interval: float
    crop: Xyxy
    look_for: list[str]
    configured: Marks
    """From the config file."""
    edited: Marks
    """Made in the pages, in addition."""


class Distance(Shape):
    time: datetime
    distance: float
    """The largest of the samples that this point stands for."""
    threshold: float


def is_watched(camera: CameraRow) -> bool:
    return camera.status_time is not None and utc_now() - camera.status_time < _RUNNER_SILENCE


def size_of(session: Session, camera: CameraRow) -> Size:
    if size_wh := CameraStatus(**camera.status).size_wh:
        return size_wh
    frame = newest_frame(session, camera)
    return (frame.width, frame.height) if frame else (1, 1)


@router.get("/cameras")
def list_cameras(site: Site) -> list[Camera]:
    """Every camera in the store."""
    with site.store.reading() as session:
        open_items = open_items_by_camera(session)
        cameras = session.scalars(select(CameraRow).order_by(CameraRow.name)).all()
        return [_describe(session, site, camera, open_items.get(camera.name, 0)) for camera in cameras]


@router.get("/cameras/{name:path}/status")
def get_camera_status(name: str, site: Site) -> Camera:
    """One camera."""
    with site.store.reading() as session:
        return _describe(session, site, get_camera(session, name), count_items(session, ItemFilter(camera=name)))


@router.patch("/cameras/{name:path}/settings")
def change_camera(name: str, marks: Marks, site: Site, _: Admin) -> Camera:
    """Admins only. Each field that is sent replaces that of `edited`."""
    with site.store.writing() as session:
        camera = get_camera(session, name)
        session.refresh(camera, with_for_update={"key_share": True})
        size_wh = size_of(session, camera)
        stored = {
            "look_for": list(dict.fromkeys(marks.look_for)),
            "zones": {zone: outline_in_fractions(corners, size_wh) for zone, corners in marks.zones.items()},
            "ignore": [outline_in_fractions(corners, size_wh) for corners in marks.ignore],
            "privacy_masks": [outline_in_fractions(corners, size_wh) for corners in marks.privacy_masks],
        }
        edit_camera(session, camera, {field: stored[field] for field in marks.model_fields_set})
    return get_camera_status(name, site)


@router.get("/cameras/{name:path}/distances")
def list_distances(name: str, site: Site, hours: Annotated[float, Query(gt=0, le=87600)] = 24) -> list[Distance]:
    """Distance and threshold over the hours up to the camera's last sample, in about 360 points."""
    with site.store.reading() as session:
        history = distance_history(session, get_camera(session, name).name, timedelta(hours=hours))
    return [Distance(time=time, distance=distance, threshold=threshold) for time, distance, threshold in history]


def _describe(session: Session, site: Context, camera: CameraRow, open_items: int) -> Camera:
    settings, size_wh = effective_settings(camera), size_of(session, camera)
    status = CameraStatus(**camera.status)
    # The stored status goes stale while the store takes no writes, but the camera is still watched.
    if held_up := site.why_not_saving() if camera.name in site.live else None:
        status.problem = held_up
    return Camera(
        name=camera.name,
        watched=is_watched(camera) or bool(held_up),
        live=camera.name in site.live,
        has_broker=site.settings.mqtt is not None if camera.name in site.live else None,
        status=status,
        open_items=open_items,
        size_wh=size_wh,
        interval=settings.interval,
        crop=box_in_pixels(settings.crop, size_wh),
        look_for=settings.look_for,
        configured=_marks(aligned_config(camera), size_wh),
        edited=_marks(camera.edited, size_wh),
    )


def _marks(stored: dict[str, Any], size_wh: Size) -> Marks:
    return Marks(
        look_for=stored.get("look_for", []),
        zones={name: outline_in_pixels(outline, size_wh) for name, outline in stored.get("zones", {}).items()},
        ignore=[outline_in_pixels(outline, size_wh) for outline in stored.get("ignore", [])],
        privacy_masks=[outline_in_pixels(outline, size_wh) for outline in stored.get("privacy_masks", [])],
    )
