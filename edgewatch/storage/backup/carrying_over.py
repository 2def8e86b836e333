"""What a restore must not undo: the erasures, logins and masks that the replaced data directory knows of."""

import json
import sqlite3
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.storage import erasing
from edgewatch.storage.database.cameras import tell_runner
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.access import SecretRow, UserRow
from edgewatch.storage.database.tables.watching import CameraRow, CommandRow

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Replaced:
    """Rows of the database that is being replaced. Plain SQL reads them, so that any release's schema will do."""

    cameras: Rows
    erasures: Rows
    users: Rows
    secrets: Rows

    @classmethod
    def read(cls, database: sqlite3.Connection) -> "Replaced":
        database.row_factory = sqlite3.Row
        sources = "cameras", f"commands WHERE kind = '{Command.ERASE}' ORDER BY id", "users", "secrets"
        return cls(*([dict(row) for row in database.execute(f"SELECT * FROM {source}")] for source in sources))


def carry_over(replaced: Replaced, store: Store, *, with_logins: bool) -> int:
    """Carries them into the restored store, and returns how many erasures were repeated.

    Nothing is taken from the data of another site.
    """
    with store.writing() as session:
        cameras = session.scalars(select(CameraRow)).all()
        if not _is_same_site(session, replaced, cameras):
            return 0
        names = {}
        for row in replaced.cameras:
            by_id = [camera for camera in cameras if camera.id == row.get("id")]
            if camera := next(iter(by_id), None) or session.get(CameraRow, row["name"]):
                names[row["name"]] = camera.name
                _add_masks(session, camera, json.loads(row["edited"]))
        if with_logins:
            _replace_logins(session, replaced)
        commands = session.scalars(select(CommandRow).where(CommandRow.kind == Command.ERASE))
        known = [(command.camera, command.payload["spans"]) for command in commands]
    repeated = 0
    for row in replaced.erasures:
        payload, name = json.loads(row["payload"]), names.get(row["camera"])
        if name and (name, payload["spans"]) not in known:
            erasure, repeated = erasing.ERASURE.load(payload | {"camera": name}), repeated + 1
            if erasure.is_whole_camera:
                erasing.delete_camera(store, name, erasure.user)
                names.pop(row["camera"])
            else:
                erasing.begin(store, erasure, erasure.user)
    return repeated


def _is_same_site(session: Session, replaced: Replaced, cameras: Any) -> bool:
    ours = {mark for camera in cameras for mark in (camera.runner_id, camera.view_id) if mark}
    users = {(user.name, user.created_at.replace(tzinfo=None)) for user in session.scalars(select(UserRow))}
    return any({row["runner_id"], row["view_id"]} & ours for row in replaced.cameras) or any(
        (row["name"], datetime.fromisoformat(row["created_at"])) in users for row in replaced.users
    )


def _add_masks(session: Session, camera: CameraRow, edited: dict[str, Any]) -> None:
    own = camera.edited.get("privacy_masks", [])
    if new := [mask for mask in edited.get("privacy_masks", []) if mask not in own]:
        camera.edited = camera.edited | {"privacy_masks": own + new}
        tell_runner(session, camera.name)


def _replace_logins(session: Session, replaced: Replaced) -> None:
    connection = session.connection()
    connection.exec_driver_sql("DELETE FROM secrets")
    connection.exec_driver_sql("DELETE FROM users")
    for table, rows in ((UserRow, replaced.users), (SecretRow, replaced.secrets)):
        for row in rows:
            names = [column.name for column in table.__table__.columns if column.name in row]
            statement = f"INSERT INTO {table.__tablename__} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
            connection.exec_driver_sql(statement, tuple(row[name] for name in names))
