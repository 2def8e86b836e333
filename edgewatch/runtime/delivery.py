"""A runner's writes are delivered to the store here, and a change that has lasted a week is given its verdict."""

from contextlib import suppress

from sqlalchemy.orm import Session

from edgewatch.core.types import VerdictKind
from edgewatch.review.verdicts import give_verdict
from edgewatch.storage.database.commands import Command, send
from edgewatch.storage.database.review import get_item, standing_verdicts
from edgewatch.storage.database.store import Store
from edgewatch.storage.delivery import deliver_writes
from edgewatch.storage.errors import ConflictError, NotFoundError
from edgewatch.storage.journal.journal import Journal


def deliver(journal: Journal, store: Store) -> None:
    """Empties the journal. If the store is locked or away this raises, and what was not delivered stays."""
    deliver_writes(journal, store, _absorb)


def _absorb(session: Session, item_id: str) -> None:
    with suppress(NotFoundError):
        item = get_item(session, item_id)
        if verdict := standing_verdicts(session, [item]).get(item_id):
            # A replay that started over has a reference that has not followed it yet.
            send(session, item.camera, Command.VERDICT, verdict_id=verdict.id)
        else:
            with suppress(ConflictError):
                give_verdict(session, item_id, VerdictKind.NORMAL, None)
