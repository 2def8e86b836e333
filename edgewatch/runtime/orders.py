"""What reaches a camera from the store: changes to its briefing, and commands."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from edgewatch.config import CameraSettings
from edgewatch.runtime.camera.briefing import fetch_briefing
from edgewatch.runtime.camera.commands import carry_out
from edgewatch.runtime.camera.worker import CameraPipeline
from edgewatch.runtime.detector_loop import DetectorLoop
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.tables.watching import CommandRow


@dataclass
class Line:
    """Commands that are carried out in order."""

    commands: deque[CommandRow] = field(default_factory=deque)
    has_news: asyncio.Event = field(default_factory=asyncio.Event)


class Orders:
    def __init__(self, pipeline: CameraPipeline, configured: CameraSettings, detector: DetectorLoop) -> None:
        self._pipeline, self._configured, self._detector = pipeline, configured, detector
        self._revision = pipeline.briefing.revision
        self._briefing_turn = asyncio.Lock()
        self._taken: set[int] = set()
        self._main = Line()
        # These can be slow, and verdicts must not wait for them.
        self._own_lines: dict[str, Line] = {Command.TRY_RULE: Line(), Command.LOOK_ALIKES: Line()}
        self.lines = [self._main, *self._own_lines.values()]

    def receive(self, revision: int, pending: list[CommandRow]) -> None:
        """A command stays pending until its result has reached the store."""
        self._revision = revision
        if revision != self._pipeline.briefing.revision:
            self._main.has_news.set()
        for command in pending:
            if command.id not in self._taken and command.kind != Command.ERASE:
                line = self._own_lines.get(command.kind, self._main)
                line.commands.append(command)
                line.has_news.set()
        self._taken = {command.id for command in pending}

    async def serve(self, line: Line) -> None:
        await line.has_news.wait()
        await self._follow_briefing()
        if line.commands:
            if line.commands[0].kind == Command.TRY_RULE:
                await self._detector.settled.wait()
            await asyncio.to_thread(carry_out, self._pipeline, line.commands[0])
            line.commands.popleft()
            self._detector.wake()
        if not line.commands:
            line.has_news.clear()

    async def _follow_briefing(self) -> None:
        pipeline, site = self._pipeline, self._pipeline.site
        async with self._briefing_turn:
            if self._revision != pipeline.briefing.revision:
                briefing = await asyncio.to_thread(fetch_briefing, site, pipeline.name, self._configured)
                await asyncio.to_thread(pipeline.brief, briefing)
                self._detector.rebrief()
