"""The review list, and one item with its frames."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.core.types import Change, Reason, Size
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.recordings import recording_url
from edgewatch.storage.database import review
from edgewatch.storage.database.cameras import effective_settings, get_camera
from edgewatch.storage.database.media import item_media
from edgewatch.storage.database.tables.media import MediaKind
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow, ItemState
from edgewatch.web.api.frames import FrameInPixels, RegionInPixels, describe_frame
from edgewatch.web.api.shapes import Shape, Verdict, box_in_pixels
from edgewatch.web.context import Site

router = APIRouter(tags=["Items"])


class ItemSummary(Shape):
    id: str
    camera: str
    time: datetime
    last_seen: datetime
    day: date
    """The site's day of `time`."""
    reasons: list[Reason]
    title: str | None
    """A short sentence that says what happened. Null where only its reasons do."""
    change: Change | None
    priority: float
    """What a day's list is sorted by, highest first."""
    novelty: float
    state: ItemState
    ongoing: bool
    alerted: bool
    details: dict[str, Any]
    frame_id: str | None = None
    """The most telling frame."""
    size_wh: Size | None = None
    regions: tuple[RegionInPixels, ...] = ()
    """What the item is about, in the pixels of that frame."""
    verdict: Verdict | None = None


class ItemPage(Shape):
    items: list[ItemSummary]
    total: int
    next: str | None
    """Pass it as `after` for the next page."""


class ItemMedia(Shape):
    time: datetime


class ItemDetail(ItemSummary):
    before: ItemMedia | None
    """The last picture before the change, at `items/{id}/before`."""
    after: ItemMedia | None
    """The first picture after it, at `items/{id}/after`."""
    clip: ItemMedia | None
    """The video around its beginning, at `items/{id}/clip`. `time` is that of its first frame."""
    recording_url: str | None
    """Frigate's recording of its beginning, where the settings name a Frigate."""
    frames: list[FrameInPixels]
    look_for: list[str]
    history: list[Verdict]
    """Every verdict, the undone ones too."""


@router.get("/items")
def list_items(
    site: Site,
    state: ItemState = ItemState.OPEN,
    camera: str | None = None,
    reason: Reason | None = None,
    change: Change | None = None,
    label: Annotated[str | None, Query(description="A class that is boxed in one of the item's frames.")] = None,
    day: date | None = None,
    since: Annotated[date | None, Query(description="The first day.")] = None,
    until: Annotated[date | None, Query(description="The last day.")] = None,
    accepted: Annotated[bool, Query(description="Only lasting changes that edgewatch itself accepted.")] = False,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    after: str | None = None,
) -> ItemPage:
    """The latest day first, and the highest priority first within a day."""
    state = ItemState.REVIEWED if accepted else state
    wanted = review.ItemFilter(state, camera, reason, day, accepted, change, label, since, until)
    with site.store.reading() as session:
        items = review.list_items(session, wanted, limit + 1, _position(after) if after else None)
        last = items[limit - 1] if len(items) > limit else None
        return ItemPage(
            items=_summaries(session, items[:limit]),
            total=review.count_items(session, wanted),
            next=f"{last.day}_{last.priority!r}_{last.id}" if last else None,
        )


@router.get("/items/{item_id}")
def get_item(item_id: str, site: Site) -> ItemDetail:
    """An item with its frames, boxes, heat maps and verdicts."""
    with site.store.reading() as session:
        item = review.get_item(session, item_id)
        questioned = review.questioned_label(session, item)
        frames = [describe_frame(session, frame, questioned) for frame in item.frames]
        media = {kind: ItemMedia.model_validate(row) for (_, kind), row in item_media(session, [item.id]).items()}
        camera = effective_settings(get_camera(session, item.camera))
        return ItemDetail(
            **dict(_summaries(session, [item])[0]),
            before=media.get(MediaKind.BEFORE),
            after=media.get(MediaKind.AFTER),
            clip=media.get(MediaKind.CLIP),
            frames=frames,
            recording_url=recording_url(site.settings.frigate, item.camera, camera, item.time),
            look_for=camera.look_for,
            history=[Verdict.model_validate(verdict) for verdict in review.verdict_history(session, item)],
        )


@router.post("/items/{item_id}/hold")
def hold_item(item_id: str, site: Site) -> ItemDetail:
    """Keeps the item's present frames for two hours, to draw on. Otherwise better ones may replace them."""
    with site.store.writing() as session:
        review.hold_frames(session, review.get_item(session, item_id, lock=True))
    return get_item(item_id, site)


@router.get("/items/{item_id}/similar")
def list_similar_items(item_id: str, site: Site) -> list[ItemSummary]:
    """Open items of the same camera and reasons that flag the same place, for a bulk verdict."""
    with site.store.reading() as session:
        return _summaries(session, review.similar_items(session, review.get_item(session, item_id)))


def _summaries(session: Session, items: Sequence[ItemRow]) -> list[ItemSummary]:
    frame_ids, verdicts = review.first_frames(session, items), review.standing_verdicts(session, items)
    summaries = [ItemSummary.model_validate(item) for item in items]
    columns = select(FrameRow.id, FrameRow.item_id, FrameRow.width, FrameRow.height, FrameRow.regions)
    frames = {frame.item_id: frame for frame in session.execute(columns.where(FrameRow.id.in_(frame_ids.values())))}
    for summary in summaries:
        if frame := frames.get(summary.id):
            summary.frame_id, summary.size_wh = frame.id, (size_wh := (frame.width, frame.height))
            summary.regions = tuple(
                RegionInPixels(xyxy=box_in_pixels(r["xyxy"], size_wh), novelty=r["novelty"]) for r in frame.regions
            )
        summary.verdict = Verdict.model_validate(verdicts[summary.id]) if summary.id in verdicts else None
    return summaries


def _position(after: str) -> tuple[date, float, str]:
    try:
        day, priority, item_id = after.split("_", 2)
        return date.fromisoformat(day), float(priority), item_id
    except ValueError:
        raise EdgewatchError("`after` must be the `next` of an earlier page.") from None
