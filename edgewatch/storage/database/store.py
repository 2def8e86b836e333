"""Opening the store, bringing its schema up to date, and transactions."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from edgewatch.config import Settings
from edgewatch.errors import EdgewatchError, missing_extra
from edgewatch.storage.errors import StoreAwayError, disk_refusal
from edgewatch.storage.media.bucket import BucketFiles
from edgewatch.storage.media.files import Files
from edgewatch.storage.media.pictures import Pictures

DATABASE_FILE = "edgewatch.db"
_SQLITE_BUSY_SECONDS = 10


class Store:
    """A site's database and its files. Pictures are read through `pictures`, which paints the masks."""

    def __init__(
        self, data_dir: Path, database_url: str | None = None, files: Files | None = None, *, may_be_away: bool = False
    ) -> None:
        """With `may_be_away`, a PostgreSQL that cannot be reached is opened by the first transaction that can."""
        self.data_dir = data_dir
        self.files = files or Files(data_dir / "files")
        self.pictures = Pictures(self.files, self.reading)
        try:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise EdgewatchError(f"Cannot use {data_dir} as the data directory: {error.strerror}.") from None
        self.engine = _postgres_engine(database_url) if database_url else _sqlite_engine(data_dir / DATABASE_FILE)
        self._writing_engine = self.engine.execution_options(writing=True)
        self.is_open = False
        self.written_at = 0.0
        """When this process last wrote, on the monotonic clock."""
        try:
            self._open()
        except StoreAwayError:
            self.close()
            if not (may_be_away and database_url):
                raise

    @classmethod
    def open(cls, settings: Settings, *, create: bool = True, may_be_away: bool = False) -> Store:
        """Commands that only read pass `create=False`, so that a mistyped directory is an error, not an empty list."""
        url = settings.database_url and settings.database_url.get_secret_value()
        if not (create or url or (settings.data_dir / DATABASE_FILE).exists()):
            raise EdgewatchError(f"{settings.data_dir} holds no edgewatch data. Name the directory with --data-dir.")
        files = BucketFiles(settings.bucket) if settings.bucket else None
        return cls(settings.data_dir, url or None, files, may_be_away=may_be_away)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        self._open()
        with Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, durable on leaving. On SQLite it holds the only write lock, so keep it short."""
        self._open()
        with Session(self._writing_engine, expire_on_commit=False) as session, session.begin():
            yield session
        self.written_at = monotonic()

    def close(self) -> None:
        self.engine.dispose()

    def _open(self) -> None:
        if not self.is_open:
            try:
                self._migrate()
            except DBAPIError as error:
                why = disk_refusal(error) or error.orig
                if type(error.orig) is sqlite3.DatabaseError:
                    why = f"{why}. It is damaged: put a backup in its place with `edgewatch restore --replace`."
                raise StoreAwayError(f"Cannot open the database {self.engine.url.database}: {why}") from None
            self.is_open = True

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "edgewatch.storage.database:migrations")
        with self.engine.connect() as connection:
            current = MigrationContext.configure(connection).get_current_revision()
        scripts = ScriptDirectory.from_config(config)
        if current == scripts.get_current_head():
            return
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            where = self.data_dir if self.engine.name == "sqlite" else f"the database {self.engine.url.database}"
            raise StoreAwayError(f"The data in {where} was written by a newer edgewatch. Upgrade to open it.")
        with self._writing_engine.begin() as connection:
            if connection.dialect.name == "postgresql":
                from edgewatch.storage.database.postgres import prepare_to_migrate

                prepare_to_migrate(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def _postgres_engine(url: str) -> Engine:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or not parsed.drivername.startswith("postgres"):
        raise EdgewatchError("database_url must look like postgresql://user:password@host/database.")
    try:
        from edgewatch.storage.database.postgres import postgres_engine
    except ImportError:
        raise missing_extra("PostgreSQL", "postgres") from None
    return postgres_engine(parsed)


def _sqlite_engine(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": _SQLITE_BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: Any) -> None:
        # The driver's own transactions leave out schema changes, and cannot take the write lock up front.
        connection.isolation_level = None
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
        # An erased picture's vectors must not linger in free pages.
        connection.execute("PRAGMA secure_delete=ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that later starts to write fails at once if another wrote meanwhile; a writer waits its turn.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")

    return engine
