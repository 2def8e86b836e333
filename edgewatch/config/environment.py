"""Settings from EDGEWATCH_ variables, and from credential files that are named like them."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic_settings import EnvSettingsSource, SettingsError

from edgewatch.config.schema import ANY_NAME, all_keys, fits
from edgewatch.config.site import Settings
from edgewatch.config.yaml_file import KeyPath
from edgewatch.errors import EdgewatchError

_PREFIX = "EDGEWATCH_"
_CONFIG_FILE = "EDGEWATCH_CONFIG"


def read_environment(from_file: dict[str, Any]) -> dict[str, Any]:
    """A variable cannot spell `Front door`, so FRONT_DOOR stands for it where the file has that name."""
    patterns = [pattern for pattern, _ in all_keys()]
    credentials = read_credentials(_PREFIX)
    for name in (*os.environ, *credentials):
        if name.upper().startswith(_PREFIX) and name != _CONFIG_FILE:
            keys = tuple(name[len(_PREFIX) :].lower().split("__"))
            if not any(fits(keys, pattern) for pattern in patterns):
                known = [variable_for(pattern) for pattern in patterns]
                likely = get_close_matches(name.upper(), [*known, _CONFIG_FILE], 1, 0)[0]
                raise EdgewatchError(f"The environment variable {name} is not a setting; did you mean {likely}?")
    try:
        source = EnvSettingsSource(Settings)
        source.env_vars = {**{name.lower(): text for name, text in credentials.items()}, **source.env_vars}
        values = source()
    except SettingsError as error:
        raise EdgewatchError(
            f'The environment variable for a list or section must hold JSON, such as ["mon"]: {error}.'
        ) from None
    for section in ("cameras", "notifications"):
        if isinstance(given := values.get(section), dict) and isinstance(named := from_file.get(section), dict):
            spelt = {_in_variable(name): name for name in named}
            values[section] = {spelt.get(_in_variable(name), name): value for name, value in given.items()}
    return values


def read_credentials(prefix: str) -> dict[str, str]:
    """The files with this prefix among those that systemd or Docker hands to a service."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    try:
        files = [file for file in Path(folder).glob("*") if file.name.upper().startswith(prefix)] if folder else []
        return {file.name: file.read_text("utf-8-sig").rstrip("\r\n") for file in files}
    except OSError as error:
        raise EdgewatchError(f"Cannot read the credential {error.filename}: {error.strerror}.") from None
    except UnicodeError:
        raise EdgewatchError(f"A credential in {folder} is not plain text. Save it as UTF-8.") from None


def variable_for(keys: KeyPath) -> str:
    return _PREFIX + "__".join("NAME" if key == ANY_NAME else _in_variable(key) for key in keys if isinstance(key, str))


def _in_variable(key: str) -> str:
    return re.sub(r"\W", "_", key).upper()
