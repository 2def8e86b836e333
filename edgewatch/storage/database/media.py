"""Finding the before, after and clip of items."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.storage.database.tables.media import MediaKind, MediaRow


def item_media(session: Session, item_ids: Sequence[str]) -> dict[tuple[str | None, MediaKind], MediaRow]:
    """The items' media by the item's id and the kind. An item has at most one of each kind."""
    rows = session.scalars(select(MediaRow).where(MediaRow.item_id.in_(item_ids)))
    return {(row.item_id, MediaKind(row.kind)): row for row in rows}
