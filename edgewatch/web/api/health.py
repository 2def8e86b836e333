"""A camera's faults and outages, and accepting its new view."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from edgewatch.core.types import Reason, new_id
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.health import OUTAGES_KEPT, recent_faults, recent_outages
from edgewatch.storage.database.tables.watching import ItemRow
from edgewatch.web.api.commands import Progress, ask_runner
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Site

router = APIRouter(tags=["Cameras"])


class FaultRecord(Shape):
    fault: Reason
    item_id: str
    start: datetime
    end: datetime | None
    """Null while it goes on."""
    message: str
    shift: tuple[int, int] | None
    """For `moved`: how many pixels the middle of the scene has gone to the right and down."""


class Outage(Shape):
    start: datetime
    end: datetime
    why: str


class Health(Shape):
    faults: list[FaultRecord]
    """Those that go on, then the newest."""
    outages: list[Outage]
    """The times without pictures that were too short to be the fault `offline`, newest first."""


class NewView(Shape):
    how: Literal["realign", "new_reference"]


@router.get("/cameras/{name:path}/health")
def get_health(name: str, site: Site, limit: Annotated[int, Query(ge=1, le=OUTAGES_KEPT)] = 50) -> Health:
    """The camera's faults and its short outages, up to `limit` of each."""
    with site.store.reading() as session:
        get_camera(session, name)
        faults, outages = recent_faults(session, name, limit), recent_outages(session, name, limit)
    return Health(
        faults=list(map(_fault, faults)), outages=[Outage(start=o.start, end=o.end, why=o.why) for o in outages]
    )


@router.post("/cameras/{name:path}/view", status_code=202)
def accept_new_view(name: str, view: NewView, site: Site, _: Admin) -> Progress:
    """Admins only. Moves the zones, rules and reference with the camera, or starts a new reference.

    Result: `view_id`.
    """
    return ask_runner(site, name, Command.ACCEPT_VIEW, view_id=new_id(), realign=view.how == "realign")


def _fault(item: ItemRow) -> FaultRecord:
    return FaultRecord(
        fault=item.reasons[0],
        item_id=item.id,
        start=item.time,
        end=None if item.ongoing else item.last_seen,
        message=item.details.get("message", ""),
        shift=item.details.get("shift"),
    )
