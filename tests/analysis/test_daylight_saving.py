"""Times are UTC throughout, so only what is defined by the site's clock can notice it change."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.analysis.rules.evaluation import RuleState, Step
from edgewatch.analysis.rules.rule import Rule
from edgewatch.config import RuleSettings, Settings
from edgewatch.core.types import Detections

OSLO = ZoneInfo("Europe/Oslo")
FORWARD, BACK = datetime(2026, 3, 29, 1, tzinfo=UTC), datetime(2026, 10, 25, 1, tzinfo=UTC)
MINUTE, WEEK = timedelta(minutes=1), timedelta(days=7)


@pytest.mark.parametrize(("change", "hours"), [(FORWARD, 7), (BACK, 9)])
def test_a_night_rule_fires_once_and_clears_at_six_by_the_sites_clock(change, hours):
    rule, state = Rule("night", RuleSettings(name="Night", label="car", hours="22:00-06:00", dwell=1800)), RuleState()
    car, times = (
        Detections.from_labels([(0.1, 0.1, 0.3, 0.3)], ["car"]),
        (change + n * MINUTE for n in range(-400, 400)),
    )
    steps = [(step, time) for time in times for step, _ in state.advance(rule, time, car, 0.5, OSLO)]
    (_, fired), (_, cleared) = [one for one in steps if one[0] is not Step.CONTINUED]
    assert [f"{time.astimezone(OSLO):%H:%M}" for time in (fired, cleared)] == ["22:30", "06:00"]
    assert cleared - fired == (60 * hours - 30) * MINUTE


@pytest.mark.parametrize("change", [FORWARD, BACK])
def test_indoors_follows_the_sites_clock_and_outdoors_the_sun(change):
    before = change - timedelta(days=4, hours=-7)
    same_local_hour = (before.astimezone(OSLO) + WEEK).astimezone(UTC)
    indoors, outdoors = (Calendar(Settings(timezone=OSLO), indoor) for indoor in (True, False))
    assert same_local_hour != before + WEEK
    assert indoors.gaps(before, [same_local_hour]) == 0 == outdoors.gaps(before, [before + WEEK])
