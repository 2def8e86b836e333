"""Copying a whole database as it stands at one moment, while others write to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import func, select

from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables import Base
from edgewatch.storage.database.tables.claims import ClaimRow
from edgewatch.storage.database.tables.history import RegionRow
from edgewatch.storage.database.tables.watching import CommandRow

_ROWS_AT_ONCE = 2000
# A claim is about the runners that are alive now.
_TABLES = [table for table in Base.metadata.sorted_tables if table is not ClaimRow.__table__]


def copy_sqlite(source: Path, target: Path) -> None:
    """Copies a SQLite database without the deleted rows that a copy of its pages would hold."""
    with closing(sqlite3.connect(source, timeout=60)) as database:
        database.execute("VACUUM INTO ?", [str(target)])


def copy_rows(source: Store, target: Store) -> None:
    """Copies all rows between SQLite and PostgreSQL, in either direction. `target` gets all or nothing."""
    snapshot = {"isolation_level": "REPEATABLE READ"} if source.engine.name == "postgresql" else {}
    with source.engine.execution_options(**snapshot).connect() as reading, target.writing() as writing:
        for table in _TABLES:
            rows = reading.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
            for some in rows.mappings().partitions():
                writing.connection().execute(table.insert(), [dict(row) for row in some])
        if target.engine.name == "postgresql":
            for numbered in (CommandRow, RegionRow):
                numbering = func.pg_get_serial_sequence(numbered.__tablename__, "id")
                writing.execute(select(func.setval(numbering, func.coalesce(func.max(numbered.id), 1))))


def has_rows(store: Store) -> bool:
    with store.reading() as session:
        return any(session.execute(select(table).limit(1)).first() for table in _TABLES)
