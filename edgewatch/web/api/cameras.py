"""Cameras: how they are doing, what they look for, and their zones."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy.orm import Session

from edgewatch.cameras.editing import config_keys, present_settings, stored_source
from edgewatch.config.base import Fraction, Name
from edgewatch.core.types import Size
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database import registry
from edgewatch.storage.database.camera_edits import cameras_with_frames, edit_camera, newest_frame
from edgewatch.storage.database.cameras import CameraStatus, aligned_config, get_camera
from edgewatch.storage.database.distance_history import distance_history
from edgewatch.storage.database.review import ItemFilter, count_items, open_items_by_camera
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.encryption import SecretBox
from edgewatch.web.api.shapes import (
    Corners,
    Shape,
    Xyxy,
    box_in_pixels,
    outline_in_fractions,
    outline_in_pixels,
    refuse_if_changed,
    revision_of,
)
from edgewatch.web.context import Admin, Context, Site

router = APIRouter(tags=["Cameras"])

_RUNNER_SILENCE = timedelta(seconds=30)
_UNKNOWN_SIZE = (1, 1)
_CHOSEN = ("interval", "items_per_day", "indoor", "ptz", "history", "clips", "follow", "check_certificate")


class Marks(Shape):
    look_for: list[Name] = Field([], max_length=200)
    word_thresholds: dict[Name, Fraction] = Field({}, max_length=200)
    """For a word in `look_for`, the confidence from which its boxes count."""
    zones: dict[Name, Corners] = Field({}, max_length=100)
    ignore: list[Corners] = Field([], max_length=100)
    privacy_masks: list[Corners] = Field([], max_length=100)


class MarksChange(Marks):
    revisions: dict[str, str] = Field({}, max_length=100)
    """The camera's, as you read them. If a field that you send has changed since, the answer is 412."""


class Camera(Shape):
    id: str
    """It stays the same when the camera is renamed."""
    name: str
    paused: bool
    source: str | None
    """Without its secrets. Null unless the camera was added through the pages, the API or `cameras add`."""
    needs_source: bool
    """Its source was encrypted with a key that this server lacks, as after a restore, and must be given again."""
    config_keys: list[str] | None
    """The settings that the config file gives it, and that can be changed only there. Null if it is not named there."""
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
    items_per_day: int
    indoor: bool
    ptz: bool
    history: bool
    clips: bool
    follow: bool
    check_certificate: bool
    crop: Xyxy
    look_for: list[str]
    configured: Marks
    """From the config file."""
    edited: Marks
    """Made in the pages, in addition."""
    revisions: dict[str, str]
    """For each thing that can be edited, a text that changes whenever that does."""


class Distance(Shape):
    time: datetime
    distance: float
    """The largest of the samples that this point stands for."""
    threshold: float


def is_watched(camera: CameraRow) -> bool:
    is_reported = camera.status_time is not None and utc_now() - camera.status_time < _RUNNER_SILENCE
    return is_reported and not (camera.paused or camera.removed)


def size_of(session: Session, camera: CameraRow) -> Size:
    if size_wh := camera.status.get("size_wh"):
        return size_wh[0], size_wh[1]
    frame = newest_frame(session, camera)
    return (frame.width, frame.height) if frame else _UNKNOWN_SIZE


def sizes_of(session: Session, cameras: list[CameraRow]) -> list[Size]:
    """As `size_of`, without two queries for each camera that has never given a picture."""
    with_frames = cameras_with_frames(session, [one.name for one in cameras if not one.status.get("size_wh")])
    return [
        size_of(session, camera) if camera.status.get("size_wh") or camera.name in with_frames else _UNKNOWN_SIZE
        for camera in cameras
    ]


@router.get("/cameras")
def list_cameras(site: Site) -> list[Camera]:
    """Every camera that has not been removed."""
    with site.store.reading() as session:
        open_items = open_items_by_camera(session)
        cameras, box = registry.list_cameras(session), SecretBox(site.settings)
        sized = zip(cameras, sizes_of(session, cameras), strict=True)
    return [_describe(site, box, camera, size_wh, open_items.get(camera.name, 0)) for camera, size_wh in sized]


