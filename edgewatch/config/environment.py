"""Settings from EDGEWATCH_ variables."""

import os
import re
from difflib import get_close_matches
from typing import Any

from pydantic_settings import EnvSettingsSource, SettingsError

from edgewatch.config.schema import ANY_NAME, all_keys, fits
from edgewatch.config.site import Settings
from edgewatch.config.yaml_file import KeyPath
from edgewatch.errors import EdgewatchError

_PREFIX = "EDGEWATCH_"
_CONFIG_FILE = "EDGEWATCH_CONFIG"


def read_environment(camera_names: list[str]) -> dict[str, Any]:
    """A variable cannot spell `Front door`, so FRONT_DOOR stands for it where it is among `camera_names`."""
    patterns = [pattern for pattern, _ in all_keys()]
    for name in os.environ:
        if name.upper().startswith(_PREFIX) and name != _CONFIG_FILE:
            keys = tuple(name[len(_PREFIX) :].lower().split("__"))
            if not any(fits(keys, pattern) for pattern in patterns):
                known = [variable_for(pattern) for pattern in patterns]
                likely = get_close_matches(name.upper(), [*known, _CONFIG_FILE], 1, 0)[0]
                raise EdgewatchError(f"The environment variable {name} is not a setting; did you mean {likely}?")
    try:
        values = EnvSettingsSource(Settings)()
    except SettingsError as error:
        raise EdgewatchError(
            f'The environment variable for a list or section must hold JSON, such as ["mon"]: {error}.'
        ) from None
    if isinstance(cameras := values.get("cameras"), dict):
        spelt = {_in_variable(name): name for name in camera_names}
        values["cameras"] = {spelt.get(_in_variable(name), name): camera for name, camera in cameras.items()}
    return values


def variable_for(keys: KeyPath) -> str:
    return _PREFIX + "__".join("NAME" if key == ANY_NAME else _in_variable(key) for key in keys if isinstance(key, str))


def _in_variable(key: str) -> str:
    return re.sub(r"\W", "_", key).upper()
