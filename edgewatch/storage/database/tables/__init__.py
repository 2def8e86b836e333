"""The tables. A change to one needs a migration."""

from edgewatch.storage.database.tables import access, claims, history, learning, media, review, settings, watching
from edgewatch.storage.database.tables.base import Base

__all__ = ["Base", "access", "claims", "history", "learning", "media", "review", "settings", "watching"]
