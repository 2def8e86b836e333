"""The daemon from start to stop."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from edgewatch.cli.daemon.http import Server, add_monitoring
from edgewatch.config import Settings
from edgewatch.history.indexing import Indexer
from edgewatch.inference.sessions import interruptible
from edgewatch.integrations.metrics import Metrics
from edgewatch.integrations.service import Integrations
from edgewatch.runtime.camera_loop import CameraLoop
from edgewatch.runtime.claims import joined
from edgewatch.runtime.embedding import load_cameras_embedder
from edgewatch.runtime.learning_link import LearningLink
from edgewatch.runtime.memory import Memory
from edgewatch.runtime.reloading import Reloader
from edgewatch.runtime.reporting import Reporter
from edgewatch.runtime.retention import Retention
from edgewatch.runtime.roster import Roster
from edgewatch.runtime.runner import POLL_SECONDS, Runner
from edgewatch.runtime.second_look import SecondLookModel
from edgewatch.runtime.site import Site
from edgewatch.runtime.supervision import repeat, until_done
from edgewatch.runtime.systemd import keep_systemd_informed, notify
from edgewatch.runtime.timekeeping import Timekeeper
from edgewatch.sources import Source
from edgewatch.storage.database.registry import register_cameras
from edgewatch.storage.database.standby import Standby
from edgewatch.storage.database.store import Store
from edgewatch.storage.errors import StoreAwayError
from edgewatch.storage.journal.journal import RUNNER, Journal
from edgewatch.storage.runner_privacy import follow_masks_at_start
from edgewatch.web.app import create_app, first_login
from edgewatch.web.serving import listen

logger = logging.getLogger(__name__)

_STOP_WITHIN_SECONDS = 4.0
_LEARNING_SECONDS = 3.0
_ERASURE_SECONDS = _INDEXING_SECONDS = _REGISTRY_SECONDS = 1.0
_CLOCK_SECONDS = 2.0
_MEMORY_SECONDS = 10.0
_RESERVE_SECONDS = 30.0
_STANDBY = "standby"

Welcome = Callable[[Store, str], None]
"""Tells the user the way in, given the pages' address."""


def say_the_way_in(store: Store, base_url: str) -> None:
    link = first_login(store, base_url)
    logger.info("The pages are at %s/", base_url)
    if link:
        logger.info("Create the first login at %s", link)


def run_daemon(
    settings: Settings,
    sources: Mapping[str, Source] | None = None,
    welcome: Welcome = say_the_way_in,
    read_again: Callable[[], Settings] | None = None,
    *,
    index_at_once: bool = False,
) -> None:
    """Until SIGTERM or Ctrl-C. `sources` stand in for those that the settings name. SIGHUP calls `read_again`.

    With `index_at_once`, history's indexing does not wait for idle time, which a fast clock would outrun.
    """
    # At the first start, a database that cannot be reached is more likely a mistake than an outage.
    has_run = (settings.data_dir / RUNNER / _STANDBY).exists()
    with joined(settings, may_be_away=has_run) as (store, journal), listen(settings.web) as listener:
        daemon = _Daemon(settings, store, journal, listener, sources or {}, index_at_once)
        asyncio.run(daemon.run(welcome, read_again))


