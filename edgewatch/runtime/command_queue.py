"""The command queue brings a camera what the store has for it: changes to its setup, and people's commands."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from edgewatch.config import CameraSettings
from edgewatch.runtime.camera.commands import carry_out
from edgewatch.runtime.camera.setup import fetch_setup
from edgewatch.runtime.camera.worker import CameraWorker
from edgewatch.runtime.detector_loader import DetectorLoader
from edgewatch.runtime.site import Site
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.tables.watching import CommandRow


@dataclass
class Line:
    """Commands that are carried out in order."""

    commands: deque[CommandRow] = field(default_factory=deque)
    has_news: asyncio.Event = field(default_factory=asyncio.Event)


class CommandQueue:
    def __init__(self, site: Site, worker: CameraWorker, configured: CameraSettings, loader: DetectorLoader) -> None:
        self._site, self._worker, self._configured, self._loader = site, worker, configured, loader
        self._revision = worker.snapshot.setup.revision
        self._following = asyncio.Lock()
        self._taken: set[int] = set()
        self._main = Line()
        # These can be slow, and verdicts must not wait for them.
        self._own_lines: dict[str, Line] = {Command.TRY_RULE: Line(), Command.LOOK_ALIKES: Line()}
        self.lines = [self._main, *self._own_lines.values()]

    def receive(self, revision: int, pending: list[CommandRow]) -> None:
        """A command stays pending until its result has reached the store."""
        self._revision = revision
        if revision != self._worker.snapshot.setup.revision:
            self._main.has_news.set()
        for command in pending:
            if command.id not in self._taken and command.kind != Command.ERASE:
                line = self._own_lines.get(command.kind, self._main)
                line.commands.append(command)
                line.has_news.set()
        self._taken = {command.id for command in pending}

    async def serve(self, line: Line) -> None:
        await line.has_news.wait()
        await self._follow_setup()
        if line.commands:
            if line.commands[0].kind == Command.TRY_RULE:
                await self._loader.settled.wait()
            await asyncio.to_thread(carry_out, self._site, self._worker, line.commands[0])
            line.commands.popleft()
        if not line.commands:
            line.has_news.clear()

    async def _follow_setup(self) -> None:
        async with self._following:
            if self._revision != self._worker.snapshot.setup.revision:
                setup = await asyncio.to_thread(fetch_setup, self._site, self._worker.name, self._configured)
                await self._worker.call(lambda pipeline: pipeline.configure(setup))
                self._loader.reload()
