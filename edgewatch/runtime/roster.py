"""Starting and stopping single cameras while the others go on."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Container, Mapping
from contextlib import asynccontextmanager
from functools import partial

from edgewatch.config import CameraSettings
from edgewatch.runtime.camera_loop import CameraLoop
from edgewatch.runtime.runner import Runner
from edgewatch.runtime.supervision import until_done
from edgewatch.sources import Source, open_camera
from edgewatch.storage import erasing
from edgewatch.storage.runner_privacy import erase_on_runner


class Roster:
    """A camera is begun afresh for new settings, new privacy masks or an erasure, so no old picture stays in memory.

    Its source stays connected meanwhile, unless that is what changed.
    """

    def __init__(self, runner: Runner, live: dict[str, CameraLoop], sources: Mapping[str, Source]) -> None:
        """It keeps `live` up to date. `sources` stand in for those that the settings name."""
        self._runner, self._live, self._sources = runner, live, dict(sources)
        self._configured: dict[str, CameraSettings] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def follow(self, cameras: Mapping[str, CameraSettings], *, restart: bool = False) -> None:
        """Watch exactly these cameras. `restart` is for a change of what they all share."""
        names = {**self._configured, **cameras}
        changed = [name for name in names if restart or self._configured.get(name) != cameras.get(name)]
        await asyncio.gather(*(self._change(name, cameras.get(name)) for name in changed))

    async def keep_only(self, names: Container[str]) -> None:
        await self.follow({name: camera for name, camera in self._configured.items() if name in names})

    async def follow_masks(self) -> None:
        for name in [name for name, camera in self._live.items() if camera.has_other_masks]:
            async with self._paused(name):
                pass

    async def follow_erasures(self) -> None:
        site, link = self._runner.site, self._runner.store_link
        if not link.is_up:
            return
        for command in await asyncio.to_thread(erasing.unfinished, site.store, site.journal.runner_id):
            # What is slow, or may fail again and again, is done while the camera is still watched.
            await asyncio.to_thread(erasing.sweep, site.store, command.id)
            if site.standby:
                await asyncio.to_thread(site.standby.refresh, command.camera)
            async with self._paused(command.camera):
                await asyncio.to_thread(link.send_now)
                await asyncio.to_thread(erase_on_runner, site.store, site.journal, command.id)

    async def _change(self, name: str, camera: CameraSettings | None) -> None:
        async with self._paused(name, for_good=camera is None):
            before = self._configured.pop(name, None)
            if camera:
                self._configured[name] = camera
            else:
                await asyncio.to_thread(self._runner.site.journal.withdraw_pictures, name)
            if before and not (camera and _has_same_source(before, camera)) and name in self._sources:
                await self._sources.pop(name).close()

    @asynccontextmanager
    async def _paused(self, name: str, *, for_good: bool = False) -> AsyncIterator[None]:
        async with self._turns[name]:
            self._live.pop(name, None)
            await self._runner.remove_camera(name, for_good=for_good)
            # It waits for its turn.
            self._runner.spawn([until_done(name, partial(self._start, name))], name)
            yield

    async def _start(self, name: str) -> None:
        async with self._turns[name]:
            if (configured := self._configured.get(name)) is None:
                return
            if name not in self._sources:
                settings = self._runner.site.settings
                self._sources[name] = open_camera(configured, settings.timezone, settings.data_dir)
            self._live[name] = await self._runner.add_camera(name, configured, self._sources[name])


def _has_same_source(first: CameraSettings, second: CameraSettings) -> bool:
    keys = ("source", "follow", "interval", "offline_after", "check_certificate", "hardware_decoder")
    return all(getattr(first, key) == getattr(second, key) for key in keys)
