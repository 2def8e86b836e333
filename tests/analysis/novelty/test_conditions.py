from zoneinfo import ZoneInfo

import pytest

from edgewatch.analysis.novelty.conditions import COMPARABLE, Calendar
from edgewatch.config import Settings
from tests.support.novelty import utc

LONDON = {"timezone": ZoneInfo("Europe/London")}
BY_THE_CLOCK = Calendar(Settings(**LONDON), indoor=False)
BY_THE_SUN = Calendar(Settings(**LONDON, location={"latitude": 51.5, "longitude": 0}), indoor=False)
INDOORS = Calendar(Settings(**LONDON), indoor=True)


@pytest.mark.parametrize(
    ("calendar", "first", "second", "comparable"),
    [
        (BY_THE_CLOCK, utc(2026, 7, 1, 23, 30), utc(2026, 7, 9, 0, 30), True),
        (BY_THE_CLOCK, utc(2026, 7, 1, 12), utc(2026, 7, 1, 15), False),
        (BY_THE_SUN, utc(2026, 7, 1, 20, 20), utc(2026, 11, 20, 16, 0), True),
        (BY_THE_SUN, utc(2026, 7, 1, 16, 30), utc(2026, 11, 20, 16, 30), False),
        (BY_THE_SUN, utc(2026, 7, 1, 9), utc(2026, 11, 20, 12), True),
        (INDOORS, utc(2026, 6, 9, 10), utc(2026, 6, 12, 10, 30), True),
        (INDOORS, utc(2026, 6, 9, 10), utc(2026, 6, 13, 10), False),
        # A shift starts at the same local hour on both sides of the change of clocks.
        (INDOORS, utc(2026, 10, 23, 4, 30), utc(2026, 10, 26, 6), True),
    ],
)
def test_comparable_moments(calendar, first, second, comparable):
    assert (calendar.gaps(first, [second])[0] <= COMPARABLE) == comparable
