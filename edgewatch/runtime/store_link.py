"""A runner's traffic with the store. While that is locked or away, writes wait in the journal."""

import asyncio
import logging
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from time import monotonic

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.exc import DBAPIError

from edgewatch.core.wall_clock import utc_now
from edgewatch.runtime.camera_loop import CameraLoop
from edgewatch.runtime.delivery import deliver
from edgewatch.runtime.site import Site
from edgewatch.runtime.supervision import in_words
from edgewatch.storage.database.cameras import CameraStatus
from edgewatch.storage.database.claims import Claims
from edgewatch.storage.database.distances import Thinner
from edgewatch.storage.database.review import open_items_by_camera
from edgewatch.storage.database.tables.watching import CameraRow, CommandRow
from edgewatch.storage.errors import ConflictError, StoreAwayError
from edgewatch.storage.journal.journal import WRITES

logger = logging.getLogger(__name__)

_STATUS_SECONDS = 2.0
_OTHERS_COMMANDS_SECONDS = 1.0
_IS_PENDING = CommandRow.done_at.is_(None)
_LAST_COMMAND = select(func.max(CommandRow.id)).where(_IS_PENDING, CommandRow.camera == CameraRow.name)
_NEWS = select(CameraRow.name, CameraRow.revision, _LAST_COMMAND.scalar_subquery().label("last_command"))
_SET_STATUS = update(CameraRow).where(CameraRow.name == bindparam("camera"))


class StoreLink:
    """Each public method does one round."""

    def __init__(self, site: Site, cameras: Mapping[str, CameraLoop]) -> None:
        self._site, self._cameras = site, cameras
        self._thinners: dict[str, Thinner] = {}
        self._claims = Claims(site.store, site.settings, site.journal.runner_id)
        self._claimed = set(site.settings.cameras)
        self._status_time = self._commands_time = 0.0
        self._written: dict[str, tuple[CameraStatus, float]] = {}
        """Each camera's status in the store, and when it was put there."""
        self._caught_up = False
        self._restarted: set[str] = set()
        # A round that was cancelled on stopping may still be running in its thread.
        self._delivering = threading.Lock()
        self.is_up = False
        self.problem: str | None = None
        self.open_items: dict[str, int] = {}

    def save_logs(self) -> None:
        """Every camera's distances in one write to disk."""
        self._site.sample_log.save(self._site.journal)

    async def send(self) -> None:
        is_due = monotonic() - self._status_time > _STATUS_SECONDS
        if is_due or self._site.journal.has_news[WRITES].is_set():
            await asyncio.to_thread(self.send_now)

    def send_now(self) -> None:
        site = self._site
        site.journal.has_news[WRITES].clear()
        try:
            restarted = set(self._restarted)
            self._deliver()
            self._caught_up = True
            self._restarted -= restarted
            self._write_statuses()
        except Exception as error:
            self.is_up, self.problem = False, in_words(error)
            raise
        self.is_up, self.problem, self._status_time = True, None, monotonic()

    async def receive(self) -> None:
        """Commands from this process's own pages come at once, and those of other processes within a second."""
        if self._site.store.written_at < self._commands_time > monotonic() - _OTHERS_COMMANDS_SECONDS:
            return
        asked_at, asking = (
            monotonic(),
            [camera for name, camera in self._cameras.items() if name not in self._restarted],
        )
        revisions, commands = await asyncio.to_thread(self._read_commands)
        self._commands_time = asked_at
        for camera in asking:
            if camera.name in revisions:
                camera.commands.receive(revisions[camera.name], [one for one in commands if one.camera == camera.name])

    def wait_for_results(self, camera: str) -> None:
        """Give it no command until the journal has been emptied again, as at the start."""
        self._restarted.add(camera)

    def claim_instead(self, cameras: Collection[str]) -> None:
        """Raises `ConflictError`, and keeps the cameras it had, if another runner holds a new one."""
        before, self._claimed = self._claimed, self._claimed | set(cameras)
        with suppress(DBAPIError, StoreAwayError):
            self._claims.renew(self._claimed)
        taken = [
            rival.message(name) for name, rival in self._claims.rivals.items() if rival.holds and name not in before
        ]
        self._claimed = before if taken else set(cameras)
        if taken:
            raise ConflictError(" ".join(taken))
        with suppress(DBAPIError, StoreAwayError):
            self._claims.renew(self._claimed)

    def claim(self) -> None:
        known = self._claims.rivals
        self._claims.renew(self._claimed)
        for name, rival in self._claims.rivals.items():
            if name not in known:
                logger.error("%s", rival.message(name))

    def thin(self) -> bool:
        """Returns whether there is more to do."""
        for name in list(self._cameras):
            self._thinners.setdefault(name, Thinner(self._site.store, name))
        return any(thinner.step() for thinner in self._thinners.values())

    def _deliver(self) -> None:
        try:
            with self._delivering:
                deliver(self._site.journal, self._site.store)
        except StoreAwayError:
            if self._site.store.is_open:  # Only the bucket is away, and the cameras are still being watched.
                self._write_statuses()
            raise

    def _write_statuses(self) -> None:
        """Every item brings a round, and with hundreds of cameras few of them have anything new to say."""
        rows, now, written = [], monotonic(), {}
        for name, camera in list(self._cameras.items()):
            status, before = camera.status, self._written.get(name)
            if before and before[0] is status and now - before[1] < _STATUS_SECONDS:
                written[name] = before
            elif self._claims.holds(name):
                written[name], stored = (status, now), status.model_dump(mode="json") | self._claims.status(name)
                rows.append({"camera": name, "status": stored, "status_time": utc_now()})
        with self._site.store.writing() as session:
            if rows:
                session.connection().execute(_SET_STATUS, rows)
        self._written = written
        with self._site.store.reading() as session:
            self.open_items = dict.fromkeys(list(self._cameras), 0) | open_items_by_camera(session)

    def _read_commands(self) -> tuple[dict[str, int], list[CommandRow]]:
        # Asked several times a second, so the usual answer of "nothing new" takes one plain query.
        with self._site.store.engine.connect() as connection:
            cameras = [row for row in connection.execute(_NEWS) if row.name in self._cameras]
        revisions, commands = {row.name: row.revision for row in cameras}, []
        # Until the journal has been emptied once, a command that looks pending may have its result there.
        if self._caught_up and (last := max((row.last_command or 0 for row in cameras), default=0)):
            # No later ones, since each must go with a revision that is at least as new.
            query = select(CommandRow).where(_IS_PENDING, CommandRow.id <= last).order_by(CommandRow.id)
            with self._site.store.reading() as session:
                commands = [command for command in session.scalars(query) if self._claims.holds(command.camera)]
        return revisions, commands
