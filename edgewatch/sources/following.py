"""Samples of what a recorder writes to a folder, as it writes."""

import heapq
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from time import monotonic
from zoneinfo import ZoneInfo

from edgewatch.core.types import Sample
from edgewatch.errors import EdgewatchError
from edgewatch.sources.folders import is_image
from edgewatch.sources.growing_folder import GrowingFolder
from edgewatch.sources.link import CameraLink
from edgewatch.sources.recordings import read_recordings
from edgewatch.sources.source import SourceError

logger = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 1.0
_FINISHED_AFTER_SECONDS = 3.0
_DAMAGED_AFTER_SECONDS = 60.0
_FAR_BEHIND_SECONDS = 900.0

_Stamp = tuple[int, int]
"""A file's modification time and size."""


@dataclass
class _File:
    """A file of a followed folder, and how far it has been read."""

    stamp: _Stamp
    changed: float
    tried: bool = False
    problem: str | None = None
    last_sample: datetime | None = None


class Follower:
    """Begins with the newest files. It keeps its place from one call of `samples` to the next."""

    def __init__(self, path: Path, timezone: ZoneInfo) -> None:
        self._path, self._timezone, self._folder = path, timezone, GrowingFolder(path)
        self._files: dict[str, _File] = {}
        """Those that are unread, or may yet be written to again."""
        self._has_looked = self._is_behind = self._has_warned = False
        self._last_time: datetime | None = None

    def samples(self, link: CameraLink) -> Iterator[Sample]:
        written = monotonic()
        while True:
            self._look()
            for name in sorted(self._files, key=lambda name: (self._files[name].stamp[0], name)):
                yield from self._read_if_due(Path(name), self._files[name], link.interval)
            written = max([written, *(file.changed for file in self._files.values())])
            if monotonic() - written > link.timeout:
                raise SourceError(f"No image or video has been written to {self._path} for {link.timeout:g} s.")
            self._forget_old()
            if not link.wait_until(monotonic() + min(link.interval, _LOOK_EVERY_SECONDS)):
                return

    def _look(self) -> None:
        try:
            new = self._folder.new_files()
        except OSError as error:
            raise SourceError(f"Cannot follow the folder {self._folder.root}: {error.strerror}.") from None
        stamps = {name: stamp for name in (*self._files, *new) if (stamp := _stamp(name))}
        if not self._has_looked:
            # The very newest may still be open.
            stamps = {name: stamps[name] for name in heapq.nlargest(2, stamps, key=stamps.__getitem__)}
        self._has_looked, known, self._files = True, self._files, {}
        for name, stamp in stamps.items():
            file = known.get(name)
            if file is None or file.stamp != stamp:
                file = _File(stamp, monotonic(), last_sample=file.last_sample if file else None)
            self._files[name] = file

    def _read_if_due(self, path: Path, file: _File, interval: float) -> Iterator[Sample]:
        still = monotonic() - file.changed
        # A half-written image fails to decode, but a half-written video may simply be short.
        if file.tried or (still < _FINISHED_AFTER_SECONDS and not is_image(path)):
            return
        file.tried = True
        was_behind, self._is_behind = self._is_behind, still > _FAR_BEHIND_SECONDS
        if self._is_behind and not was_behind:
            logger.warning(
                "Files in %s wait over 15 minutes to be read. If that lasts, lengthen `interval`.", self._path
            )
        try:
            for sample in read_recordings(path, interval, self._timezone, self._warn_once):
                if is_image(path) or self._is_fresh(sample.time, file, interval):
                    self._last_time = file.last_sample = sample.time
                    yield sample
        except EdgewatchError as error:
            file.problem = str(error)

    def _warn_once(self, file: str, why: str) -> None:
        if not self._has_warned:
            logger.warning("%s %s Files like it are not named again.", file, why)
        self._has_warned = True

    def _is_fresh(self, time: datetime, file: _File, interval: float) -> bool:
        """A video that grew is read again, and short ones must not each begin with a sample."""
        if file.last_sample and time <= file.last_sample:
            return False
        return self._last_time is None or abs((time - self._last_time).total_seconds()) >= interval / 2

    def _forget_old(self) -> None:
        """The newest is kept however old, because some cameras overwrite one file."""
        newest = max(self._files, key=lambda name: self._files[name].stamp, default=None)
        for name, file in list(self._files.items()):
            if file.tried and monotonic() - file.changed > _DAMAGED_AFTER_SECONDS:
                if file.problem:
                    logger.warning("Skipped: %s", file.problem)
                    file.problem = None
                if name != newest:
                    del self._files[name]


def _stamp(name: str) -> _Stamp | None:
    try:
        status = os.stat(name)  # noqa: PTH116 (every file of the folder at the first look)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
