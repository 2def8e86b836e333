"""A runner's traffic with the store. While that is locked or away, writes wait in the journal."""

import asyncio
from collections.abc import Mapping
from time import monotonic

from sqlalchemy import select, update

from edgewatch.daemon.camera_loop import CameraLoop
from edgewatch.pipeline.delivery import deliver
from edgewatch.pipeline.site import Site
from edgewatch.store.distances import Thinner
from edgewatch.store.journal import WRITES
from edgewatch.store.review import open_items_by_camera
from edgewatch.store.tables.base import utc_now
from edgewatch.store.tables.watching import CameraRow, CommandRow

_STATUS_SECONDS = 2.0


class StoreLink:
    """Each public method does one round."""

    def __init__(self, site: Site, cameras: Mapping[str, CameraLoop]) -> None:
        self._site, self._cameras = site, cameras
        self._thinners: dict[str, Thinner] = {}
        self._status_time = 0.0
        self._caught_up = False
        self.is_up = False
        self.open_items: dict[str, int] = {}

    def save_logs(self) -> None:
        """Every camera's distances in one write to disk."""
        self._site.journal.commit({name: camera.pipeline.take_log() for name, camera in list(self._cameras.items())})

    async def send(self) -> None:
        is_due = monotonic() - self._status_time > _STATUS_SECONDS
        if is_due or self._site.journal.has_news[WRITES].is_set():
            await asyncio.to_thread(self.send_now)

    def send_now(self) -> None:
        site = self._site
        site.journal.has_news[WRITES].clear()
        try:
            deliver(site.journal, site.store)
            self._caught_up = True
            self._write_statuses()
        except Exception:
            self.is_up = False
            raise
        self.is_up, self._status_time = True, monotonic()

    async def receive(self) -> None:
        # Before that, a command that looks pending may have its result waiting in the journal.
        revisions, commands = await asyncio.to_thread(self._read_orders, with_commands=self._caught_up)
        for name, camera in self._cameras.items():
            camera.orders.receive(revisions.get(name, 0), [command for command in commands if command.camera == name])

    def thin(self) -> bool:
        """Returns whether there is more to do."""
        for name in list(self._cameras):
            self._thinners.setdefault(name, Thinner(self._site.store, name))
        return any(thinner.step() for thinner in self._thinners.values())

    def _write_statuses(self) -> None:
        with self._site.store.writing() as session:
            for name, camera in list(self._cameras.items()):
                status = camera.status.model_dump(mode="json")
                session.execute(
                    update(CameraRow).where(CameraRow.name == name).values(status=status, status_time=utc_now())
                )
        with self._site.store.reading() as session:
            self.open_items = dict.fromkeys(list(self._cameras), 0) | open_items_by_camera(session)

    def _read_orders(self, *, with_commands: bool) -> tuple[dict[str, int], list[CommandRow]]:
        pending = select(CommandRow).where(CommandRow.done_at.is_(None)).order_by(CommandRow.id)
        with self._site.store.reading() as session:
            # Commands first: the revision that goes with one is then never older than it.
            commands = list(session.scalars(pending)) if with_commands else []
            return {
                row.name: row.revision for row in session.execute(select(CameraRow.name, CameraRow.revision))
            }, commands
