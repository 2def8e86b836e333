"""The tables. A change to one needs a migration."""

from edgewatch.store.tables import access, claims, learning, review, watching
from edgewatch.store.tables.base import Base

__all__ = ["Base", "access", "claims", "learning", "review", "watching"]
