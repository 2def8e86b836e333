"""What has been worked out from files before. It can be deleted at any time."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from edgewatch.errors import EdgewatchError
from edgewatch.storage.corpus_files import corpus_cache


def digest(*parts: bytes | str) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(os.fsencode(part))
        hasher.update(b"\0")
    return hasher.hexdigest()[:32]


def file_stamp(path: Path) -> str:
    """Changes whenever the file does, without reading it."""
    status = path.stat()
    return digest(str(path.absolute()), f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


class Cache:
    """Bytes by kind and key. Each `put` is kept at once, so an interrupted job resumes where it stopped."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = corpus_cache(data_dir)

    def get(self, kind: str, keys: Sequence[str]) -> dict[str, bytes]:
        return dict(self._select("key, value", kind, keys))

    def missing(self, kind: str, keys: Sequence[str]) -> set[str]:
        return set(keys).difference(key for key, _ in self._select("key, NULL", kind, keys))

    def put(self, kind: str, values: Iterable[tuple[str, bytes]]) -> None:
        with self._connected() as connection, connection:
            connection.executemany("REPLACE INTO entries VALUES (?, ?, ?)", ((kind, *pair) for pair in values))

    def _select(self, columns: str, kind: str, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        with self._connected() as connection:
            for start in range(0, len(keys), 500):
                some = keys[start : start + 500]
                query = f"SELECT {columns} FROM entries WHERE kind = ? AND key IN ({','.join('?' * len(some))})"
                yield from connection.execute(query, (kind, *some))

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            self.folder.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.folder / "cache.db", timeout=60)) as connection:
                connection.execute("CREATE TABLE IF NOT EXISTS entries (kind, key, value, PRIMARY KEY (kind, key))")
                yield connection
        except (OSError, sqlite3.Error) as error:
            raise EdgewatchError(f"Cannot use the cache in {self.folder}: {error}. It is safe to delete.") from None
