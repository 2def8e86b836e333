from random import Random

import pytest
from scipy.stats import binomtest

from benchmarks.correction_rate import days_to_trip
from edgewatch.core.types import Reason
from edgewatch.review.rate import clearly_worse, drift_evidence, share_of

DAY = [Reason.AUDIT] * 2 + [Reason.DOUBT] * 3 + [Reason.FAR]
CROWDED = {Reason.AUDIT: 0.39, Reason.DOUBT: 0.57, Reason.FAR: 0.48}
QUIET = {Reason.AUDIT: 0.0, Reason.DOUBT: 0.56, Reason.FAR: 0.28}


def verdicts(**counts):
    """Corrected and total verdicts by reason."""
    return [(Reason(reason), n < fixed) for reason, (fixed, count) in counts.items() for n in range(count)]


def reviewed(days, chances, random):
    return [(reason, random.random() < chances[reason]) for reason in DAY * days]


def trips(history, days):
    """Whether the test trips at the end of one of the last `days`."""
    ends = range(len(history), len(history) - days * len(DAY), -len(DAY))
    return any(drift_evidence(history[:end], 0.5) >= 1 for end in ends)


@pytest.mark.parametrize(("fixed", "count"), [(0, 1), (3, 10), (40, 40)])
def test_a_share_is_k_of_n_with_wilsons_interval(fixed, count):
    share = share_of([True] * fixed + [False] * (count - fixed))
    assert (share.corrected, share.count) == (fixed, count)
    assert (share.low, share.high) == pytest.approx(binomtest(fixed, count).proportion_ci(method="wilson"), abs=1e-4)


@pytest.mark.parametrize("chances", [CROWDED, QUIET])
def test_a_steady_model_seldom_trips_and_a_half_spoilt_one_mostly_does_in_two_weeks(chances):
    random, spoilt = Random(0), {reason: (1 + chance) / 2 for reason, chance in chances.items()}
    assert sum(days_to_trip([chances] * 365, random) is not None for _ in range(4)) == 0
    days = [days_to_trip([chances] * 30 + [spoilt] * 14, random) for _ in range(40)]
    assert sum(day is not None and day > 30 for day in days) >= 35


def test_a_queue_that_turns_to_doubts_alone_is_no_drift():
    random = Random(0)
    doubts = [(Reason.DOUBT, random.random() < QUIET[Reason.DOUBT]) for _ in range(120)]
    assert not trips(reviewed(60, QUIET, random) + doubts, 20)


@pytest.mark.parametrize(
    ("count", "threshold", "alert"), [(0, 0.5, 0), (11, 0.5, 0), (12, 0.5, 1), (99, 1, 0), (3, 0, 1)]
)
def test_a_model_that_is_wrong_from_the_start(count, threshold, alert):
    assert (drift_evidence(verdicts(audit=(count, count)), threshold) >= 1) == alert


@pytest.mark.parametrize(
    ("new", "worse"),
    [({}, False), ({"audit": (4, 20)}, False), ({"doubt": (20, 20)}, False), ({"audit": (12, 15)}, True)],
)
def test_versions_are_compared_on_the_same_reasons(new, worse):
    assert clearly_worse(verdicts(**new), verdicts(audit=(2, 20))) == worse
