"""The site's settings that admins make in the pages."""

from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from edgewatch.storage.database.tables.base import Base


class SettingRow(Base):
    __tablename__ = "settings"

    key: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[dict[str, Any]]
    revision: Mapped[int] = mapped_column(default=0)
    """Goes up with each change, so that a stale edit can be refused."""
