import pytest

from tests.support.yard import yards


@pytest.fixture
def yard(tmp_path):
    with yards(tmp_path) as make:
        yield make
