"""Bringing a backup back. Nothing that is there is touched until the whole archive has been found sound."""

import os
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from filelock import FileLock, Timeout
from pydantic import ValidationError

from edgewatch.config import Settings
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
from edgewatch.storage.backup.carrying_over import Replaced, carry_over
from edgewatch.storage.database.copying import copy_rows, has_rows
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.journal.journal import RUNNER
from edgewatch.storage.vectors.blocks import INDEX

_DATA = (DATABASE_FILE, f"{DATABASE_FILE}-wal", f"{DATABASE_FILE}-shm", FILES, RUNNER, CORPUS, INDEX)
_LONGEST_MANIFEST = 100_000


@dataclass(frozen=True)
class Restored:
    made_at: datetime
    set_aside: Path | None
    erasures: int | None
    """How many erasures since the backup were repeated. None if the replaced database was too damaged to tell."""


def restore(settings: Settings, path: Path, *, replace: bool = False, progress: Progress = iter) -> Restored:
    """Restores a backup into whichever database and bucket the settings name, so it also moves a site to others."""
    data_dir = settings.data_dir
    try:
        with ZipFile(path) as archive:
            manifest = _checked(archive, path)
            earlier = [name for name in _DATA if (data_dir / name).exists()]
            with _no_runner_in(data_dir):
                _refuse_to_overwrite(settings, has_data=bool(earlier) and not replace)
                written = [(data_dir / name).stat().st_mtime for name in earlier if name in _DATA[:2]]
                is_newer = max(written, default=0) >= manifest.made_at.timestamp()
                with tempfile.TemporaryDirectory(prefix=".restoring-", dir=data_dir) as folder:
                    _unpack(archive, path, staged := Path(folder), progress)
                    with _sole_use_of(data_dir / DATABASE_FILE) as replaced:
                        with closing(Store(staged)) as store:
                            erasures = carry_over(replaced, store, with_logins=is_newer) if replaced else None
                        _send_to_servers(settings, staged, progress)
                    _add_certificates(data_dir, staged)
                    return Restored(manifest.made_at, _swap(data_dir, staged, earlier), erasures)
    except (BadZipFile, zlib.error, EOFError, ValidationError) as error:
        why = "its manifest cannot be read" if isinstance(error, ValidationError) else error
        raise EdgewatchError(f"{path} is damaged, or is no edgewatch backup: {why}.") from None
    except OSError as error:
        raise EdgewatchError(f"Cannot restore: {error.strerror} ({error.filename or data_dir}).") from None


def _checked(archive: ZipFile, path: Path) -> BackupManifest:
    if not {MANIFEST, DATABASE_FILE} <= set(archive.namelist()):
        raise EdgewatchError(f"{path} is no edgewatch backup: it lacks {MANIFEST} or {DATABASE_FILE}.")
    with archive.open(MANIFEST) as file:
        manifest = BackupManifest.model_validate_json(file.read(_LONGEST_MANIFEST))
    if manifest.format > FORMAT:
        raise EdgewatchError(f"{path} was written by a newer edgewatch. Upgrade to restore it.")
    _refuse_odd_paths(path, (name.removesuffix("/") for name in archive.namelist()))
    return manifest


def _refuse_odd_paths(path: Path, names: Iterable[str]) -> None:
    for name in names:
        if not PLAIN_PATH.fullmatch(name):
            raise EdgewatchError(f"{path} names the path {name[:200]!r}, which no backup has. Nothing was restored.")


@contextmanager
def _no_runner_in(data_dir: Path) -> Iterator[None]:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (data_dir / RUNNER).exists():
        yield
        return
    try:
        with FileLock(data_dir / RUNNER / "lock", blocking=False):
            yield
    except Timeout:
        raise EdgewatchError(f"edgewatch is running in {data_dir}. Stop it first.") from None


@contextmanager
def _sole_use_of(path: Path) -> Iterator[Replaced | None]:
    """Gives what the database knows, or None if it is damaged. SQLite's lock finds any program that has it open."""
    if not path.exists():
        yield Replaced([], [], [], [])
        return
    with closing(sqlite3.connect(path, timeout=0)) as database:
        try:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            replaced = Replaced.read(database)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                raise EdgewatchError(
                    f"Another edgewatch, such as `edgewatch web`, is using {path.parent}. Stop it first."
                ) from None
            replaced = None
        yield replaced


def _refuse_to_overwrite(settings: Settings, *, has_data: bool) -> None:
    if has_data:
        raise EdgewatchError(
            f"{settings.data_dir} holds data already. Name another --data-dir, or add --replace to move that aside."
        )
    if settings.database_url:
        with closing(Store.open(settings)) as store:
            if has_rows(store):
                raise EdgewatchError(
                    f"The database {store.engine.url.database} holds data already. Create an empty one to restore into."
                )


def _unpack(archive: ZipFile, path: Path, staged: Path, progress: Progress) -> None:
    needed, free = sum(member.file_size for member in archive.infolist()), shutil.disk_usage(staged).free
    if needed > free:
        raise EdgewatchError(f"{path} needs {needed / 1e9:.1f} GB, and {staged.parent} has {free / 1e9:.1f} GB free.")
    for name in progress(archive.namelist()):
        archive.extract(name, staged)
    # Opening brings an older schema up to date, and refuses a newer one.
    with closing(Store(staged)) as store:
        _refuse_odd_paths(path, named_files(store))


def _send_to_servers(settings: Settings, staged: Path, progress: Progress) -> None:
    """What the settings keep elsewhere leaves `staged`. The rows go last, so that this can be tried again."""
    if not (settings.bucket or settings.database_url):
        return
    elsewhere = settings.model_copy(update={"data_dir": staged})
    with closing(Store(staged)) as source, closing(Store.open(elsewhere)) as target:
        if settings.bucket:
            for key in progress(sorted(source.files.sizes())):
                target.files.put(key, source.files.get(key))
            shutil.rmtree(staged / FILES, ignore_errors=True)
        if settings.database_url:
            copy_rows(source, target)
    if settings.database_url:
        (staged / DATABASE_FILE).unlink()


def _add_certificates(data_dir: Path, staged: Path) -> None:
    """Those that are there stay: a camera may have been added or replaced since the backup."""
    for file in (staged / CERTIFICATES).glob("*"):
        if not (target := data_dir / CERTIFICATES / file.name).exists():
            target.parent.mkdir(exist_ok=True)
            file.rename(target)


def _swap(data_dir: Path, staged: Path, earlier: list[str]) -> Path | None:
    """Within the data directory, which may be a mount point. The database leaves first and arrives last."""
    aside = Path(tempfile.mkdtemp(prefix=f"replaced-{utc_now():%Y%m%dT%H%M%SZ}-", dir=data_dir)) if earlier else None
    for name in _DATA:
        if aside and (data_dir / name).exists():
            (data_dir / name).rename(aside / name)
    os.sync()
    for name in reversed(_DATA):
        if (staged / name).exists():
            (staged / name).rename(data_dir / name)
    return aside
