from datetime import UTC, datetime, timedelta

import pytest

from edgewatch.analysis.audits import draw_audit
from edgewatch.analysis.doubt import FLICKER, NEAR_THE_CUT, TWO_CLASSES, DoubtWatch
from edgewatch.core.types import Detections

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
PARKED, ELSEWHERE = (0.1, 0.1, 0.3, 0.3), (0.6, 0.6, 0.8, 0.8)


def look(watch, seconds, scores=None, box=PARKED):
    detections = Detections.from_rows([{"xyxy": box, "scores": scores}] if scores else [])
    return watch.look(NOON + timedelta(seconds=seconds), detections, 0.5)


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        ([None], []),
        ([{"car": 0.95}] * 9, []),
        ([{"car": 0.2}], []),
        ([{"car": 0.55}], [NEAR_THE_CUT]),
        ([{"car": 0.45}], [NEAR_THE_CUT]),
        ([{"car": 0.9, "bus": 0.8}], [TWO_CLASSES]),
        ([{"car": 0.9, "bus": 0.1}], []),
        ([{"car": 0.95}, None, {"car": 0.95}], []),
        ([{"car": 0.95}, None, {"car": 0.95}, {"car": 0.2}, {"car": 0.95}], [FLICKER]),
    ],
)
def test_what_is_doubtful(looks, expected):
    watch = DoubtWatch()
    doubts = [look(watch, 2 * number, scores) for number, scores in enumerate(looks)][-1]
    assert [doubt.why for doubt in doubts] == expected


def test_a_parked_doubtful_thing_is_remembered_while_hidden_and_forgotten_once_gone():
    watch = DoubtWatch()
    look(watch, 0, {"car": 0.5})[0].track.item_id = "item"
    watch.hold(NOON + timedelta(hours=1))
    for seconds in range(3600, 3700, 2):
        assert look(watch, seconds, {"car": 0.5}, ELSEWHERE)[0].track.item_id is None
    assert look(watch, 3700, {"car": 0.5})[0].track.item_id == "item"
    for seconds in range(3760, 4400, 60):
        look(watch, seconds)
    assert watch.raised() == {}


@pytest.mark.parametrize(("sure_hours", "item_id"), [(16, "item"), (30, None)])
def test_a_place_that_has_been_sure_for_over_a_day_can_be_doubted_afresh(sure_hours, item_id):
    watch = DoubtWatch()
    look(watch, 0, {"car": 0.5})[0].track.item_id = "item"
    for hour in range(1, sure_hours):
        look(watch, 3600 * hour, {"car": 0.95})
    assert look(watch, 3600 * sure_hours, {"car": 0.5})[0].track.item_id == item_id


@pytest.mark.parametrize("gap", [60, 1800])
def test_audits_are_as_likely_at_any_hour_and_any_sample_rate(gap):
    days, share = 100, 2
    times = [NOON + timedelta(seconds=seconds) for seconds in range(0, days * 86400, gap)]
    drawn = [time for time in times if draw_audit("yard", time, gap, share)]
    assert len(drawn) / days == pytest.approx(2 * share, rel=0.15)
    assert sum(time.hour < 12 for time in drawn) / len(drawn) == pytest.approx(0.5, abs=0.08)
    assert not any(draw_audit("yard", time, gap, 0) for time in times[:1000])
