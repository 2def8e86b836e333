from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewatch.core.types import Frame, Item, Reason, Region, Sample, Score
from edgewatch.review.budget import daily_shares
from edgewatch.review.ledger import BACKLOG_DAYS, Ledger

MORNING = datetime(2026, 3, 2, 6, tzinfo=UTC)
BOX, ELSEWHERE = (0.1, 0.1, 0.3, 0.3), (0.6, 0.6, 0.8, 0.8)


def ledger_of(far=3, doubt=2, audit=1, live=True):
    ledger = Ledger([], UTC, live=live)
    ledger.shares = {Reason.FAR: far, Reason.DOUBT: doubt, Reason.AUDIT: audit}
    return ledger


def offer(ledger, reason, merit, box=BOX, hours=0.0, ongoing=False, alerting=True, **more):
    time = MORNING + timedelta(hours=hours)
    frame = Frame(Sample(time, None, ""), Score(merit, 1.0, np.zeros((1, 1))), (Region(box, merit),))
    finding = Item("yard", time, time, {Reason(reason)}, merit, [frame], ongoing, merit=merit, **more)
    return ledger.offer(finding, alerting=alerting)


def listed(ledger):
    return sorted(entry.novelty for entry in ledger.entries.values() if not entry.displaced)


@pytest.mark.parametrize(("items", "expected"), [(1, [1, 0, 0]), (2, [1, 1, 0]), (3, [1, 1, 1]), (10, [5, 3, 2])])
def test_the_budget_is_shared_out_and_far_gets_all_with_no_detector(items, expected):
    assert list(daily_shares(items, detecting=True).values()) == expected
    assert list(daily_shares(items, detecting=False).values()) == [items, 0, 0]


def test_a_day_keeps_its_best_not_its_earliest_and_the_next_day_starts_afresh():
    ledger = ledger_of()
    outcomes = [offer(ledger, "doubt", merit) for merit in (0.2, 0.5, 0.1, 0.9)]
    assert outcomes[2] is None and outcomes[3].displaced == [outcomes[0].entry]
    assert not any(outcome.alert for outcome in outcomes if outcome)
    offer(ledger, "doubt", 0.1, hours=24)
    assert listed(ledger) == [0.1, 0.5, 0.9]


@pytest.mark.parametrize("share", [2, 3, 5, 10, 50])
@pytest.mark.parametrize("reviewed_at_once", [False, True])
def test_a_morning_of_small_things_does_not_shut_out_the_snowplough(share, reviewed_at_once):
    ledger = ledger_of(far=share)
    for novelty in np.linspace(1.01, 1.4, 200):
        if outcome := offer(ledger, "far", novelty):
            outcome.entry.reviewed = reviewed_at_once
    assert offer(ledger, "far", 1.8, hours=9).alert


@given(st.lists(st.floats(1.001, 4), max_size=40), st.integers(1, 6))
def test_far_items_stay_within_the_budget_and_one_that_alerted_is_never_displaced(novelties, share):
    ledger = ledger_of(far=share)
    alerted = [o.entry.id for novelty in novelties if (o := offer(ledger, "far", novelty)) and o.alert]
    assert len(listed(ledger)) == min(share, len(novelties))
    assert bool(alerted) == bool(novelties)
    assert not any(ledger.entries[item_id].displaced for item_id in alerted)


def test_an_item_that_grows_comes_back_and_alerts_once():
    ledger = ledger_of(far=2)
    offer(ledger, "far", 1.1)
    assert not offer(ledger, "far", 1.05, id="grows").alert
    assert offer(ledger, "far", 1.2).displaced[0].id == "grows"
    assert [offer(ledger, "far", novelty, id="grows").alert for novelty in (1.1, 2.0, 3.0)] == [False, True, False]
    assert listed(ledger) == [1.1, 3.0]


def test_rules_and_faults_are_outside_the_budget():
    ledger = ledger_of(far=1, doubt=0, audit=0)
    assert [offer(ledger, reason, 0).alert for reason in ["rule"] * 5 + ["offline"]] == [True] * 6
    assert offer(ledger, "far", 1.1).alert


def test_with_no_alerts_to_send_every_far_item_can_be_displaced():
    ledger = ledger_of(far=1)
    assert not any(offer(ledger, "far", novelty, alerting=False).alert for novelty in (2.0, 3.0))
    assert listed(ledger) == [3.0]


@pytest.mark.parametrize(
    ("first", "second", "track", "is_one"),
    [
        ("far", "doubt", "man", True),
        ("doubt", "far", "man", True),
        ("far", "rule", "man", True),
        ("rule", "far", "man", True),
        ("rule", "far", "bag", False),
        ("far", "far", "man", False),
    ],
)
def test_findings_of_one_track_are_one_item(first, second, track, is_one):
    ledger = ledger_of()
    earlier = offer(ledger, first, 1.5, ongoing=True, id="first", track_ids=frozenset(["man"])).entry
    later = offer(ledger, second, 1.5, ongoing=True, id="second", track_ids=frozenset([track])).entry
    assert (later.id == earlier.id) == is_one
    if is_one:
        assert set(later.findings) == {first, second} and len(later.frame_ids) == 2
        assert later.details.get("far_id", later.id) == later.findings[Reason.FAR]


@pytest.mark.parametrize(("live", "kept"), [(True, BACKLOG_DAYS), (False, 30)])
def test_unreviewed_audits_do_not_pile_up(live, kept):
    ledger, displaced = ledger_of(audit=1, live=live), 0
    for day in range(30):
        displaced += len(offer(ledger, "audit", 0.5, hours=24 * day).displaced)
        ledger.forget_old(MORNING + timedelta(days=day))
    assert 30 - displaced == kept
    assert len(ledger.entries) < 10


def test_weather_takes_no_place_and_sends_no_alert_until_it_proves_to_be_a_thing():
    ledger = ledger_of(far=1)
    flares = [offer(ledger, "far", 3.0, is_weather=True, id=f"flare {number}") for number in range(3)]
    assert [(one.alert, one.entry.is_weather, one.displaced) for one in flares] == [(False, True, [])] * 3
    thing = offer(ledger, "far", 3.0, id="flare 0")
    assert thing.alert and not thing.entry.is_weather
    assert not offer(ledger, "far", 3.0, is_weather=True, id="flare 0").entry.is_weather


def test_what_a_stage_no_longer_reports_ends_and_what_lasts_is_stored_once_a_minute():
    ledger = ledger_of()
    for name in ("stays", "goes"):
        offer(ledger, "rule", 0, ongoing=True, id=name)
    changed = [ledger.follow(Reason.RULE, {"stays": MORNING + timedelta(seconds=s)}) for s in (2, 30, 61, 62)]
    assert [[entry.id for entry in entries] for entries in changed] == [["goes"], [], ["stays"], []]
    assert ledger.ongoing(Reason.RULE) == ["stays"]


def test_audits_borrow_the_places_that_far_items_leave_and_give_them_back():
    ledger = ledger_of(far=3, audit=1)
    offer(ledger, "far", 1.5)
    ledger.wants_audits = True
    for merit in (0.4, 0.3, 0.2, 0.1):
        offer(ledger, "audit", merit)
    assert listed(ledger) == [0.2, 0.3, 0.4, 1.5]
    ledger.wants_audits = False
    for novelty in (1.6, 1.7, 1.8):
        offer(ledger, "far", novelty, alerting=False)
    assert listed(ledger) == [0.4, 1.5, 1.7, 1.8]
