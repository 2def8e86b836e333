from contextlib import closing

import pytest

from edgewatch.storage.database.store import Store
from tests.support.browser import chromium
from tests.support.review import client_of


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "data")) as opened:
        yield opened


@pytest.fixture
def client(store):
    return client_of(store)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
