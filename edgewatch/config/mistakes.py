"""Validation errors in plain words, with the likely fix. No message repeats a value, which may be a secret."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from edgewatch.config.schema import all_keys, dotted, fits
from edgewatch.config.yaml_file import KeyPath, shown

_MOST_SHOWN = 10
_OTHER_NAMES = {
    "url": "source",
    "path": "source",
    "rtsp": "source",
    "stream": "source",
    "user": "username",
    "broker": "host",
    "classes": "look_for",
    "objects": "look_for",
    "class": "label",
    "mask": "ignore",
    "fps": "interval",
    "days": "weekdays",
    "from": "start",
    "to": "end",
    "tz": "timezone",
    "lat": "latitude",
    "lon": "longitude",
}
_SECTION = "expected a section: `key: value` lines indented under it"
_ADVICE = {
    "missing": "is missing",
    "model_type": _SECTION,
    "dict_type": _SECTION,
    "list_type": "expected a list, such as [a, b]",
    "tuple_type": "expected a list of numbers",
    "string_type": "expected text; put quotes around it",
    "bool_parsing": "expected true or false",
    "int_parsing": "expected a whole number",
    "float_parsing": "expected a number, with a point for decimals",
    "time_parsing": "expected a time of day, such as 06:30 or 22:00",
}


def explain(error: ValidationError, data: dict[str, Any], origin: Callable[[KeyPath], str]) -> str:
    """One line a mistake. `origin` says where a key was set."""
    problems = error.errors()
    misspelt = {(*p["loc"][:-1], _likely_key(p["loc"])) for p in problems if p["type"] == "extra_forbidden"}
    lines: dict[KeyPath, str] = {}
    for problem in problems:
        if problem["type"] == "missing" and problem["loc"] in misspelt:
            continue
        keys = _keys_in(data, problem)
        advice = _advice(problem)
        lines[keys] = (
            f"{origin(keys)}: {'.'.join(map(shown, keys))}: {advice}{'?' if 'did you mean' in advice else '.'}"
        )
    # A value with two allowed forms fails both. The failure that reaches deeper is about the form that was meant.
    sections = {keys[:n] for keys in lines for n in range(len(keys))}
    listed = [line for keys, line in lines.items() if keys not in sections]
    more = [f"... and {len(listed) - _MOST_SHOWN} more."] if len(listed) > _MOST_SHOWN else []
    return "\n".join(listed[:_MOST_SHOWN] + more)


def _keys_in(data: Any, problem: ErrorDetails) -> KeyPath:
    """The error's location without the names that pydantic adds for the forms it tried."""
    keys = []
    for part in problem["loc"]:
        if (isinstance(data, dict) and part in data) or (isinstance(data, list) and part in range(len(data))):
            keys.append(part)
            data = data[part]  # type: ignore[index]
    if problem["type"] == "missing" and isinstance(problem["loc"][-1], str):
        return (*keys, problem["loc"][-1])
    # One line for a list of numbers, not one for each number.
    while keys and isinstance(keys[-1], int) and problem["type"] != "model_type":
        keys.pop()
    return tuple(keys)


def _advice(problem: ErrorDetails) -> str:
    kind = problem["type"]
    if kind == "extra_forbidden":
        return _unknown_key(problem["loc"])
    if kind == "missing" and isinstance(problem["loc"][-1], int):
        return "has too few numbers; a corner is [x, y] and a box [left, top, right, bottom]"
    if kind == "zoneinfo_str":
        return "unknown time zone; use a name such as Europe/Berlin or America/New_York"
    if kind == "literal_error":
        return f"expected {problem['ctx']['expected']}"
    message = _ADVICE.get(kind) or problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return message[0].lower() + message[1:].rstrip(".")


def _siblings(keys: KeyPath) -> list[str]:
    return [pattern[-1] for pattern, _ in all_keys() if fits(keys[:-1], pattern[:-1])]


def _likely_key(keys: KeyPath) -> str | None:
    typed = str(keys[-1]).lower()
    return next(iter(get_close_matches(_OTHER_NAMES.get(typed, typed), _siblings(keys), 1, 0.7)), None)


def _unknown_key(keys: KeyPath) -> str:
    if likely := _likely_key(keys):
        return f"unknown key; did you mean `{likely}`"
    if homes := [dotted(pattern[:-1]) or "the top level" for pattern, _ in all_keys() if pattern[-1] == keys[-1]]:
        return f"unknown key here; it belongs under {' or '.join(homes)}, so check the indentation"
    return f"unknown key; the keys here are {', '.join(_siblings(keys))}"
