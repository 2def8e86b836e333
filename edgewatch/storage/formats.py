"""Numbered formats for what is stored as JSON, each with the steps that bring its older forms up to date."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from edgewatch.errors import EdgewatchError

T = TypeVar("T")
Step = Callable[[Any], Any]
"""Turns the JSON of one format number into that of the next."""

FORMATS: dict[str, "Format[Any]"] = {}
"""By name. A test compares each one's shape with the shape that was recorded for its number."""


class Format(Generic[T]):
    """How one kind of record is stored: as a JSON object with its number under `format`.

    `shape` is a dataclass, a pydantic model or a TypedDict. Each change to it needs one more of `steps`, which raises
    the number. JSON that has no number is number 1, whatever its type.
    """

    def __init__(self, name: str, shape: type[T], steps: Sequence[Step] = ()) -> None:
        self.name, self.shape, self.number, self._steps = name, shape, len(steps) + 1, steps
        FORMATS[name] = self

    def dump(self, record: T) -> dict[str, Any]:
        return {"format": self.number, **self.adapter.dump_python(record, mode="json")}

    def load(self, stored: Any) -> T:
        """The record, brought up to date. Raises `ValueError` if it is damaged."""
        number = 1
        if isinstance(stored, dict) and isinstance(stored.get("format"), int):
            stored = dict(stored)
            number = stored.pop("format")
        if number > self.number:
            raise EdgewatchError(f"A stored {self.name} was written by a newer edgewatch. Upgrade to open it.")
        for step in self._steps[number - 1 :]:
            stored = step(stored)
        return self.adapter.validate_python(stored)

    def dumps(self, record: T) -> str:
        return json.dumps(self.dump(record))

    def loads(self, text: str | bytes) -> T:
        return self.load(json.loads(text))

    @cached_property
    def adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.shape)
