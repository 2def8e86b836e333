"""A runner's own copy of what its cameras need from a store on other machines, so that they can start without it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.base import Base
from edgewatch.storage.database.tables.learning import VersionRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.watching import CameraRow, FrameRow, RuleRow
from edgewatch.storage.media.files import Files

Rows = dict[type[Base], list[dict[str, Any]]]
"""By table, each after those that it refers to."""


class _Copies(Files):
    """Gives the original of a file that it has no copy of, such as an older version to fall back on."""

    def __init__(self, root: Path, originals: Files) -> None:
        super().__init__(root)
        self._originals = originals

    def get(self, key: str) -> bytes:
        with suppress(FileNotFoundError):
            return super().get(key)
        return self._originals.get(key)


class Standby(Store):
    """Holds a camera's row, rules and versions, with its live model and the frames that its rules match by."""

    def __init__(self, folder: Path, original: Store) -> None:
        super().__init__(folder, files=_Copies(folder / "files", original.files))
        self._original = original

    def has(self, camera: str) -> bool:
        with self.reading() as session:
            return session.get(CameraRow, camera) is not None

    def refresh(self, camera: str) -> None:
        """If the database or the bucket is away this raises, and the copy stays as it was."""
        with self._original.reading() as session:
            rows = _rows_of(session, camera)
        for key in _keys_in(rows) - self.files.sizes().keys():
            with suppress(FileNotFoundError):
                self.files.put(key, self._original.files.get(key))
        with self.writing() as session:
            # It may be here under the name that it had before.
            ids = [row["id"] for row in rows[CameraRow]]
            names = {camera, *session.scalars(select(CameraRow.name).where(CameraRow.id.in_(ids)))}
            unused = {key for name in names for key in _keys_in(_rows_of(session, name))} - _keys_in(rows)
            for name in names:
                for table in (RuleRow, FrameRow, MediaRow, VersionRow):
                    session.execute(delete(table).where(table.camera == name))
                session.execute(delete(CameraRow).where(CameraRow.name == name))
            for kind, columns in rows.items():
                session.add_all(kind(**row) for row in columns)
                session.flush()
        for key in unused:
            self.files.delete(key)


def _rows_of(session: Session, camera: str) -> Rows:
    def read(table: type[Base], condition: Any) -> list[dict[str, Any]]:
        return [dict(row) for row in session.execute(select(table.__table__).where(condition)).mappings()]

    # The camera comes first, so that the rest is at least as new as its revision.
    cameras, rules = read(CameraRow, CameraRow.name == camera), read(RuleRow, RuleRow.camera == camera)
    if not cameras:
        return {CameraRow: [], VersionRow: [], FrameRow: [], RuleRow: []}
    rules = [rule | {"frame_id": None} if rule["settings"].get("label") else rule for rule in rules]
    frames = read(FrameRow, FrameRow.id.in_([rule["frame_id"] for rule in rules if rule["frame_id"]]))
    return {
        CameraRow: cameras,
        VersionRow: read(VersionRow, VersionRow.camera == camera),
        FrameRow: [frame | {"item_id": None} for frame in frames],
        RuleRow: rules,
    }


def _keys_in(rows: Rows) -> set[str]:
    live = [camera["live_version"] for camera in rows[CameraRow]]
    models = [version["model"] for version in rows[VersionRow] if version["id"] in live]
    pictures = [frame[column] for frame in rows[FrameRow] for column in ("image", "ordinary_image")]
    return set(filter(None, [*models, *pictures]))