class _Daemon:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        journal: Journal,
        listener: socket.socket,
        sources: Mapping[str, Source],
        index_at_once: bool,
    ) -> None:
        self._memory, self._index_at_once = Memory(), index_at_once
        self._settings, self._store, self._journal, self._sources = settings, store, journal, sources
        self._timekeeper = Timekeeper(journal)
        self._base_url = settings.web.base_url(listener.getsockname()[1])
        self._standby = Standby(journal.folder / _STANDBY, store) if settings.database_url or settings.bucket else None
        self._integrations = Integrations(settings, store, journal, self._base_url)
        self._live: dict[str, CameraLoop] = {}
        self._retention = Retention(store, settings.retention)
        self._reporter = Reporter(settings, journal, self._live, self._retention, self._integrations)
        self._metrics = Metrics(self._reporter.report)
        self._reload_wanted, self._is_registered = asyncio.Event(), False
        app = self._app = create_app(store, settings, self._live)
        app.state.integrations, reporter = self._integrations, self._reporter
        app.state.context = replace(app.state.context, why_not_saving=reporter.why_not_saving, system=reporter.report)
        add_monitoring(app, self._metrics, self._reporter.why_not_ready)
        self._server = Server(app, listener)

    async def run(self, welcome: Welcome, read_again: Callable[[], Settings] | None) -> None:
        serving = asyncio.create_task(self._server.serve_until_told())
        watching = asyncio.create_task(self._watch(welcome, read_again))
        informing = asyncio.create_task(keep_systemd_informed(self._reporter.why_not_watching))
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._begin_to_stop, watching))
        if read_again:
            signal.signal(signal.SIGHUP, lambda *_: loop.call_soon_threadsafe(self._reload_wanted.set))
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
        # Before the models load, to replace whatever a crash left retained.
        await self._reporter.publish_state()
        await asyncio.to_thread(self._withdraw_unmasked_pictures)
        self._integrations.start()
        try:
            with suppress(asyncio.CancelledError):
                await watching
        finally:
            informing.cancel()
            notify("STOPPING=1")
            self._server.should_exit, runner = True, self._reporter.runner
            await asyncio.gather(serving, self._say_goodbye(), *([runner.send_the_rest()] if runner else []))
        logger.info("Stopped.")

    def _withdraw_unmasked_pictures(self) -> None:
        """Alerts that are waiting may show what was masked while the daemon was stopped."""
        store, journal, cameras = self._store, self._journal, self._settings.cameras
        with suppress(StoreAwayError):
            self._is_registered = register_cameras(store, journal, cameras)
        follow_masks_at_start(store if store.is_open or not self._standby else self._standby, journal, cameras)

    def _begin_to_stop(self, watching: asyncio.Task[None]) -> None:
        if self._server.should_exit:
            return
        self._server.should_exit = self._reporter.is_stopping = True
        watching.cancel()
        # A download, a model run or a locked database cannot be interrupted. The journal makes leaving them safe.
        deadline = threading.Timer(_STOP_WITHIN_SECONDS, self._exit_now)
        deadline.daemon = True
        deadline.start()

    def _exit_now(self) -> None:
        try:
            self._journal.save()
        finally:
            os._exit(0)

    async def _watch(self, welcome: Welcome, read_again: Callable[[], Settings] | None) -> None:
        settings = self._settings
        embedder = await asyncio.to_thread(load_cameras_embedder, settings.inference)
        logger.info(
            "Watching %s with %s on %s.",
            ", ".join(settings.cameras) or "the cameras added in the pages",
            embedder.name,
            embedder.device,
        )
        site = Site(
            settings,
            self._store,
            self._journal,
            embedder,
            live=True,
            frigate_feed=self._integrations.feed,
            router=self._integrations.router,
            second_look=SecondLookModel(settings.inference if settings.second_look else None),
            standby=self._standby,
        )
        runner = self._reporter.runner = Runner(site, self._metrics.time_stage)
        learning = self._reporter.learning = LearningLink(site, runner.cameras)
        async with runner.running():
            runner.spawn([repeat("Publishing the state", self._reporter.publish_and_rest, POLL_SECONDS)])
            runner.spawn(
                [until_done("Printing the way in", partial(asyncio.to_thread, welcome, self._store, self._base_url))]
            )
            roster = Roster(runner, self._live, self._sources)
            reloader = Reloader(runner, roster, settings, is_registered=self._is_registered)
            await until_done("Starting the cameras", partial(self._follow_settings, reloader, learning, None))
            runner.spawn(
                [
                    repeat("Following the settings", partial(self._wait_for_settings, reloader, learning, read_again)),
                    repeat("Privacy masks", roster.follow_masks, POLL_SECONDS),
                    repeat("Erasing", roster.follow_erasures, _ERASURE_SECONDS),
                    repeat("The clock", partial(asyncio.to_thread, self._timekeeper.tick), _CLOCK_SECONDS),
                    repeat("Releasing memory", partial(asyncio.to_thread, self._memory.release), _MEMORY_SECONDS),
                    repeat("The reserve", partial(asyncio.to_thread, self._journal.top_up_reserve), _RESERVE_SECONDS),
                    repeat("Retention", self._retention.apply_and_rest),
                ]
            )
            # One picture takes seconds to index, which a stop should not wait for.
            with interruptible() as stop_indexing:
                if settings.second_look:
                    indexer = Indexer(self._store, settings)
                    index = partial(indexer.index_next, wait=False) if self._index_at_once else indexer.step
                    runner.spawn([repeat("Indexing history", partial(asyncio.to_thread, index), _INDEXING_SECONDS)])
            retrain = partial(_tick_learning, runner, learning)
            runner.spawn([runner.thinning_task(), repeat("Retraining", retrain, _LEARNING_SECONDS)])
            try:
                site.second_look.start()
                await asyncio.Event().wait()
            finally:
                stop_indexing()
                site.second_look.close()
                await asyncio.to_thread(learning.supervisor.stop)

    async def _wait_for_settings(
        self, reloader: Reloader, learning: LearningLink, read_again: Callable[[], Settings] | None
    ) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._reload_wanted.wait(), _REGISTRY_SECONDS)
        read_again = read_again if self._reload_wanted.is_set() else None
        self._reload_wanted.clear()
        await self._follow_settings(reloader, learning, read_again)

    async def _follow_settings(
        self, reloader: Reloader, learning: LearningLink, read_again: Callable[[], Settings] | None
    ) -> None:
        async with reloader.changing(read_again) as watched:
            if watched is None:
                return
            self._reporter.settings = watched
            written = watched.model_copy(update={"cameras": reloader.written.cameras})
            self._app.state.context = replace(self._app.state.context, settings=written)
            learning.supervisor.reconfigure(watched)
            self._retention.follow(watched.retention)
            self._integrations.reconfigure(watched)

    async def _say_goodbye(self) -> None:
        await self._reporter.publish_state()
        await asyncio.to_thread(self._integrations.stop, 2.0)


async def _tick_learning(runner: Runner, learning: LearningLink) -> None:
    if runner.store_link.is_up:
        await asyncio.to_thread(learning.tick)
