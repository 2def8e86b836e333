import pytest

from tests.support.corpus import flawed_coco, prepared


@pytest.fixture
def corpus(tmp_path):
    return prepared(flawed_coco(tmp_path / "set"), tmp_path / "data", predictions=tmp_path / "found.json")
