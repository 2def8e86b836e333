"""Fixtures for an empty store and its settings."""

from contextlib import closing

import pytest

from edgewatch.config import Settings
from edgewatch.storage.database.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "data")) as opened:
        yield opened


@pytest.fixture
def settings(store):
    return Settings(data_dir=store.data_dir, timezone="UTC", inference={"threads": 1}, learning={"niceness": 1})
