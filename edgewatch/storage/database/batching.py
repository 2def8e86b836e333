"""Working through many rows a few at a time."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_AT_ONCE = 400


def batches(things: Iterable[T]) -> Iterator[list[T]]:
    """The things in lists that are short enough for one `IN`, and for a transaction that ends soon."""
    listed = list(things)
    return (listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE))
