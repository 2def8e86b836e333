"""Working through many rows a few at a time."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_AT_ONCE = 400


def batches(things: Iterable[T]) -> Iterator[list[T]]:
    """Few enough for one `IN`, and for a transaction that leaves the database to others soon."""
    listed = list(things)
    return (listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE))