@router.get("/cameras/{name:path}/status")
def get_camera_status(name: str, site: Site) -> Camera:
    """One camera."""
    with site.store.reading() as session:
        camera, open_items = get_camera(session, name), count_items(session, ItemFilter(camera=name))
        return _describe(site, SecretBox(site.settings), camera, size_of(session, camera), open_items)


@router.patch("/cameras/{name:path}/settings")
def change_camera(name: str, marks: MarksChange, site: Site, _: Admin) -> Camera:
    """Admins only. Each field that is sent replaces that of `edited`."""
    with site.store.writing() as session:
        camera = get_camera(session, name)
        session.refresh(camera, with_for_update={"key_share": True})
        size_wh = size_of(session, camera)
        stored = {
            "look_for": list(dict.fromkeys(marks.look_for)),
            "word_thresholds": marks.word_thresholds,
            "zones": {zone: outline_in_fractions(corners, size_wh) for zone, corners in marks.zones.items()},
            "ignore": [outline_in_fractions(corners, size_wh) for corners in marks.ignore],
            "privacy_masks": [outline_in_fractions(corners, size_wh) for corners in marks.privacy_masks],
        }
        changes = {field: value for field, value in stored.items() if field in marks.model_fields_set}
        current = revisions_of(camera)
        for field in changes:
            refuse_if_changed(marks.revisions.get(field), current[field], f"these settings of {name}")
        edit_camera(session, camera, changes)
    return get_camera_status(name, site)


@router.get("/cameras/{name:path}/distances")
def list_distances(name: str, site: Site, hours: Annotated[float, Query(gt=0, le=87600)] = 24) -> list[Distance]:
    """Distance and threshold over the hours up to the camera's last sample, in about 360 points."""
    with site.store.reading() as session:
        history = distance_history(session, get_camera(session, name).name, timedelta(hours=hours))
    return [Distance(time=time, distance=distance, threshold=threshold) for time, distance, threshold in history]


def _describe(site: Context, box: SecretBox, camera: CameraRow, size_wh: Size, open_items: int) -> Camera:
    settings, status = present_settings(camera, site.settings), CameraStatus(**camera.status)
    # The stored status goes stale while the store takes no writes, but the camera is still watched.
    if held_up := site.why_not_saving() if camera.name in site.live else None:
        status.problem = held_up
    return Camera(
        id=camera.id,
        name=camera.name,
        paused=camera.paused,
        source=camera.shown_source,
        needs_source=bool(camera.sealed_source) and stored_source(camera, box) is None,
        config_keys=config_keys(camera, site.settings),
        watched=is_watched(camera) or bool(held_up),
        live=camera.name in site.live,
        has_broker=site.settings.mqtt is not None if camera.name in site.live else None,
        status=status,
        open_items=open_items,
        size_wh=size_wh,
        **{key: getattr(settings, key) for key in _CHOSEN},
        crop=box_in_pixels(settings.crop, size_wh),
        look_for=settings.look_for,
        configured=_marks(aligned_config(camera), size_wh),
        edited=_marks(camera.edited, size_wh),
        revisions=revisions_of(camera),
    )


def revisions_of(camera: CameraRow) -> dict[str, str]:
    stored = {field: camera.edited.get(field) or None for field in Marks.model_fields}
    stored |= {key: camera.chosen.get(key) for key in (*_CHOSEN, "crop")} | {"source": camera.sealed_source}
    return {key: revision_of(value) for key, value in stored.items()}


def _marks(stored: dict[str, Any], size_wh: Size) -> Marks:
    return Marks(
        look_for=stored.get("look_for", []),
        word_thresholds=stored.get("word_thresholds", {}),
        zones={name: outline_in_pixels(outline, size_wh) for name, outline in stored.get("zones", {}).items()},
        ignore=[outline_in_pixels(outline, size_wh) for outline in stored.get("ignore", [])],
        privacy_masks=[outline_in_pixels(outline, size_wh) for outline in stored.get("privacy_masks", [])],
    )
