"""Reading and writing the site's settings that are made in the pages."""

from typing import Any

from sqlalchemy.orm import Session

from edgewatch.storage.database.tables.settings import SettingRow


def get_site_setting(session: Session, key: str) -> dict[str, Any] | None:
    row = session.get(SettingRow, key)
    return row.value if row else None


def set_site_setting(session: Session, key: str, value: dict[str, Any] | None) -> None:
    """Stores a setting, or with None removes it."""
    row = session.get(SettingRow, key, with_for_update=True)
    if value is not None:
        session.merge(SettingRow(key=key, value=value, revision=row.revision + 1 if row else 0))
    elif row:
        session.delete(row)
