"""Writing an export so that it is there whole or not at all."""

import io
import os
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from edgewatch.errors import EdgewatchError

Content = Path | bytes | Callable[[], bytes]
"""A file to copy, its bytes, or a way to get them."""
CHANGE_LOG = "changes.csv"


def check_destination(out: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """`inputs` are the set's folder and files, which an export must neither lie in nor replace."""
    for source in (path.resolve() for path in inputs):
        if out.resolve().is_relative_to(source) or source.is_relative_to(out.resolve()):
            raise EdgewatchError(f"{out} overlaps {source}, which is never written to. Name a place outside it.")
    if not out.exists() or (out.is_dir() and not _is_archive(out) and not any(out.iterdir())):
        return
    if not overwrite:
        raise EdgewatchError(f"{out} already exists. Name a new folder or .zip file, or give --overwrite.")
    if not (out.is_file() if _is_archive(out) else (out / CHANGE_LOG).is_file()):
        raise EdgewatchError(f"{out} is not an earlier export, so it is not overwritten. Name a new folder.")


def write_export(out: Path, files: Iterable[tuple[str, Content]], *, overwrite: bool) -> None:
    """To a folder or a .zip file. It is built under a hidden name beside `out`, and gets its own name last."""
    out = out.resolve()
    partial, replaced, lock = (out.with_name(f".{out.name}.{kind}") for kind in ("unfinished", "replaced", "lock"))
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, timeout=0):
            try:
                _remove(partial)
                (_write_archive if _is_archive(out) else _write_folder)(partial, files)
                if hasattr(os, "sync"):  # Or after a power cut the name could be there without the data.
                    os.sync()
                check_destination(out, (), overwrite=overwrite)
                if out.is_dir():
                    _remove(replaced)
                    out.replace(replaced)
                partial.replace(out)
                _remove(replaced)
            finally:
                _remove(partial)
                with suppress(PermissionError):  # Windows removes it as it is released.
                    lock.unlink(missing_ok=True)
    except Timeout:
        raise EdgewatchError(f"Another export is being written to {out}.") from None
    except OSError as error:
        raise EdgewatchError(f"Cannot write {out}: {error.strerror or error}. Nothing was exported.") from None


def archive_chunks(files: Iterable[tuple[str, Content]]) -> Iterator[bytes]:
    """A .zip file, piece by piece. Its index comes last, so one that is cut short does not open."""
    with zipfile.ZipFile(pipe := _Pipe(), "w", strict_timestamps=False) as archive:
        for name, content in files:
            if isinstance(content, Path):
                archive.write(content, name)
            else:
                archive.writestr(name, content if isinstance(content, bytes) else content())
            yield pipe.drain()
    yield pipe.drain()


class _Pipe(io.RawIOBase):
    """A stream that cannot seek, and hands on what was written to it."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def _write_archive(path: Path, files: Iterable[tuple[str, Content]]) -> None:
    with path.open("wb") as file:
        file.writelines(archive_chunks(files))


def _write_folder(folder: Path, files: Iterable[tuple[str, Content]]) -> None:
    made = set()
    for name, content in files:
        if (parent := name.rpartition("/")[0]) not in made:
            (folder / parent).mkdir(parents=True, exist_ok=True)
            made.add(parent)
        # A copy, never a link, through which editing the export would change the source.
        if isinstance(content, Path):
            shutil.copyfile(content, f"{folder}/{name}")
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content())


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
