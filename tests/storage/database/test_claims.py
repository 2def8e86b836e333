from contextlib import closing
from datetime import timedelta

import pytest

from edgewatch.config import Settings
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database import claims
from edgewatch.storage.database.claims import LAPSES_AFTER, Claims
from edgewatch.storage.database.store import Store
from edgewatch.storage.errors import ConflictError


@pytest.fixture
def runner(tmp_path):
    with closing(Store(tmp_path)) as store:
        yield lambda name, **more: Claims(store, Settings(database_url="shared", runner_name=name, **more), name)


def test_a_camera_is_refused_until_its_runner_gives_it_up(runner):
    north, south = runner("north"), runner("south")
    north.take(["gate"])
    with pytest.raises(ConflictError, match=r"north on .* also has a camera named gate"):
        south.take(["yard", "gate"])
    north.take(["yard"])
    south.take(["gate"])
    assert north.rivals == south.rivals == {}


def test_a_silent_runner_loses_its_camera_and_on_its_return_both_are_told(runner, monkeypatch):
    north, south = runner("north"), runner("south")
    north.take(["gate"])
    monkeypatch.setattr(claims, "utc_now", lambda: utc_now() + LAPSES_AFTER + timedelta(seconds=1))
    south.take(["gate"])
    assert south.holds("gate") and "problem" not in south.status("gate")
    north.renew(["gate"])
    south.renew(["gate"])
    assert (north.holds("gate"), south.holds("gate")) == (True, False)
    assert "south" in north.status("gate")["problem"] and "north" in south.status("gate")["problem"]


@pytest.mark.parametrize(
    ("north", "south", "warned"), [(None, None, 1), ("one", None, 1), ("one", "two", 1), ("one", "one", 0)]
)
def test_runners_that_cannot_read_each_others_frames_are_warned(runner, caplog, north, south, warned):
    runner("north", bucket=north and {"name": north}).take(["gate"])
    runner("south", bucket=south and {"name": south}).take(["yard"])
    assert caplog.text.count("the same `bucket`") == warned
