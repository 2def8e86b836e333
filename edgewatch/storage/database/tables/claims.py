"""Which runner has which camera."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from edgewatch.storage.database.tables.base import Base


class ClaimRow(Base):
    """A runner's claim on a camera, which it renews every few seconds and deletes when it stops."""

    __tablename__ = "claims"

    camera: Mapped[str] = mapped_column(primary_key=True)
    runner_id: Mapped[str] = mapped_column(primary_key=True)
    runner: Mapped[str]
    """How a person can find it."""
    bucket: Mapped[str | None]
    """Where it keeps its frames. None for its own disk."""
    since: Mapped[datetime]
    renewed: Mapped[datetime]
