"""The store that a command's --config and --data-dir name."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgewatch.config import Settings
    from edgewatch.storage.database.store import Store


def open_store(config: Path | None, data_dir: Path | None, *, create: bool = False) -> tuple["Store", "Settings"]:
    from edgewatch.config import load_settings
    from edgewatch.storage.database.store import Store

    settings = load_settings(config, data_dir=data_dir)
    return Store.open(settings, create=create), settings
