"""The daily digest."""

from datetime import date

from fastapi import APIRouter

from edgewatch.integrations.digest.message import digest_summary
from edgewatch.integrations.digest.summary import Digest, summarise
from edgewatch.storage.database.cameras import get_camera
from edgewatch.web.context import Site

router = APIRouter(tags=["Digest"])


class DigestWithSummary(Digest):
    summary: str
    """The day in one line."""


@router.get("/digest")
def get_digest(site: Site, day: date | None = None, camera: str | None = None) -> DigestWithSummary:
    """One day's top items, counts, faults, blind time and model changes.

    The default is yesterday or, if no camera was watched then, the day of the newest item.
    """
    timezone = site.settings.timezone
    with site.store.reading() as session:
        only = [get_camera(session, camera).name] if camera else []
        digest = summarise(session, timezone, day, only)
    return DigestWithSummary(**dict(digest), summary=digest_summary(digest))
