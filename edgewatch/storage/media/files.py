"""Images and models, kept by key."""

import os
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from edgewatch.core.types import new_id


def write_atomically(path: Path, data: bytes) -> None:
    """Writes a file so that after a crash or a power cut it holds its old content or all of `data`."""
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
    if os.name == "posix":  # The new name is durable only once its folder is.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class Files:
    """Files in a folder. Keys are relative paths made of ids, never of users' text."""

    def __init__(self, root: Path) -> None:
        self._system = LocalFileSystem()
        self._root = root.absolute().as_posix()

    def put(self, key: str, data: bytes) -> str:
        """Stores a file, which is whole and durable on return."""
        write_atomically(Path(self._path(key)), data)
        return key

    def get(self, key: str) -> bytes:
        """A file's content. Raises `FileNotFoundError` if there is none."""
        with self._failures():
            return self._system.cat_file(self._path(key))

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), self._failures():
            self._system.rm_file(self._path(key))

    def sizes(self, prefix: str = "") -> dict[str, int]:
        """Bytes by key, for every file below the folder `prefix`, such as "frames"."""
        with self._failures():
            found = self._system.find(self._path(prefix).rstrip("/"), detail=True)
        start = len(self._root) + 1
        whole = (path for path, file in found.items() if file["type"] == "file" and not path.endswith(".partial"))
        return {path[start:]: found[path]["size"] for path in whole}

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"

    def _failures(self) -> AbstractContextManager[None]:
        return nullcontext()


def frame_key(frame_id: str, variant: str = "", suffix: str = ".jpg") -> str:
    return f"frames/{frame_id[:2]}/{frame_id}{variant}{suffix}"
