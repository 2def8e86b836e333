from contextlib import closing

import pytest

from edgewatch.store.database import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "data")) as opened:
        yield opened
