"""The review list as the rows that `edgewatch queue list` prints."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, load_only

from edgewatch.core.geometry import to_pixels
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.review import ItemFilter, list_items
from edgewatch.storage.database.tables.watching import FrameRow


def item_rows(session: Session, wanted: ItemFilter) -> list[dict[str, Any]]:
    """In the list's order. `regions` are those of the item's main frame, in its pixels."""
    if wanted.camera is not None:
        get_camera(session, wanted.camera)
    items = list_items(session, wanted)
    regions: dict[str | None, list[dict[str, Any]]] = {}
    columns = load_only(FrameRow.item_id, FrameRow.regions, FrameRow.width, FrameRow.height)
    frames = select(FrameRow).options(columns).order_by(FrameRow.rank.desc())
    for some in batches([item.id for item in items]):
        regions |= {
            frame.item_id: _regions(frame) for frame in session.scalars(frames.where(FrameRow.item_id.in_(some)))
        }
    return [
        {
            "id": item.id,
            "camera": item.camera,
            "time": item.time.isoformat(),
            "last_seen": item.last_seen.isoformat(),
            "reasons": item.reasons,
            "novelty": round(item.novelty, 4),
            "priority": round(item.priority, 4),
            "change": item.change,
            "title": item.title,
            "regions": regions.get(item.id, []),
        }
        for item in items
    ]


def _regions(frame: FrameRow) -> list[dict[str, Any]]:
    boxes = to_pixels([region["xyxy"] for region in frame.regions], (frame.width, frame.height)).round().astype(int)
    return [
        {"xyxy": box, "novelty": round(region["novelty"], 3)}
        for box, region in zip(boxes.tolist(), frame.regions, strict=True)
    ]
