"""A stage's working memory is turned into its stored record here, and back."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from edgewatch.storage.formats import Format

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def stored(form: Format[Any], memory: Any) -> str:
    return form.dumps(form.adapter.validate_python(asdict(memory)))


def recalled(form: Format[Any], kind: type[T], state: Mapping[str, str], key: str | None = None) -> T:
    """Return what a camera's state holds under this key, by default the format's name, or an empty memory."""
    text = state.get(key or form.name)
    return _adapter(kind).validate_python(form.loads(text).model_dump()) if text else kind()
