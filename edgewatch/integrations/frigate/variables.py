"""The `{FRIGATE_NAME}` placeholders in Frigate's config."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from edgewatch.config.environment import read_credentials
from edgewatch.errors import EdgewatchError

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(FRIGATE_\w+)\}")
# A line of an .env file, or of a Compose file's `environment` in either of its forms.
_ASSIGNMENT = re.compile(
    r"""^[ \t-]*(?:export )?(["']?)(FRIGATE_\w+)[ \t]*[=:][ \t]*(?:"(.*)"|'(.*)'|(.*?))\1(?:[ \t]+#.*)?[ \t]*$""",
    re.MULTILINE,
)


class Variables:
    """Looked up as they are needed, so that nobody is asked for the password of a camera that is restreamed."""

    def __init__(self, in_config: Mapping[str, str], env_file: Path | None, ask: Callable[[str], str]) -> None:
        # Later ones win, as in Frigate.
        self._values = {**os.environ, **_read_env_file(env_file), **read_credentials("FRIGATE_"), **in_config}
        self._ask = ask

    def fill(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda match: self._value(match[1]) if match[1] else match[0][0], text)

    def fill_known(self, text: str) -> str:
        """For comparing: a placeholder with no value stays."""
        return _PLACEHOLDER.sub(lambda match: self._values.get(match[1] or "", match[0]), text)

    def knows_all(self, text: str) -> bool:
        return all(name in self._values for name in _PLACEHOLDER.findall(text) if name)

    def _value(self, name: str) -> str:
        if name not in self._values:
            self._values[name] = self._ask(name)
        return self._values[name]


def _read_env_file(path: Path | None) -> dict[str, str]:
    try:
        text = path.read_text("utf-8-sig") if path else ""
    except OSError as error:
        raise EdgewatchError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise EdgewatchError(f"{path} is not plain text. Save it as UTF-8.") from None
    values = {name: "".join(readings) for _, name, *readings in _ASSIGNMENT.findall(text)}
    # Compose fills these in from elsewhere.
    return {name: value for name, value in values.items() if not value.startswith("${")}
