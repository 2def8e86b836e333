"""Reviewed items of each kind, and a look at what a store still holds."""

from sqlalchemy import select, update

from edgewatch.config import RuleSettings
from edgewatch.core.types import VerdictKind
from edgewatch.core.wall_clock import utc_now
from edgewatch.review.verdicts import give_verdict
from edgewatch.storage.database.tables.watching import CommandRow
from tests.support.review import add_item, detection


def reviewed(store, kind, *, followed=True, **columns):
    """`right` leaves a label, `rule` a rule that matches by appearance, and `normal` neither."""
    item_id = add_item(store, detections=[detection("car", (0.1, 0.1, 0.3, 0.5))], **columns)
    rule = RuleSettings(name=f"like {item_id}") if kind == "rule" else None
    with store.writing() as session:
        give_verdict(session, item_id, VerdictKind(kind), "ada", rule=rule)
        if followed:
            session.execute(update(CommandRow).values(done_at=utc_now()))
    return item_id


def stored(store, column):
    with store.reading() as session:
        return list(session.scalars(select(column)))
