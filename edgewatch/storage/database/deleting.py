"""Deleting media, frames and items with all that hangs on them. The caller deletes the files after the commit."""

from collections.abc import Iterable

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.rules import delete_rule
from edgewatch.storage.database.tables.learning import RecheckRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.review import LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import CommandRow, FrameRow, ItemRow, RuleRow


def delete_frames(session: Session, frame_ids: Iterable[str]) -> list[str]:
    """Deletes frames with their labels and the rules that match by them. Returns the keys of the unused files."""
    unused: set[str] = set()
    for ids in batches(frame_ids):
        pairs = session.execute(select(FrameRow.image, FrameRow.ordinary_image).where(FrameRow.id.in_(ids)))
        keys = {key for pair in pairs for key in pair if key}
        for rule in session.scalars(select(RuleRow).where(RuleRow.frame_id.in_(ids))).all():
            rule.frame_id = rule.example_xyxy = None
            if rule.settings.get("label") is None and rule.settings.get("when") is None:
                delete_rule(session, rule)
        session.execute(delete(LabelRow).where(LabelRow.frame_id.in_(ids)))
        session.execute(update(VerdictRow).where(VerdictRow.frame_id.in_(ids)).values(frame_id=None))
        session.execute(delete(FrameRow).where(FrameRow.id.in_(ids)))
        for column in (FrameRow.image, FrameRow.ordinary_image):
            keys -= set(session.scalars(select(column).where(column.in_(keys))))
        session.execute(delete(MediaRow).where(MediaRow.key.in_(keys)))
        unused |= keys
    return sorted(unused)


def delete_media(session: Session, keys: Iterable[str]) -> list[str]:
    """Deletes pictures and clips, and the frames that show them. Returns the keys of the unused files."""
    unused = []
    for some in batches(keys):
        unused += some + delete_frames(session, session.scalars(select(FrameRow.id).where(FrameRow.image.in_(some))))
        of_them = update(FrameRow).where(FrameRow.ordinary_image.in_(some))
        session.execute(of_them.values(ordinary_image=None, ordinary_time=None))
        session.execute(delete(MediaRow).where(MediaRow.key.in_(some)))
    return unused


def delete_items(session: Session, item_ids: Iterable[str]) -> list[str]:
    """Deletes items with their pictures, clips and verdicts. Returns the keys of the unused files."""
    unused = []
    for ids in batches(item_ids):
        unused += delete_frames(session, session.scalars(select(FrameRow.id).where(FrameRow.item_id.in_(ids))))
        unused += delete_media(session, session.scalars(select(MediaRow.key).where(MediaRow.item_id.in_(ids))))
        verdicts = select(VerdictRow.id).where(VerdictRow.item_id.in_(ids))
        about_them = CommandRow.payload["verdict_id"].as_string().in_(verdicts)
        session.execute(delete(CommandRow).where(CommandRow.done_at.is_(None), about_them))
        session.execute(delete(VerdictRow).where(VerdictRow.item_id.in_(ids)))
        session.execute(delete(RecheckRow).where(RecheckRow.item_id.in_(ids)))
        session.execute(delete(ItemRow).where(ItemRow.id.in_(ids)))
    return unused
