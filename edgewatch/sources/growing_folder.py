"""The files that appear in a folder, found without listing all of it again."""

import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from time import monotonic

from edgewatch.sources.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_hidden

_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_COARSEST_TIME_STAMP_SECONDS = 3.0
"""A folder can change twice within one tick of its file system's clock, so it is listed again for this long."""


@dataclass
class _Listing:
    """What a folder held when it was last listed."""

    modified: int
    noticed: float
    files: frozenset[str]
    folders: list[str]
    settled: bool


class GrowingFolder:
    """A `*` in the path stands for any folder, for recorders that put the date above the camera."""

    def __init__(self, path: Path) -> None:
        fixed = next((n for n, part in enumerate(path.parts) if re.search(r"[*?]", part)), len(path.parts))
        self.root, self._pattern = Path(*path.parts[:fixed]), path.parts[fixed:]
        self._listings: dict[str, _Listing] = {}

    def new_files(self) -> list[str]:
        """Images and videos that were not there at the last call."""
        found: list[str] = []
        listings, unvisited = {}, [(str(self.root), 0)]
        while unvisited:
            folder, depth = unvisited.pop()
            before = self._listings.get(folder)
            try:
                listing = listings[folder] = self._list(folder, depth, before)
            except OSError:
                if depth == 0:
                    raise
                continue
            if listing is not before:
                found += [f"{folder}/{name}" for name in listing.files.difference(before.files if before else ())]
            unvisited += [(child, depth + 1) for child in listing.folders]
        self._listings = listings
        return found

    def _list(self, folder: str, depth: int, before: _Listing | None) -> _Listing:
        modified, now = os.stat(folder).st_mtime_ns, monotonic()  # noqa: PTH116 (thousands of these at each look)
        same = before if before and before.modified == modified else None
        if same and same.settled:
            return same
        with os.scandir(folder) as entries:
            wanted = [entry for entry in entries if not is_hidden(entry.name) and self._fits(entry.name, depth)]
        names = (entry.name for entry in wanted if depth >= len(self._pattern) - 1)
        files = frozenset(name for name in names if name[name.rfind(".") :].lower() in _SUFFIXES)
        folders = [entry.path for entry in wanted if entry.is_dir(follow_symlinks=False)]
        noticed = same.noticed if same else now
        return _Listing(modified, noticed, files, folders, now - noticed > _COARSEST_TIME_STAMP_SECONDS)

    def _fits(self, name: str, depth: int) -> bool:
        return depth >= len(self._pattern) or fnmatchcase(name, self._pattern[depth])
