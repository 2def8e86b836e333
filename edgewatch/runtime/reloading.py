"""The reloader keeps a daemon's cameras in step with its config file and with the registry of cameras."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from edgewatch.config import CameraSettings, Location, Settings
from edgewatch.config.changes import changed_keys, reloaded, summary
from edgewatch.runtime.roster import Roster
from edgewatch.runtime.runner import Runner
from edgewatch.runtime.supervision import in_words, is_bug
from edgewatch.storage.database.registry import cameras_to_watch, follow_renames, register_cameras
from edgewatch.storage.database.settings import get_site_setting
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.errors import StoreAwayError

logger = logging.getLogger(__name__)

_SET_IN_THE_PAGES = select(
    CameraRow.name, CameraRow.paused, CameraRow.removed, CameraRow.chosen, CameraRow.sealed_source
).order_by(CameraRow.name)


class Reloader:
    def __init__(self, runner: Runner, roster: Roster, written: Settings, *, is_registered: bool = False) -> None:
        """`is_registered` says that the start has already put the config's cameras into the registry."""
        self._runner, self._roster, self._is_registered = runner, roster, is_registered
        self.written = written
        """The settings of the config file and the command line."""
        self._earlier_cameras: dict[str, CameraSettings] = {}
        self._followed: object = None

    @asynccontextmanager
    async def changing(self, read_again: Callable[[], Settings] | None) -> AsyncIterator[Settings | None]:
        """Yield the new settings, with the cameras to watch, or None if nothing is new. Then start those cameras."""
        before, read = self.written, await self._read(read_again) if read_again else None
        registry = await asyncio.to_thread(self._read_registry)
        if self._followed == (self.written, registry) or (self._followed and registry is None and read is None):
            yield None
        else:
            shared = self._runner.site.settings.location
            yield (watched := await self._switch())
            await self._roster.follow(watched.cameras, restart=watched.location != shared)
            self._followed = self.written, registry
        if read:
            logger.info("Reloaded the config. %s", summary(before, self.written))
            if waiting := list(changed_keys(self.written, read)):
                logger.warning("These changes need a restart: %s.", ", ".join(waiting))

    async def _read(self, read_again: Callable[[], Settings]) -> Settings | None:
        try:
            read = await asyncio.to_thread(read_again)
            written = reloaded(self.written, read, self._earlier_cameras.items())
            await asyncio.to_thread(lambda: self._runner.store_link.claim_instead(self._to_watch(written).cameras))
        except Exception as error:
            logger.error(
                "The config was not reloaded, and stays as it was. %s", in_words(error), exc_info=is_bug(error)
            )
            return None
        self._earlier_cameras |= self.written.cameras
        self.written = written
        return read

    async def _switch(self) -> Settings:
        """Cameras that are gone stop first, because one of them may only have been renamed."""
        runner = self._runner
        watched = await asyncio.to_thread(self._to_watch, self.written)
        await asyncio.to_thread(runner.store_link.claim_instead, watched.cameras)
        await self._roster.keep_only(watched.cameras)
        await asyncio.to_thread(self._register)
        watched = await asyncio.to_thread(self._to_watch, self.written)
        await asyncio.to_thread(runner.reconfigure, watched)
        return watched

    def _register(self) -> None:
        site, was_registered, self._is_registered = self._runner.site, self._is_registered, False
        if not was_registered:
            register_cameras(site.store, site.journal, self.written.cameras)
            return
        # The pages were open while the models loaded, so a camera may have been renamed there.
        with suppress(OperationalError, StoreAwayError):
            follow_renames(site.store, site.journal)

    def _read_registry(self) -> object:
        """Return something that changes whenever the cameras do in the pages, or None while the database is away."""
        store = self._runner.site.store
        with suppress(OperationalError, StoreAwayError):
            if store.is_open and (self._followed is None or self._runner.store_link.is_up):
                with store.reading() as session:
                    return session.execute(_SET_IN_THE_PAGES).all(), get_site_setting(session, "location")
        return None

    def _to_watch(self, written: Settings) -> Settings:
        site = self._runner.site
        with suppress(OperationalError, StoreAwayError):
            if site.store.is_open:
                return self._with_registry(site.store, written)
        return self._with_registry(site.standby or site.store, written)

    def _with_registry(self, store: Store, written: Settings) -> Settings:
        with store.reading() as session:
            cameras = cameras_to_watch(session, written, self._runner.site.journal.runner_id)
            chosen = get_site_setting(session, "location")
        location = written.location or (Location.model_validate(chosen) if chosen else None)
        return written.model_copy(update={"cameras": cameras, "location": location})
