"""A runner's way into the store: its cameras are claimed on entering, and given up on leaving."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from sqlalchemy.exc import OperationalError

from edgewatch.config import Settings
from edgewatch.storage.database.claims import Claims
from edgewatch.storage.database.store import Store
from edgewatch.storage.journal.journal import RUNNER, Journal
from edgewatch.storage.journal.reserve import Reserve

logger = logging.getLogger(__name__)


@contextmanager
def joined(settings: Settings, *, may_be_away: bool = False) -> Iterator[tuple[Store, Journal]]:
    """Raises `ConflictError` if another runner holds one of the cameras."""
    Reserve(settings.data_dir / RUNNER).make_room_to_start()
    # The store comes first: it refuses a newer edgewatch's data before the journal has written anything.
    with (
        closing(Store.open(settings, may_be_away=may_be_away)) as store,
        closing(Journal(settings.data_dir)) as journal,
    ):
        claims = Claims(store, settings, journal.runner_id)
        if store.is_open:
            with suppress(OperationalError):
                claims.take(settings.cameras)
        else:
            logger.warning("The database is away. Starting with the rules and models that it last gave.")
        try:
            yield store, journal
        finally:
            if store.is_open:
                with suppress(OperationalError):
                    claims.renew([])
