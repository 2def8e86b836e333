"""Erasing an item or a time range for good."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query

from edgewatch.storage import erasing
from edgewatch.storage.runner_privacy import erase
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Context, Site

router = APIRouter(tags=["Erasing"])

DryRun = Annotated[bool, Query(description="Only say what would be erased.")]


class TimeRange(Shape):
    since: datetime
    until: datetime
    """Both are included. Without an offset they are in the site's time zone."""


class Erased(Shape):
    items: int
    frames: int
    labels: int
    history_pictures: int
    rules: list[str]
    """Those that match by appearance, and go with their frame."""
    summary: str
    command_id: int | None
    """`/api/commands/{id}` is done once the camera's runner has erased its part too. Null in a dry run."""


@router.post("/items/{item_id}/erase")
def erase_item(item_id: str, site: Site, admin: Admin, dry_run: DryRun = False) -> Erased:
    """Admins only. Erases the item with its frames, verdicts and labels, and the reference's samples of its time."""
    return _erase(site, erasing.of_item(site.store, item_id), admin.name, dry_run)


@router.post("/cameras/{name:path}/erase")
def erase_time_range(name: str, times: TimeRange, site: Site, admin: Admin, dry_run: DryRun = False) -> Erased:
    """Admins only. Erases every picture that the camera took in that time, with the labels on them."""
    erasure = erasing.of_range(site.store, name, times.since, times.until, site.settings.timezone)
    return _erase(site, erasure, admin.name, dry_run)


def _erase(site: Context, erasure: erasing.Erasure, user: str, dry_run: bool) -> Erased:
    extent = erasing.extent_of(site.store, erasure)
    return Erased(
        **asdict(extent), summary=str(extent), command_id=None if dry_run else erase(site.store, erasure, user)
    )
