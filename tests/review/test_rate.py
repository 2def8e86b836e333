import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from edgewatch.core.types import Reason
from edgewatch.review.rate import STRATA, clearly_above, clearly_worse, overall_share, shares_by_reason, wilson_share


def shares(**counts):
    """Corrected and total verdicts by reason."""
    return shares_by_reason({Reason(r): [True] * fixed + [False] * (n - fixed) for r, (fixed, n) in counts.items()})


def test_no_verdicts_is_unknown_and_so_are_picked_frames_alone():
    assert overall_share(shares()) is None
    assert overall_share(shares(teach=(30, 30))) is None


@pytest.mark.parametrize(("fixed", "count"), [(0, 1), (3, 10), (40, 40)])
def test_the_interval_is_wilsons(fixed, count):
    share = wilson_share([True] * fixed + [False] * (count - fixed))
    assert (share.low, share.high) == pytest.approx(binomtest(fixed, count).proportion_ci(method="wilson"), abs=1e-4)


def test_the_mix_of_reasons_does_not_move_the_rate():
    few_doubts = overall_share(shares(audit=(4, 40), doubt=(6, 10), far=(8, 40)))
    many_doubts = overall_share(shares(audit=(1, 10), doubt=(24, 40), far=(1, 5)))
    assert few_doubts.value == pytest.approx(many_doubts.value)


@pytest.mark.parametrize("reason", STRATA)
def test_one_reason_alone_tells_a_sound_model_from_a_broken_one(reason):
    usual = {str(r): (round(stratum.usual * 40), 40) for r, stratum in STRATA.items()}
    sound = overall_share(shares(**{reason: usual[reason]}))
    assert sound.value == pytest.approx(overall_share(shares(**usual)).value)
    assert not clearly_above(sound, 0.5, 12)
    assert clearly_above(overall_share(shares(**{reason: (12, 12)})), 0.5, 12)
    assert not clearly_above(overall_share(shares(**{reason: (11, 11)})), 0.5, 12)


def test_only_the_latest_verdicts_of_a_reason_count():
    assert shares(audit=(100, 140))[Reason.AUDIT].value == 0


@given(st.dictionaries(st.sampled_from(list(STRATA)), st.lists(st.booleans(), min_size=1), min_size=1))
def test_the_interval_holds_the_rate(outcomes):
    share = overall_share(shares_by_reason(outcomes))
    assert 0 <= share.low <= share.value <= share.high <= 1


def test_the_interval_covers_the_truth_95_times_in_100():
    random, truth = np.random.default_rng(0), dict(zip(STRATA, (0.1, 0.6, 0.2, 0.3), strict=True))
    rate = sum(STRATA[reason].weight * chance for reason, chance in truth.items())
    draws = ({reason: (random.random(20) < chance).tolist() for reason, chance in truth.items()} for _ in range(1000))
    found = [overall_share(shares_by_reason(draw)) for draw in draws]
    assert 0.93 <= np.mean([share.low <= rate <= share.high for share in found]) <= 0.98


@pytest.mark.parametrize(
    ("new", "worse"),
    [
        ({}, False),
        ({"audit": (6, 6)}, False),
        ({"audit": (4, 20)}, False),
        ({"doubt": (20, 20)}, False),
        ({"audit": (12, 15)}, True),
    ],
)
def test_versions_are_compared_on_the_same_reasons(new, worse):
    assert clearly_worse(shares(**new), shares(audit=(2, 20)), 12) == worse
