from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from astral import Observer

from edgewatch.core.types import Change, VerdictKind
from edgewatch.review.second_look.precedents import Precedent, returns_with_the_sun, taught_weight
from edgewatch.review.second_look.titles import title

MORNING, LONDON = datetime(2024, 4, 20, 8, tzinfo=UTC), Observer(51.5, 0)
HERE, THERE = (0.1, 0.1, 0.3, 0.3), (0.6, 0.6, 0.8, 0.8)


def seen(days=0.0, box=HERE, kind=0, noun=None, has_thing=False, verdict=None):
    return Precedent(MORNING - timedelta(days=days), box, np.eye(4)[kind], noun, has_thing, verdict)


def test_a_kind_sinks_after_a_few_dismissals_and_rises_once_acted_on():
    dismissed = [seen(verdict=VerdictKind.NOTHING)] * 3
    assert taught_weight(seen(), []) == taught_weight(seen(), dismissed[:1]) == 1
    assert 0 < taught_weight(seen(), dismissed * 100) < taught_weight(seen(), dismissed) < 0.7
    assert taught_weight(seen(kind=1), dismissed) == 1
    assert taught_weight(seen(), [seen(verdict=VerdictKind.RULE)]) > 1
    assert taught_weight(seen(noun="dog"), [seen(noun="cat", verdict=VerdictKind.NOTHING)] * 3) == 1


@pytest.mark.parametrize("place", [None, LONDON])
@pytest.mark.parametrize(
    ("item", "earlier", "expected"),
    [
        (seen(), [], False),
        (seen(), [seen(1), seen(3)], True),
        (seen(), [seen(1), seen(1.001), seen(0.001)], False),
        (seen(), [seen(1), seen(3, THERE)], False),
        (seen(), [seen(1), seen(2.9)], False),
        (seen(), [seen(1), seen(60)], False),
        (seen(), [seen(1), seen(3), seen(4, verdict=VerdictKind.RULE)], False),
        (seen(has_thing=True), [seen(1), seen(3)], False),
    ],
)
def test_what_returns_with_the_sun(item, earlier, place, expected):
    assert returns_with_the_sun(item, earlier, place) == expected


def test_a_location_tells_last_years_sun_and_the_night():
    assert returns_with_the_sun(seen(), [seen(365), seen(366)], LONDON)
    assert not returns_with_the_sun(seen(0.3), [seen(1.3), seen(2.3)], LONDON)


@pytest.mark.parametrize(
    ("change", "noun", "minutes", "expected"),
    [
        (None, None, 0, "Something unusual"),
        (Change.APPEARED, None, 9, "Something appeared"),
        (Change.APPEARED, "bag", 0.5, "Bag appeared"),
        (Change.APPEARED, "bag", 4.5, "Bag left for 4 min"),
        (Change.APPEARED, "box", 5000, "Box left for 3 days"),
        (Change.APPEARED, "person", 4, "Person appeared"),
        (Change.REMOVED, "container", 60, "Container removed"),
        (Change.MOTION, "bicycle", 0, "Bicycle moving unusually"),
        (Change.SCENE, "car", 0, "The scene changed"),
        (Change.SCENE, "snow", 0, "Snow"),
    ],
)
def test_titles(change, noun, minutes, expected):
    assert title(change, noun, timedelta(minutes=minutes)) == expected
