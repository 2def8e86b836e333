"""Images and models, kept by key."""

import os
from pathlib import Path

from edgewatch.types import new_id


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash or a power cut, `path` holds its old content or all of `data`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{new_id()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Files:
    """Keys are relative paths made of ids, never of users' text."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, key: str, data: bytes) -> str:
        write_atomically(self._root / key, data)
        return key

    def get(self, key: str) -> bytes:
        return (self._root / key).read_bytes()

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)


def frame_key(frame_id: str, variant: str = "") -> str:
    return f"frames/{frame_id[:2]}/{frame_id}{variant}.jpg"
