"""Adding, changing, renaming, pausing and removing cameras, and the site's location."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from edgewatch.cameras import editing
from edgewatch.config import CameraSettings
from edgewatch.config.base import Name
from edgewatch.config.site import Location
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.settings import get_site_setting, set_site_setting
from edgewatch.storage.errors import ConflictError
from edgewatch.web.api.cameras import Camera, get_camera_status, revisions_of, size_of
from edgewatch.web.api.shapes import Shape, Xyxy, box_in_fractions, refuse_if_changed, revision_of
from edgewatch.web.api.sources import SourceChoice
from edgewatch.web.context import Admin, Site

router = APIRouter(tags=["Cameras"])


class Choices(Shape):
    interval: float | None = Field(None, ge=0.04, le=86400)
    """Seconds between samples."""
    items_per_day: int | None = Field(None, ge=1, le=1000)
    indoor: bool | None = None
    ptz: bool | None = None
    history: bool | None = None
    """Keep a small picture whenever the scene changes, for the timeline and search."""
    clips: bool | None = None
    """Keep a short video with each item."""
    follow: bool | None = None
    """The source is a folder that a recorder is writing to."""
    check_certificate: bool | None = None

    @property
    def chosen(self) -> dict[str, Any]:
        return self.model_dump(include=set(Choices.model_fields), exclude_none=True)


class NewCamera(Choices, SourceChoice):
    name: Name


class CameraChange(Choices, SourceChoice):
    name: Name | None = None
    """Renaming keeps the camera's masks, rules, reference, models and history."""
    paused: bool | None = None
    crop: Xyxy | None = None
    revisions: dict[str, str] = Field({}, max_length=100)
    """The camera's, as you read them. If something that you send has changed since, the answer is 412."""


class Removal(Shape):
    keep_data: bool
    """If so, its items and labels stay, and a camera that is added under the same name takes everything up again."""


class SiteLocation(Shape):
    location: Location | None
    in_config: bool = False
    """If so, it can be changed only there."""
    revision: str | None = None
    """Send it back as you read it. If the location has changed since, the answer is 412."""


@router.post("/cameras", status_code=201)
def add_camera(new: NewCamera, site: Site, _: Admin) -> Camera:
    """Admins only. A running daemon begins to watch it within a few seconds."""
    offered = new.opened(site)
    zones = CameraSettings.model_validate({"source": "", "zones": offered.zones}).model_dump(mode="json")["zones"]
    with site.store.writing() as session:
        chosen = offered.model_dump(include={"ptz"}, exclude_defaults=True) | new.chosen
        camera = editing.add_camera(session, site.settings, new.name, offered.source, chosen)
        camera.edited = camera.edited | {"zones": zones | camera.edited.get("zones", {})}
    return get_camera_status(new.name, site)


@router.patch("/cameras/{name:path}/setup")
def change_camera_setup(name: str, change: CameraChange, site: Site, _: Admin) -> Camera:
    """Admins only. Changes what is sent. What the config file sets is refused with 409."""
    has_source = any(getattr(change, key) for key in SourceChoice.model_fields)
    source = change.opened(site).source if has_source else None
    with site.store.writing() as session:
        camera = get_camera(session, name)
        session.refresh(camera, with_for_update=True)
        chosen = change.chosen
        if change.crop:
            chosen["crop"] = box_in_fractions(change.crop, size_of(session, camera))
        current = revisions_of(camera)
        for key in [*chosen, *(["source"] if source else [])]:
            refuse_if_changed(change.revisions.get(key), current[key], f"these settings of {name}")
        editing.change_camera(session, site.settings, camera, chosen, source)
        if change.paused is not None:
            camera.paused = change.paused
        session.flush()
        editing.rename_camera(session, site.settings, name, change.name or name)
    return get_camera_status(change.name or name, site)


@router.post("/cameras/{name:path}/remove", status_code=204)
def remove_camera(name: str, removal: Removal, site: Site, admin: Admin) -> None:
    """Admins only. A camera of the config file must be taken out there first."""
    editing.remove_camera(site.store, site.settings, name, admin.name, keep_data=removal.keep_data)


@router.get("/location")
def get_location(site: Site) -> SiteLocation:
    """Where the site is. With it, outdoor cameras compare pictures by the sun's position."""
    with site.store.reading() as session:
        stored = get_site_setting(session, "location")
    written = site.settings.location
    return SiteLocation(
        location=written or (Location(**stored) if stored else None),
        in_config=written is not None,
        revision=revision_of(stored),
    )


@router.put("/location")
def set_location(new: SiteLocation, site: Site, _: Admin) -> SiteLocation:
    """Admins only. Null removes it."""
    if site.settings.location:
        raise ConflictError("The config file sets the location, so it can be changed only there.")
    with site.store.writing() as session:
        refuse_if_changed(new.revision, revision_of(get_site_setting(session, "location")), "the location")
        set_site_setting(session, "location", new.location.model_dump() if new.location else None)
    return get_location(site)
