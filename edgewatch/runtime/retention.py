"""Applying the retention limits now and then."""

import asyncio
import logging
from contextlib import suppress

from edgewatch.config.retention import RetentionSettings
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.store import Store
from edgewatch.storage.retention import Retained, apply_retention

logger = logging.getLogger(__name__)

_REST_SECONDS = 3600


class Retention:
    def __init__(self, store: Store, limits: RetentionSettings) -> None:
        self._store, self._limits = store, limits
        self._changed = asyncio.Event()
        self.last: Retained | None = None

    def follow(self, limits: RetentionSettings) -> None:
        if limits != self._limits:
            self._limits = limits
            self._changed.set()

    async def apply_and_rest(self) -> None:
        self._changed.clear()
        was_over_cap = self.last and self.last.is_over_cap
        self.last = done = await asyncio.to_thread(apply_retention, self._store, self._limits, utc_now())
        if done.deleted_files:
            logger.info(
                "Retention deleted %d files, and %.2f GB are left.", done.deleted_files, done.stored_bytes / 1e9
            )
        if done.is_over_cap and not was_over_cap:
            logger.warning(
                "Labels, model versions, open items and the last day's frames take %.2f GB, which is more than "
                "retention.max_disk. They are kept. Raise the limit, review, or set retention.include_open.",
                done.stored_bytes / 1e9,
            )
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), _REST_SECONDS)
