"""Moving a runner's writes from its journal into the store, in order."""

import logging
from collections.abc import Callable

from sqlalchemy.exc import DataError, IntegrityError
from sqlalchemy.orm import Session

from edgewatch.errors import EdgewatchError
from edgewatch.storage.database import writes
from edgewatch.storage.database.records import ABSORBED, StoredAbsorption
from edgewatch.storage.database.registry import camera_names
from edgewatch.storage.database.store import Store
from edgewatch.storage.errors import StoreAwayError
from edgewatch.storage.journal.journal import WRITES, Journal, Record

logger = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 64
_NEVER_ACCEPTED = (IntegrityError, DataError, EdgewatchError, KeyError, TypeError, ValueError)

Absorb = Callable[[Session, str], None]
"""Gives that verdict on the item with this id."""


def absorbed_record(item_id: str) -> Record:
    """The record that makes a verdict of a change that has lasted a week, so that it can be seen and undone."""
    return Record.of(ABSORBED, StoredAbsorption(item_id))


def deliver_writes(journal: Journal, store: Store, absorb: Absorb | None = None) -> None:
    """Empties the journal. If the store is locked or away this raises, and what was not delivered stays.

    Without `absorb`, the absorbed items stay too, for the runner's next start.
    """
    while records := journal.oldest(WRITES, _RECORDS_AT_ONCE, but="" if absorb else ABSORBED.name):
        try:
            _apply(journal, store, records, absorb)
        except StoreAwayError:
            raise
        except _NEVER_ACCEPTED:
            for record in records:
                try:
                    _apply(journal, store, [record], absorb)
                except StoreAwayError:
                    raise
                except _NEVER_ACCEPTED:
                    logger.exception("The store refused a record of kind %s, which stays in the journal.", record.kind)
                    journal.set_aside(record)


def _apply(journal: Journal, store: Store, records: list[Record], absorb: Absorb | None) -> None:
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
            if absorb and record.kind == ABSORBED.name:
                absorb(session, ABSORBED.load(record.body).id)
            else:
                unused_files.update(writes.apply(session, record))
    for key in unused_files:
        store.files.delete(key)
    journal.remove(records)
