"""A YAML file as plain data with the line of each key.

Scalars stay text, for the settings' own types to read. YAML's guesses would turn `22:00` into 1320, a camera named
`on` into True and the password `0123` into 83.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from edgewatch.errors import EdgewatchError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000

KeyPath = tuple[str | int, ...]

_QUOTE_IT = "Put quotes around a value that starts with one of ! & * @ % ` [ { or holds `: ` or ` #`."
# In the indentation, or after a key or a dash.
_NO_BREAK_SPACE = re.compile(rb"^ *+(?:- *+)?(?:[\w.-][\w. -]*+:)?\xc2\xa0", re.MULTILINE)
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


def shown(key: str | int) -> str:
    """A key as messages show it. A missing space can make a URL or `password:secret` into a key."""
    return re.sub(r"[:=].+", ":…", str(key))[:100]


@dataclass
class YamlFile:
    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def line_of(self, keys: KeyPath) -> int | None:
        """The line of the key, or of its nearest section if the key is missing."""
        return next((self.lines[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in self.lines), None)


def read_yaml(path: Path) -> YamlFile:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise EdgewatchError(f"Cannot read the config file {path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise EdgewatchError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for a config file.")
    return _Reader(path).read(raw)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._file = YamlFile(path)
        self._values = 0

    def read(self, raw: bytes) -> YamlFile:
        if pasted := _NO_BREAK_SPACE.search(raw):
            line = raw.count(b"\n", 0, pasted.end()) + 1
            raise EdgewatchError(
                f"{self._file.path}, line {line}: a no-break space from a web page. Type plain spaces."
            )
        try:
            self._check_events(raw)
            root = yaml.compose(raw, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_mistake(error) from None
        except yaml.YAMLError:
            raise EdgewatchError(f"{self._file.path} is not plain text. Save it as UTF-8.") from None
        if root is not None and root.tag != _NULL:
            if not isinstance(root, yaml.MappingNode):
                raise self._mistake(root.start_mark, "expected settings written as `key: value`, such as `cameras:`.")
            self._file.data = self._plain(root, ())
        return self._file

    def _check_events(self, raw: bytes) -> None:
        depth = 0
        for event in yaml.parse(raw, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise self._mistake(event.start_mark, f"nested more than {MAX_DEPTH} levels deep.")
            # A password such as !abc or &abc would otherwise be read as empty.
            if isinstance(event, yaml.ScalarEvent) and (event.tag or (event.anchor and not event.value)):
                raise self._mistake(event.start_mark, f"this value reads as a YAML tag or anchor. {_QUOTE_IT}")

    def _plain(self, node: yaml.Node, keys: KeyPath) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(keys) > MAX_DEPTH:
            raise self._mistake(node.start_mark, f"expands to over {MAX_VALUES:,} values or {MAX_DEPTH} levels.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys)
        if isinstance(node, yaml.SequenceNode):
            self._file.lines |= {(*keys, n): child.start_mark.line + 1 for n, child in enumerate(node.value)}
            return [self._plain(child, (*keys, n)) for n, child in enumerate(node.value)]
        return None if node.tag == _NULL else node.value

    def _mapping(self, node: yaml.MappingNode, keys: KeyPath) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._mistake(key.start_mark, f"a key must be plain text. {_QUOTE_IT}")
            if key.tag == _MERGE:
                inherited = self._plain(value, (*keys, "<<"))
                for section in inherited if isinstance(inherited, list) else [inherited]:
                    if not isinstance(section, dict):
                        raise self._mistake(key.start_mark, "`<<` takes a section, such as `<<: *defaults`.")
                    merged = section | merged
                continue
            name = key.value.strip()
            if name in own:
                first = self._file.lines[(*keys, name)]
                raise self._mistake(key.start_mark, f"`{shown(name)}` is already set on line {first}. Keep one.")
            self._file.lines[(*keys, name)] = key.start_mark.line + 1
            own[name] = self._plain(value, (*keys, name))
        return merged | own

    def _syntax_mistake(self, error: yaml.MarkedYAMLError) -> EdgewatchError:
        problem, context = error.problem or "", error.context or ""
        # The parser's own words quote the file, which may be a password.
        if "'\\t'" in problem:
            advice = "a tab, which YAML does not allow here. Use spaces."
        elif "escape" in problem:
            advice = "a backslash inside double quotes. Use single quotes."
        elif "single document" in context:
            advice = "a second YAML document starts here. Remove the `---`."
        elif "quoted scalar" in context or "flow" in context:
            return self._mistake(error.context_mark, f"a quote or bracket that opens here is not closed. {_QUOTE_IT}")
        elif "simple key" in context:
            return self._mistake(error.context_mark, "expected `key: value`, with a space after the colon.")
        else:
            advice = f"not valid YAML. Check the indentation, and the space after each colon. {_QUOTE_IT}"
        return self._mistake(error.problem_mark, advice)

    def _mistake(self, mark: Any, advice: str) -> EdgewatchError:
        return EdgewatchError(f"{self._file.path}, line {mark.line + 1}: {advice}")
