"""One bad reading of the config or the clock deletes nothing, also across restarts."""

from datetime import timedelta

import pytest

from edgewatch.config.retention import RetentionSettings
from edgewatch.core.wall_clock import utc_now
from edgewatch.runtime.retention import Retention
from edgewatch.storage.database.tables.watching import ItemRow, ItemState
from tests.support.review import add_item

OFF, CUT_OFF = RetentionSettings(max_age="off"), RetentionSettings()


@pytest.fixture
def run(store, monkeypatch):
    """Starts the daemon's retention with these limits, runs it for some hours, and says whether it deleted."""
    began, clock = utc_now(), {"running": 0.0}
    monkeypatch.setattr("edgewatch.runtime.retention.monotonic", lambda: clock["running"])

    def run(limits, hours, days_ahead=0):
        def now():
            return began + timedelta(days=days_ahead, seconds=clock["running"])

        monkeypatch.setattr("edgewatch.runtime.retention.utc_now", now)
        retention = Retention(store, limits)
        at_once = retention.apply().deleted_files
        clock["running"] += 3600 * hours
        return bool(at_once + retention.apply().deleted_files)

    return run


def displaced(store, days_old):
    item_id = add_item(store)
    with store.writing() as session:
        item = session.get_one(ItemRow, item_id)
        item.state, item.stored_at = ItemState.DISPLACED, utc_now() - timedelta(days=days_old)


def test_a_limit_whose_key_has_gone_holds_for_a_week(store, run):
    displaced(store, 200), displaced(store, 0)
    assert not any([run(OFF, 2), run(CUT_OFF, 100), run(OFF, 0), run(CUT_OFF, 100)])
    assert run(CUT_OFF, 100)


def test_a_stricter_limit_that_is_written_applies_after_an_hour(store, run):
    displaced(store, 10), displaced(store, 0)
    assert not any([run(CUT_OFF, 2), run(RetentionSettings(max_age="7d"), 0.5)])
    assert run(RetentionSettings(max_age="7d"), 0.5)


def test_a_leap_of_the_clock_is_believed_only_after_a_week(store, run):
    displaced(store, 0)
    assert not any([run(CUT_OFF, 2, days_ahead=200), run(CUT_OFF, 100, days_ahead=200), run(CUT_OFF, 1)])
    assert not run(CUT_OFF, 100, days_ahead=200)
    assert run(CUT_OFF, 100, days_ahead=200)
