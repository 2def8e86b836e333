"""Settings from flags, the environment and a YAML file, in that order of precedence."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edgewatch.config.environment import read_environment, variable_for
from edgewatch.config.mistakes import explain
from edgewatch.config.schema import all_keys, fits
from edgewatch.config.site import Settings
from edgewatch.config.yaml_file import KeyPath, YamlFile, read_yaml
from edgewatch.errors import EdgewatchError

_PATHS = (
    ("data_dir",),
    ("source_folders", "*"),
    ("inference", "models_dir"),
    ("mqtt", "ca_file"),
    ("mqtt", "cert_file"),
    ("mqtt", "key_file"),
    ("cameras", "*", "source"),
)
_MODELS = (("inference", "embedder"), ("cameras", "*", "detector"))
_KEYS = [pattern for pattern, _ in all_keys()]
_ALERT_ADDRESSES = {"mqtt": "host", "frigate": "timeline_url"}


def load_settings(config_file: Path | None = None, *, alerting: bool = False, **flags: Any) -> Settings:
    """Flags are settings by name, sections as dicts. One that is None was not given.

    A variable may hold the login for an address that only the daemon's config file has. A command that is given no
    file passes over that login, unless it is `alerting`.
    """
    file = read_yaml(config_file) if config_file else YamlFile(Path())
    from_file = _tidied(file.data, (), file.path.absolute().parent)
    from_environment = read_environment(from_file)
    if not (config_file or alerting):
        from_environment = _without_stray_logins(from_environment)
    from_flags = _given(flags)
    values = merged(merged(from_file, from_environment), from_flags)

    def origin(keys: KeyPath) -> str:
        if _holds(from_flags, keys):
            return "the command line"
        if _holds(from_environment, keys) or not config_file or not file.line_of(keys):
            return f"the environment variable {variable_for(keys)}"
        return f"{config_file}, line {file.line_of(keys)}"

    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise EdgewatchError(explain(error, values, origin)) from None


def _without_stray_logins(values: dict[str, Any]) -> dict[str, Any]:
    stray = [name for name, address in _ALERT_ADDRESSES.items() if not _holds(values, (name, address))]
    return {name: section for name, section in values.items() if name not in (*stray, "notifications")}


def _tidied(value: Any, keys: KeyPath, folder: Path) -> Any:
    """The file's data with empty settings left out, and paths made relative to the file's own folder."""
    if keys == ("learning", "command"):
        return _with_program_in(folder, value)
    if isinstance(value, dict):
        return {
            key: _tidied(child, (*keys, key), folder)
            for key, child in value.items()
            if child is not None or not _is_among((*keys, key), _KEYS)
        }
    if isinstance(value, list):
        return [_tidied(child, (*keys, n), folder) for n, child in enumerate(value)]
    if isinstance(value, str) and value.strip() and "://" not in value:
        names_a_card = _is_among(keys, _MODELS) and ("/" in value or (folder / value[:200]).is_file())
        if names_a_card or _is_among(keys, _PATHS):
            return str(folder / Path(value).expanduser()) if value.startswith("~/") else str(folder / value)
    return value


def _with_program_in(folder: Path, command: Any) -> Any:
    """`./train.sh` is the one beside the file, if there is one. A mistake is left for the setting to name."""
    with suppress(ValueError, TypeError, OSError):
        program, *arguments = shlex.split(command) if isinstance(command, str) else command
        if "/" in program and (folder / program).is_file():
            return [str(folder / program), *arguments]
    return command


def _is_among(keys: KeyPath, patterns: Any) -> bool:
    return any(fits(keys, pattern) for pattern in patterns)


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    given = {name: _given(value) if isinstance(value, dict) else value for name, value in flags.items()}
    return {name: value for name, value in given.items() if value is not None and value != {}}


def merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merged(under.get(key), value) for key, value in over.items()}
    return over


def _holds(values: Any, keys: KeyPath) -> bool:
    if not keys or not isinstance(values, dict):
        return True
    return keys[0] in values and _holds(values[keys[0]], keys[1:])
