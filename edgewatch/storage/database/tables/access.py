"""Who may log in."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.tables.base import Base


class Role(StrEnum):
    ADMIN = "admin"
    REVIEWER = "reviewer"


class UserRow(Base):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    password_hash: Mapped[str | None]
    """None until the user has followed their link and chosen a password."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class SecretKind(StrEnum):
    SESSION = "session"
    TOKEN = "token"
    LINK = "link"
    """Works once, to choose a password."""


class SecretRow(Base):
    __tablename__ = "secrets"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    """SHA-256. The secrets are 256 random bits, so a slow hash would add nothing."""
    user_name: Mapped[str | None] = mapped_column(ForeignKey("users.name", ondelete="CASCADE"), index=True)
    """None for the link that creates the first admin."""
    name: Mapped[str | None]
    """What a token is for."""
    scope: Mapped[str | None]
    """All that a token may read, such as `metrics`. None for whatever its user may do."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    expires_at: Mapped[datetime | None]
    user: Mapped[UserRow | None] = relationship(lazy="joined")
