"""The broker and the notification targets, from the config file and from what admins saved in the pages."""

from contextlib import closing
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, TypeVar

from pydantic import BaseModel, SecretStr
from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.config import MqttSettings, Settings, WebSettings
from edgewatch.config.notifications import NotificationSettings
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.registry import camera_names
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.database.tables.settings import SettingRow
from edgewatch.storage.encryption import SecretBox
from edgewatch.storage.errors import ConflictError
from edgewatch.storage.formats import Format

S = TypeVar("S", bound=BaseModel)

BROKER_KEY, TARGET_KEY = "mqtt", "notifications/"
_FROM_CONFIG = "config-"
_UNREADABLE = "http://unreadable.invalid/"
"""Stands in for a secret that cannot be decrypted. It is valid as any of them, and is never used."""


@dataclass(frozen=True)
class SavedSection:
    """A section of the settings as the database keeps it. A target's `cameras` are ids, and it has its `pages_url`."""

    name: str
    values: dict[str, Any]
    encrypted: dict[str, str]


@dataclass(frozen=True)
class SavedRows:
    """All that the database has on the sinks. A runner keeps a copy, for a start while the database is away."""

    sections: dict[str, SavedSection] = field(default_factory=dict)
    revisions: dict[str, int] = field(default_factory=dict)
    camera_names: dict[str, str] = field(default_factory=dict)


SECTION = Format("saved section", SavedSection)
ROWS = Format("saved sinks", SavedRows)


@dataclass(frozen=True)
class Broker:
    """The MQTT broker in use."""

    settings: MqttSettings
    revision: int | None = None
    """None where the config file sets it."""
    problem: str | None = None
    """Why its password cannot be read."""


@dataclass(frozen=True)
class Target:
    """One receiver of notifications."""

    id: str
    name: str
    settings: NotificationSettings
    revision: int | None = None
    """None until it is saved in the database."""
    problem: str | None = None
    """Why its address cannot be read."""
    pages_url: str | None = None
    """Where the admin who saved it had the pages open."""

    def base_url(self, web: WebSettings, own_url: str) -> str:
        """Where its links lead. The daemon's `own_url` is on loopback, which a phone cannot open."""
        return web.public_url or self.pages_url or own_url

    @property
    def is_from_config(self) -> bool:
        return self.id.startswith(_FROM_CONFIG)


def read_rows(session: Session) -> SavedRows:
    ours = (SettingRow.key == BROKER_KEY) | SettingRow.key.startswith(TARGET_KEY)
    rows = session.scalars(select(SettingRow).where(ours)).all()
    sections = {row.key: SECTION.load(row.value) for row in rows}
    return SavedRows(sections, {row.key: row.revision for row in rows}, camera_names(session))


def rows_if_stored(settings: Settings) -> SavedRows:
    """For a command that may run before the first start has made a database."""
    if not (settings.database_url or (settings.data_dir / DATABASE_FILE).exists()):
        return SavedRows()
    with closing(Store.open(settings)) as store, store.reading() as session:
        return read_rows(session)


class SavedSettings:
    """Reads and writes the sinks of one site. What its config file sets stays the file's."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._box = settings, SecretBox(settings)

    def broker(self, rows: SavedRows) -> Broker | None:
        if self._settings.mqtt or BROKER_KEY not in rows.sections:
            return Broker(self._settings.mqtt) if self._settings.mqtt else None
        settings, problem = self._opened(MqttSettings, rows.sections[BROKER_KEY])
        return Broker(settings, rows.revisions[BROKER_KEY], problem)

    def targets(self, rows: SavedRows) -> list[Target]:
        written = self._settings.notifications
        targets = [
            Target(_FROM_CONFIG + sha256(name.encode()).hexdigest()[:12], name, one) for name, one in written.items()
        ]
        for key, section in rows.sections.items():
            if key.startswith(TARGET_KEY):
                # The id of a deleted camera stays, since a target with no cameras would hear of them all.
                cameras = [rows.camera_names.get(camera, camera) for camera in section.values["cameras"]]
                settings, problem = self._opened(NotificationSettings, section, cameras=cameras)
                targets.append(
                    Target(
                        key.removeprefix(TARGET_KEY),
                        section.name,
                        settings,
                        rows.revisions[key],
                        problem,
                        section.values.get("pages_url"),
                    )
                )
        return sorted(targets, key=lambda target: target.name.casefold())

    def save_broker(self, session: Session, broker: MqttSettings | None, revision: int | None) -> None:
        """`revision` is the one that the admin saw, or None if there was no broker. A `broker` of None removes it."""
        if self._settings.mqtt:
            raise ConflictError("The config file sets the broker. Change it there.")
        _write(session, BROKER_KEY, self._sealed("", broker) if broker else None, revision)

    def save_target(self, session: Session, target: Target) -> None:
        """Its `revision` is the one that the admin saw, or None for a new target."""
        ids = {name: camera_id for camera_id, name in camera_names(session).items()}
        if unknown := [name for name in target.settings.cameras if name not in ids]:
            raise EdgewatchError(f"There is no camera named {unknown[0]}.")
        section = self._sealed(
            target.name,
            target.settings,
            cameras=[ids[name] for name in target.settings.cameras],
            pages_url=target.pages_url,
        )
        _write(session, TARGET_KEY + target.id, section, target.revision)

    def remove_target(self, session: Session, target: Target) -> None:
        _write(session, TARGET_KEY + target.id, None, target.revision)

    def _sealed(self, name: str, settings: BaseModel, **changed: Any) -> SavedSection:
        secrets = {key: value.get_secret_value() for key, value in settings if isinstance(value, SecretStr)}
        values = settings.model_dump(mode="json", exclude=set(secrets), exclude_none=True) | changed
        return SavedSection(name, values, {key: self._box.encrypt(text) for key, text in secrets.items()})

    def _opened(self, kind: type[S], section: SavedSection, **changed: Any) -> tuple[S, str | None]:
        try:
            secrets, problem = {key: self._box.decrypt(text) for key, text in section.encrypted.items()}, None
        except EdgewatchError as error:
            secrets, problem = dict.fromkeys(section.encrypted, _UNREADABLE), str(error)
        values = {key: value for key, value in section.values.items() if key in kind.model_fields}
        return kind.model_validate(values | changed | secrets), problem


def _write(session: Session, key: str, section: SavedSection | None, revision: int | None) -> None:
    row = session.get(SettingRow, key, with_for_update=True)
    if (row.revision if row else None) != revision:
        raise ConflictError("Somebody else has just changed this, so nothing was saved. Reload the page to see how.")
    if section:
        session.merge(SettingRow(key=key, value=SECTION.dump(section), revision=(revision or 0) + 1))
    elif row:
        session.delete(row)
