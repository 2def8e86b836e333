"""Refusals that the API tells apart by status code."""

from edgewatch.errors import EdgewatchError


class NotFoundError(EdgewatchError):
    """The thing named does not exist, or no longer does."""


class ConflictError(EdgewatchError):
    """Somebody or something else changed it first."""


class StoreAwayError(EdgewatchError):
    """The database or the bucket cannot be used for now. Nothing is wrong with what was asked."""
