"""What a backup is: a zip of a manifest, a SQLite database, the store's files and the runner's own."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import select

from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import VersionRow
from edgewatch.storage.database.tables.media import MediaRow

FORMAT = 2
MANIFEST = "edgewatch-backup.json"
FILES, CORPUS = "files", "corpus"
"""Folders, named as in the data directory."""
PLAIN_PATH = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
"""Of every member: relative, and with no `..`, drive or backslash."""

Progress = Callable[[Sequence[str]], Iterable[str]]


class BackupManifest(BaseModel):
    format: int
    made_at: datetime


def named_files(store: Store) -> set[str]:
    """The keys that the database refers to."""
    with store.reading() as session:
        columns = MediaRow.key, VersionRow.model
        return {key for column in columns for key in session.scalars(select(column)) if key}
