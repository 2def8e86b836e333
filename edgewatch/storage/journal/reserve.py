"""A file that holds room on the disk, for what the journal has only in memory when the daemon stops.

It is written over, not deleted, because a recorder on the same disk would take the room at once.
"""

import errno
import os
import shutil
import struct
from contextlib import suppress
from pathlib import Path

RESERVE_BYTES = 32 * 2**20
_HEADER = struct.Struct("<16sQ")
_HOLDS_DATA = b"edgewatch unsent"
_BLOCK = 2**20
_ROOM_TO_START = 2**17
"""SQLite cannot even read a database without making a file of 32 kB beside it."""
_STARTS = 16
"""As many find their room behind the data, however much of that there is."""


class Reserve:
    def __init__(self, runner_folder: Path) -> None:
        self._path = runner_folder / "reserve"

    @property
    def capacity(self) -> int:
        return self._size - _STARTS * _ROOM_TO_START

    def top_up(self) -> None:
        """Grows it to its full size, or as near as the disk allows."""
        if (lacking := RESERVE_BYTES - self._size) > 0:
            with suppress(OSError):
                self._write("ab", _filler(lacking))

    def make_room_to_start(self) -> None:
        with suppress(OSError):
            smaller = self._size - _ROOM_TO_START
            if shutil.disk_usage(self._path).free < _ROOM_TO_START and smaller >= _HEADER.size + len(self.read()):
                os.truncate(self._path, smaller)

    def read(self) -> bytes:
        """What a stop has left in it, which is empty if it holds nothing but room."""
        with suppress(FileNotFoundError, struct.error), self._path.open("rb") as file:
            mark, length = _HEADER.unpack(file.read(_HEADER.size))
            if mark == _HOLDS_DATA:
                return file.read(min(length, RESERVE_BYTES))
        return b""

    def write(self, data: bytes) -> None:
        self._write_over(_HEADER.pack(_HOLDS_DATA, len(data)) + data)

    def wipe(self) -> None:
        """Writes over all of it, since an earlier stop may have written further, and erased pictures may not linger."""
        if self.read():
            self._write_over(_filler(self._size))

    @property
    def _size(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0

    def _write_over(self, data: bytes) -> None:
        try:
            self._write("r+b", data)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            # Btrfs and ZFS need fresh room even to write over a file.
            self._write("wb", data)

    def _write(self, mode: str, data: bytes) -> None:
        with self._path.open(mode) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


def _filler(count: int) -> bytes:
    """Not zeros, which take no room on a disk that compresses."""
    return (os.urandom(_BLOCK) * (count // _BLOCK + 1))[:count]
