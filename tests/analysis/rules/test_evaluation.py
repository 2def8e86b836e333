from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.campus_rule import INTERVAL, ZONE, read_truth, score
from edgewatch.analysis.rules.counts import count_by_zone
from edgewatch.analysis.rules.evaluation import RuleState, Step
from edgewatch.analysis.rules.rule import Rule
from edgewatch.analysis.tracking.tracker import Tracker
from edgewatch.config import RuleSettings
from edgewatch.core.geometry import box_outline
from edgewatch.core.types import Detections
from tests.support import needs

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
LEFT_HALF = box_outline((0, 0, 0.5, 1))
HERE, THERE, OUTSIDE = (0.1, 0.8, 0.2, 1.0), (0.3, 0.1, 0.4, 0.3), (0.45, 0.1, 0.65, 0.3)
AT_THE_EDGE = (0.35, 0.1, 0.55, 0.3)
SIGHTS = {
    ".": [],
    "p": [("person", HERE, 0.9)],
    "q": [("person", THERE, 0.9)],
    "2": [("person", HERE, 0.9), ("person", THERE, 0.9)],
    "w": [("person", HERE, 0.3)],
    "o": [("person", OUTSIDE, 0.9)],
    "e": [("person", AT_THE_EDGE, 0.9)],
    "b": [("person", AT_THE_EDGE, 0.9), ("person", OUTSIDE, 0.9)],
    "m": [("person", (0.42, 0.15, 0.68, 0.38), 0.9)],
    "j": [("person", (0.42, 0.1, 0.6, 0.3), 0.9)],
    "i": [("person", (0.4, 0.1, 0.58, 0.3), 0.9)],
    "c": [("car", HERE, 0.9)],
}


def seen(sign):
    return Detections.from_rows([{"label": n, "xyxy": box, "confidence": c} for n, box, c in SIGHTS[sign]])


def advance(state, tracker, rule, time, found):
    followed = [track_id for occurrence in state.occurrences for track_id in occurrence.track_ids]
    return [step for step, _ in state.advance(rule, time, tracker.update(time, found, 0.5, keep=followed), 0.5, UTC)]


def play(script, step=2, snoozed_until=None, **settings):
    """A sign a sample in, and out: F where the rule fires and C where it clears. `|` is a restart."""
    rule = Rule("key", RuleSettings(name="rule", label="person", **settings), LEFT_HALF, snoozed_until)
    state, tracker, signs = RuleState(), Tracker(), ""
    for number, sign in enumerate(script):
        if sign == "|":
            state.interrupt()
            signs += sign
            continue
        time = MONDAY + timedelta(seconds=number * step)
        steps = advance(state, tracker, rule, time, seen(sign))
        signs += "F" if Step.FIRED in steps else "C" if Step.CLEARED in steps else "."
    return signs


@pytest.mark.parametrize(
    ("script", "settings", "expected"),
    [
        ("", {}, ""),
        (".ocw.", {}, "....."),
        (".ppq2p..p", {}, ".F.....CF"),
        ("p.p.p..", {}, "F.....C"),
        ("eoe", {}, "FCF"),
        ("eje", {}, "F.."),
        ("bob", {}, "F.."),
        ("bmb", {}, "F.."),
        ("oioo", {}, "...."),
        ("oiio", {}, "..FC"),
        ("iiii", {"dwell": 4}, "...F"),
        ("pwwwwwwp..", {}, "F........C"),
        ("p" * 50 + "....p" + "." * 7, {}, "F" + "." * 59 + "C."),
        ("ppq22p2pp", {"count": 2}, "...F....C"),
        ("pp..pppp..", {"dwell": 6}, ".......F.C"),
        ("p..p..p..p", {"snooze": 15}, "F.C......F"),
        ("p..ppppppp", {"snooze": 15}, "F.C.....F."),
        ("pppp", {"snoozed_until": MONDAY + timedelta(seconds=3)}, "..F."),
        ("pppp", {"step": 1800, "hours": "0:30-1:30"}, ".F.C"),
        ("pq.p", {"step": 1800}, "F.CF"),
        ("pwwwq", {"step": 30}, "F...F"),
        ("p|p|q", {"step": 60}, "F|.|F"),
    ],
)
def test_a_rule_fires_once_for_each_occurrence(script, settings, expected):
    assert play(script, **settings) == expected


def test_a_zone_narrower_than_a_boxs_jitter_fires_on_the_first_sample():
    rule = Rule("key", RuleSettings(name="rule", label="person"), box_outline((0.345, 0, 0.355, 1)))
    assert [step for step, _ in RuleState().advance(rule, MONDAY, seen("q"), 0.5, UTC)] == [Step.FIRED]


@given(st.text(".pq2woc", max_size=40))
def test_firing_and_clearing_alternate_and_only_a_confident_person_fires(script):
    signs = play(script, step=1)
    assert "FF" not in signs.replace(".", "") and "CC" not in "C" + signs.replace(".", "")
    assert all(script[n] in "pq2" for n, sign in enumerate(signs) if sign == "F")
    assert ("F" in signs) == bool(set(script) & set("pq2"))


@pytest.mark.parametrize(
    ("settings", "local_time", "applies"),
    [
        ({}, "2026-03-02 12:00", True),
        ({"weekdays": "sat, sun"}, "2026-03-02 00:30", False),
        ({"hours": "09:00-17:00"}, "2026-03-02 09:00", True),
        ({"hours": "09:00-17:00"}, "2026-03-02 17:00", False),
        ({"hours": "09:00-17:00"}, "2026-07-06 09:30", True),
        ({"hours": "00:00-24:00"}, "2026-03-02 23:59", True),
        ({"hours": "22:00-06:00"}, "2026-03-02 12:00", False),
        ({"hours": "22:00-06:00", "weekdays": "sun"}, "2026-03-01 23:00", True),
        ({"hours": "22:00-06:00", "weekdays": "sun"}, "2026-03-02 05:59", True),
        ({"hours": "22:00-06:00", "weekdays": "sun"}, "2026-03-01 05:00", False),
    ],
)
def test_days_and_hours_are_the_sites(settings, local_time, applies):
    berlin = ZoneInfo("Europe/Berlin")
    time = datetime.fromisoformat(local_time).replace(tzinfo=berlin).astimezone(UTC)
    assert Rule("key", RuleSettings(name="rule", **settings)).applies_at(time, berlin) == applies


def test_counts_are_by_a_boxs_bottom_centre():
    assert count_by_zone(seen("."), ["car"], {}) == {"": {"car": 0}}
    assert count_by_zone(seen("o"), ["person"], {"left": LEFT_HALF}) == {"": {"person": 1}, "left": {"person": 0}}
    assert count_by_zone(seen("2"), ["person", "car"], {"left": LEFT_HALF})["left"] == {"person": 2, "car": 0}


def test_on_the_campus_truth_each_occupied_period_gets_one_alert():
    truth = read_truth(needs.footage("campus/boxes.xml"))
    rule, state, stays = Rule("key", RuleSettings(name="rule", label="person"), box_outline(ZONE)), RuleState(), []
    tracker = Tracker()
    for number in range(0, len(truth), round(10 * INTERVAL)):
        for step in advance(state, tracker, rule, MONDAY + timedelta(seconds=number / 10), truth[number]):
            if step is Step.FIRED:
                stays.append(number / 10)
    result = score(stays, truth)
    assert result.long_periods >= 3
    assert (result.with_one_alert, result.while_empty) == (result.long_periods, 0)
