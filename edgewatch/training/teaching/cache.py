"""Memory for things that are needed only while somebody is at work in the pages."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class IdleCache:
    """Keeps the `size` values used last, and drops them all once none has been asked for in `seconds`."""

    def __init__(self, size: int, seconds: float) -> None:
        self._size, self._seconds = size, seconds
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """`make` runs outside the lock, so a slow one holds up nobody else."""
        if (value := self._values.get(key)) is None:
            value = make()
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(self._seconds, self.clear)
            self._timer.daemon = True
            self._timer.start()
        return value

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
