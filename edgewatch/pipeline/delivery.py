"""Moving a runner's writes from its journal into the store, in order."""

import logging
from contextlib import suppress

from sqlalchemy.exc import DataError, IntegrityError

from edgewatch.errors import EdgewatchError
from edgewatch.learn.verdicts import give_verdict
from edgewatch.store import writes
from edgewatch.store.database import Store
from edgewatch.store.errors import ConflictError, NotFoundError, StoreAwayError
from edgewatch.store.journal import WRITES, Journal, Record
from edgewatch.types import VerdictKind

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
        writes.put_files(store.files, records)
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


def _apply(journal: Journal, store: Store, records: list[Record]) -> None:
    unused_files = []
    with store.writing() as session:
        for record in records:
            if record.kind == _ABSORBED:
                with suppress(ConflictError, NotFoundError):
                    give_verdict(session, record.body["id"], VerdictKind.NORMAL, None)
            else:
                unused_files += writes.apply(session, record)
    for key in unused_files:
        store.files.delete(key)
    journal.remove(records)
