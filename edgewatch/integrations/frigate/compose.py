"""The variables that Docker Compose would give a container, from an .env file or a Compose file."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from edgewatch.errors import EdgewatchError

_ENV_LINE = re.compile(
    r"""\s*(?:export\s+)?(?P<name>\w+)\s*=\s*
    (?:"(?P<double>(?:\\.|[^"\\])*)"|'(?P<single>(?:\\'|[^'])*)'|(?P<bare>.*?))(?:\s+\#.*)?\s*""",
    re.VERBOSE,
)
_YAML_LINE = re.compile(r"""\s*(-\s*["']?FRIGATE_\w+=|["']?FRIGATE_\w+["']?\s*:)""")
_REFERENCE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{(\w+)(?:(:?)([-+?])((?:\$\{[^}]*\}|[^}])*))?\})")


def read_variables(path: Path) -> dict[str, str]:
    """One that depends on a variable which is not set here is left out, for the user to give."""
    beside = path.with_name(".env")
    values: dict[str, str] = {}
    for file in [beside, path] if path.suffix in (".yml", ".yaml") and beside.is_file() else [path]:
        for name, text in _assignments(file):
            try:
                values[name] = _interpolated(text, values | dict(os.environ))
            except KeyError:
                values.pop(name, None)
    return values


def _assignments(path: Path) -> Iterator[tuple[str, str]]:
    """Each value is without its quotes, and still to be interpolated."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise EdgewatchError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise EdgewatchError(f"{path} is not plain text. Save it as UTF-8.") from None
    for line in lines:
        if _YAML_LINE.match(line):
            with suppress(yaml.YAMLError):
                entry = yaml.load(line.strip(), yaml.BaseLoader)
                pairs = entry.items() if isinstance(entry, dict) else [str(entry[0]).partition("=")[::2]]
                # With no value, Compose passes on the variable of that name.
                yield from ((name, str(text) or f"${name}") for name, text in pairs)
        elif match := _ENV_LINE.fullmatch(line):
            if match["single"] is not None:
                yield match["name"], match["single"].replace("\\'", "'").replace("$", "$$")
            else:
                yield (
                    match["name"],
                    match["bare"] or re.sub(r'\\(["\\])', r"\1", match["double"] or "").replace("\\$", "$$"),
                )


def _interpolated(text: str, known: Mapping[str, str]) -> str:
    def substitute(match: re.Match[str]) -> str:
        name, colon, operator, other = match[1] or match[2], match[3], match[4], match[5]
        if name is None:
            return "$"
        is_set = bool(known.get(name)) if colon else name in known
        if operator == "+":
            return _interpolated(other, known) if is_set else ""
        return _interpolated(other, known) if operator == "-" and not is_set else known[name]

    return _REFERENCE.sub(substitute, text)
