"""The `{FRIGATE_NAME}` placeholders in Frigate's config."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from edgewatch.config.environment import read_credentials
from edgewatch.integrations.frigate.compose import read_variables

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(FRIGATE_\w+)\}")


class Variables:
    """Fills placeholders in as they are needed, so that nobody is asked for a restreamed camera's password."""

    def __init__(self, in_config: Mapping[str, str], env_file: Path | None, ask: Callable[[str], str]) -> None:
        from_file = read_variables(env_file) if env_file else {}
        # Later ones win, as in Frigate.
        self._values = {**os.environ, **from_file, **read_credentials("FRIGATE_"), **in_config}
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
