"""Writing a backup while the daemon runs."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from sqlalchemy import update
from sqlalchemy.exc import DBAPIError

from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.sources.certificates import CERTIFICATES
from edgewatch.storage.backup.archive import (
    CORPUS,
    FILES,
    FORMAT,
    MANIFEST,
    PLAIN_PATH,
    BackupManifest,
    Progress,
    named_files,
)
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.copying import copy_rows, copy_sqlite
from edgewatch.storage.database.deleting import delete_media
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.database.tables.learning import VersionRow
from edgewatch.storage.journal.difference import apply_difference
from edgewatch.storage.journal.journal import RUNNER
from edgewatch.storage.journal.reserve import Reserve

_JOURNAL = f"{RUNNER}/journal.db"
_FOLDERS = (f"{RUNNER}/cameras", f"{CORPUS}/sets", CERTIFICATES)
_NOT_WORTH_KEEPING = ("cells.bin", ".partial", ".part", ".lock")


@dataclass(frozen=True)
class BackedUp:
    path: Path
    files: int
    missing: list[str]
    """Keys that the database names, and that the store itself has lost."""


def back_up(store: Store, to: Path, progress: Progress = iter) -> BackedUp:
    """Writes a backup. The file appears only once it is whole, and only its owner can read it."""
    made_at = utc_now()
    path = to / f"edgewatch-{made_at:%Y%m%dT%H%M%SZ}.zip" if to.is_dir() else to
    if path.suffix.lower() != ".zip":
        raise EdgewatchError(f"{to} is not a folder that exists, nor a name that ends in .zip.")
    if path.exists():
        raise EdgewatchError(f"{path} exists already. Name another file, or a folder.")
    try:
        with tempfile.TemporaryDirectory(prefix=".edgewatch-backup-", dir=path.parent) as folder:
            (partial := Path(folder) / "partial.zip").touch(0o600)
            with partial.open("r+b") as file:
                with ZipFile(file, "w", strict_timestamps=False) as archive:
                    archive.writestr(
                        _member(MANIFEST), BackupManifest(format=FORMAT, made_at=made_at).model_dump_json()
                    )
                    files, missing = _fill(archive, store, Path(folder), progress)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        where = f" ({error.filename})" if error.filename and ".edgewatch-backup-" not in str(error.filename) else ""
        raise EdgewatchError(f"Cannot back up to {path}: {error.strerror}{where}.") from None
    except (sqlite3.Error, DBAPIError) as error:
        raise EdgewatchError(f"Cannot copy the database: {getattr(error, 'orig', error)}") from None
    return BackedUp(path, files, missing)


def _fill(archive: ZipFile, store: Store, scratch: Path, progress: Progress) -> tuple[int, list[str]]:
    """In the order in which data flows, so that what moves on meanwhile is caught twice and never missed."""
    if (store.data_dir / _JOURNAL).exists():
        _copy_journal(store.data_dir, scratch / "journal.db")
        archive.write(scratch / "journal.db", _JOURNAL, ZIP_DEFLATED)
    with closing(_snapshot(store, scratch)) as snapshot:
        # What a NAS or a file manager has left in these folders would make `restore` refuse the whole archive.
        for name in filter(PLAIN_PATH.fullmatch, _own_files(store.data_dir)):
            with suppress(FileNotFoundError):
                archive.writestr(_member(name), (store.data_dir / name).read_bytes())
        named, saved = named_files(snapshot), set()
        for key in progress(sorted(named.union(filter(PLAIN_PATH.fullmatch, store.files.sizes("frames"))))):
            with suppress(FileNotFoundError):
                archive.writestr(_member(f"{FILES}/{key}"), store.files.get(key))
                saved.add(key)
        lost = (named - saved) & named_files(store)
        _leave_out(snapshot, named - saved - lost)
    archive.write(scratch / DATABASE_FILE, DATABASE_FILE, ZIP_DEFLATED, 1)
    return len(saved), sorted(lost)


def _copy_journal(data_dir: Path, to: Path) -> None:
    """With what a stop on a full disk has left in the reserve."""
    (reserve := Reserve(data_dir / RUNNER)).make_room_to_start()
    left = reserve.read()
    copy_sqlite(data_dir / _JOURNAL, to)
    if left:
        with closing(sqlite3.connect(to)) as copy, copy:
            apply_difference(copy, left)


def _member(name: str) -> ZipInfo:
    """A zip cannot hold the date of a clock that is not set."""
    return ZipInfo(name, utc_now().timetuple()[:6])


def _snapshot(store: Store, folder: Path) -> Store:
    """Always SQLite, so that it needs no pg_dump, and a later edgewatch can bring it up to date."""
    if store.engine.name == "sqlite":
        copy_sqlite(store.data_dir / DATABASE_FILE, folder / DATABASE_FILE)
        return Store(folder)
    copy_rows(store, snapshot := Store(folder))
    return snapshot


def _own_files(data_dir: Path) -> Iterator[str]:
    """A folder's files come before its folders are listed, so a reference's state comes before its frames."""
    for top in _FOLDERS:
        for folder, _, names in os.walk(data_dir / top, onerror=_unless_gone):
            kept = (Path(folder, name) for name in names if not name.endswith(_NOT_WORTH_KEEPING))
            yield from (path.relative_to(data_dir).as_posix() for path in kept)


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _leave_out(snapshot: Store, keys: set[str]) -> None:
    """What was replaced, expired or erased since the snapshot."""
    with snapshot.writing() as session:
        for some in batches(keys):
            delete_media(session, some)
            session.execute(update(VersionRow).where(VersionRow.model.in_(some)).values(model=None))
