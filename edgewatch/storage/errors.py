"""Refusals that the API tells apart by status code, and those of the disk."""

import errno
import sqlite3

from edgewatch.errors import EdgewatchError

_FULL, _READ_ONLY, _FAILING = "the disk is full", "the disk is read-only", "the disk is full or failing"
_BY_ERRNO = dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FULL) | {errno.EROFS: _READ_ONLY}
_BY_SQLITE_CODE = {sqlite3.SQLITE_FULL: _FULL, sqlite3.SQLITE_READONLY: _READ_ONLY, sqlite3.SQLITE_IOERR: _FAILING}


class NotFoundError(EdgewatchError):
    """The thing named does not exist, or no longer does."""


class ConflictError(EdgewatchError):
    """Somebody or something else changed it first."""


class StoreAwayError(EdgewatchError):
    """The database or the bucket cannot be used for now. Nothing is wrong with what was asked."""


def disk_refusal(error: BaseException) -> str | None:
    """Why the disk takes no writes, if that is what the error says."""
    if isinstance(error, OSError):
        return _BY_ERRNO.get(error.errno or 0)
    # SQLAlchemy wraps the driver's error, and only the low byte of SQLite's code gives the kind.
    return _BY_SQLITE_CODE.get(getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) & 0xFF)
