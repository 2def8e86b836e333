from contextlib import closing

import pytest

from edgewatch.storage.database.store import Store
from tests.support.browser import add_login, chromium, served, tab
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


@pytest.fixture
def page(browser):
    with tab(browser) as opened:
        yield opened


@pytest.fixture
def live():
    return {}


@pytest.fixture
def login(store):
    add_login(store)


@pytest.fixture
def url(store, live, login):
    with served(store, live) as address:
        yield address
