"""Settings from flags, the environment and a YAML file, in that order of precedence."""

from pathlib import Path
from typing import Any

import yaml

from edgewatch.config.site import Settings


def load_settings(config_file: Path | None = None, **flags: Any) -> Settings:
    """Flags are settings by name, sections as dicts. One that is None was not given."""
    from_file = yaml.safe_load(config_file.read_bytes()) if config_file else {}
    return Settings(**from_file | {name: value for name, value in flags.items() if value is not None})
