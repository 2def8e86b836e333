"""Moving a runner's writes from its journal into the store, in order."""

import logging
from contextlib import suppress

from sqlalchemy.exc import DataError, IntegrityError
from sqlalchemy.orm import Session

from edgewatch.core.types import VerdictKind
from edgewatch.errors import EdgewatchError
from edgewatch.review.verdicts import give_verdict
from edgewatch.storage.database import writes
from edgewatch.storage.database.commands import Command, send
from edgewatch.storage.database.registry import camera_names
from edgewatch.storage.database.review import get_item, standing_verdicts
from edgewatch.storage.database.store import Store
from edgewatch.storage.errors import ConflictError, NotFoundError, StoreAwayError
from edgewatch.storage.journal.journal import WRITES, Journal, Record

logger = logging.getLogger(__name__)

_ABSORBED = "absorbed"
_RECORDS_AT_ONCE = 64
_NEVER_ACCEPTED = (IntegrityError, DataError, EdgewatchError, KeyError, TypeError, ValueError)


def absorbed_record(item_id: str) -> Record:
    """A change that has lasted a week becomes a verdict, so that it can be seen and undone."""
    return Record(_ABSORBED, {"id": item_id})


def deliver(journal: Journal, store: Store) -> None:
    """Empties the journal. If the store is locked or away this raises, and what was not delivered stays."""
    while records := journal.oldest(WRITES, _RECORDS_AT_ONCE):
        try:
            _apply(journal, store, records)
        except StoreAwayError:
            raise
        except _NEVER_ACCEPTED:
            for record in records:
                try:
                    _apply(journal, store, [record])
                except StoreAwayError:
                    raise
                except _NEVER_ACCEPTED:
                    logger.exception("The store refused a record of kind %s, which stays in the journal.", record.kind)
                    journal.set_aside(record)


def _absorb(session: Session, item_id: str) -> None:
    with suppress(NotFoundError):
        item = get_item(session, item_id)
        if verdict := standing_verdicts(session, [item]).get(item_id):
            # A replay that started over has a reference that has not followed it yet.
            send(session, item.camera, Command.VERDICT, verdict_id=verdict.id)
        else:
            with suppress(ConflictError):
                give_verdict(session, item_id, VerdictKind.NORMAL, None)


def _apply(journal: Journal, store: Store, records: list[Record]) -> None:
    writes.put_files(store.files, records)
    unused_files: set[str] = set()
    with store.writing() as session:
        names, ids = camera_names(session), journal.camera_ids()
        for record in records:
            # A camera that is renamed in the pages writes under its old name until its runner has noticed.
            if name := names.get(ids.get(record.body.get("camera", ""), "")):
                record.body["camera"] = name
            # When records come again after a crash, an item's earlier state has just given this picture up.
            unused_files.discard(record.body.get("key", ""))
            if record.kind == _ABSORBED:
                _absorb(session, record.body["id"])
            else:
                unused_files.update(writes.apply(session, record))
    for key in unused_files:
        store.files.delete(key)
    journal.remove(records)
