from datetime import UTC, datetime, timedelta

import pytest

from edgewatch.analysis.audits import draw_audit
from edgewatch.analysis.doubt import (
    FLICKER,
    NEAR_THE_THRESHOLD,
    TWO_CLASSES,
    DoubtParameters,
    RaisedDoubt,
    find_doubts,
    still_raised,
)
from edgewatch.analysis.tracking.tracker import Tracker
from edgewatch.core.types import Detections

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
PARKED, ELSEWHERE = (0.1, 0.1, 0.3, 0.3), (0.6, 0.6, 0.8, 0.8)


class Lot:
    def __init__(self):
        self.tracker, self.raised = Tracker(), {}

    def look(self, seconds, scores=None, box=PARKED):
        time, found = NOON + timedelta(seconds=seconds), [{"xyxy": box, "scores": scores}] if scores else []
        tracked = self.tracker.update(time, Detections.from_rows(found), 0.5, keep=self.raised)
        doubts = find_doubts(tracked, 0.5, self.tracker.tracks, DoubtParameters())
        self.raised = still_raised(self.raised, doubts, time, self.tracker.tracks, DoubtParameters())
        return doubts

    def raise_one(self):
        (doubt,) = self.look(0, {"car": 0.5})
        self.raised[doubt.track.id] = RaisedDoubt("item", NOON)

    def item_at(self, seconds, box=PARKED):
        track_id = self.look(seconds, {"car": 0.5}, box)[0].track.id
        return self.raised[track_id].item_id if track_id in self.raised else None


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        ([None], []),
        ([{"car": 0.95}] * 9, []),
        ([{"car": 0.2}], []),
        ([{"car": 0.55}], [NEAR_THE_THRESHOLD]),
        ([{"car": 0.45}], [NEAR_THE_THRESHOLD]),
        ([{"car": 0.9, "bus": 0.8}], [TWO_CLASSES]),
        ([{"car": 0.9, "bus": 0.1}], []),
        ([{"car": 0.95}, None, {"car": 0.95}], []),
        ([{"car": 0.95}, None, {"car": 0.95}, {"car": 0.2}, {"car": 0.95}], [FLICKER]),
    ],
)
def test_what_is_doubtful(looks, expected):
    lot = Lot()
    doubts = [lot.look(2 * number, scores) for number, scores in enumerate(looks)][-1]
    assert [doubt.why for doubt in doubts] == expected


def test_a_parked_doubtful_thing_is_remembered_while_hidden_and_forgotten_once_gone():
    lot = Lot()
    lot.raise_one()
    lot.tracker.hold(NOON + timedelta(hours=1))
    for seconds in range(3600, 3700, 2):
        assert lot.item_at(seconds, ELSEWHERE) is None
    assert lot.item_at(3700) == "item"
    for seconds in range(3760, 4400, 60):
        lot.look(seconds)
    assert lot.raised == {}


@pytest.mark.parametrize(("sure_hours", "item_id"), [(16, "item"), (30, None)])
def test_a_place_that_has_been_sure_for_over_a_day_can_be_doubted_afresh(sure_hours, item_id):
    lot = Lot()
    lot.raise_one()
    for hour in range(1, sure_hours):
        lot.look(3600 * hour, {"car": 0.95})
    assert lot.item_at(3600 * sure_hours) == item_id


@pytest.mark.parametrize("gap", [60, 1800])
def test_audits_are_as_likely_at_any_hour_and_any_sample_rate(gap):
    days, share = 100, 2
    times = [NOON + timedelta(seconds=seconds) for seconds in range(0, days * 86400, gap)]
    drawn = [time for time in times if draw_audit("yard", time, gap, share)]
    assert len(drawn) / days == pytest.approx(2 * share, rel=0.15)
    assert sum(time.hour < 12 for time in drawn) / len(drawn) == pytest.approx(0.5, abs=0.08)
    assert not any(draw_audit("yard", time, gap, 0) for time in times[:1000])
