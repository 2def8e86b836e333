"""Applying the retention limits now and then."""

import asyncio
import logging
from contextlib import suppress
from time import monotonic

from sqlalchemy import func, select

from edgewatch.config.retention import RetentionSettings
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import ItemRow
from edgewatch.storage.retention import Retained, apply_retention
from edgewatch.storage.retention_guard import Believed, load_believed, save_believed

logger = logging.getLogger(__name__)

_REST_SECONDS = 3600


class Retention:
    """The daemon's hourly round of retention."""

    def __init__(self, store: Store, limits: RetentionSettings) -> None:
        self._store, self._limits = store, limits
        self._changed = asyncio.Event()
        self._believed, self._round_at = load_believed(store.data_dir), monotonic()
        self.last: Retained | None = None

    def follow(self, limits: RetentionSettings) -> None:
        if limits != self._limits or limits.model_fields_set != self._limits.model_fields_set:
            self._limits = limits
            self._changed.set()

    def apply(self) -> Retained:
        """Does one round, and blocks meanwhile."""
        believed = self._believed = self._believed or self._first_belief()
        before, self._round_at = self._round_at, monotonic()
        believed.follow(self._limits, utc_now(), self._round_at - before)
        save_believed(self._store.data_dir, believed)
        if stricter := sorted(believed.waiting.keys() & believed.limits.keys()):
            logger.warning(
                "retention.%s would now delete more. The earlier limit holds for an hour, or for a week if the key "
                "has only gone from the config.",
                " and ".join(stricter),
            )
        if believed.leap_seconds:
            logger.warning("The clock has leapt ahead. For a week, retention goes on from %s.", believed.time.date())
        return apply_retention(self._store, believed.settings, believed.time)

    def _first_belief(self) -> Believed:
        with self._store.reading() as session:
            return Believed(session.scalar(select(func.max(ItemRow.stored_at))) or utc_now())

    async def apply_and_rest(self) -> None:
        self._changed.clear()
        was_over_cap = self.last and self.last.is_over_cap
        self.last = done = await asyncio.to_thread(self.apply)
        if done.deleted_files:
            logger.info(
                "Retention deleted %d files, and %.2f GB are left.", done.deleted_files, done.stored_bytes / 1e9
            )
        if done.is_over_cap and not was_over_cap:
            logger.warning(
                "Labels, model versions and the last day's pictures take %.2f GB, which is more than "
                "retention.max_disk. They are kept. Raise the limit.",
                done.stored_bytes / 1e9,
            )
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), _REST_SECONDS)
