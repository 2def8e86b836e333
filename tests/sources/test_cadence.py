import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewatch.sources.cadence import Cadence


def play(interval, gop, fps=25, seconds=120, arrival=lambda time: time):
    """The time of each sample, and whether it is a key frame."""
    cadence, taken = Cadence(interval, 0.0), []
    for number in range(round(seconds * fps)):
        time, key = arrival(number / fps), number % gop == 0
        if (key and cadence.wants_key_frame(time)) or cadence.wants_other_frame(time):
            cadence.taken(time, key_frame=key)
            taken.append((time, key))
    return taken


@pytest.mark.parametrize(("gop", "fps"), [(1, 25), (25, 25), (30, 25), (40, 25), (50, 25), (60, 29.97), (54, 25)])
def test_frequent_key_frames_are_the_only_samples(gop, fps):
    assert all(key for _, key in play(2, gop, fps, seconds=1200))


def test_a_hiccup_on_the_network_costs_no_extra_decoding():
    assert all(key for _, key in play(2, 50, arrival=lambda time: 20.45 if 19.9 < time < 20.45 else time))


@given(st.sampled_from([0.2, 0.5, 2, 5]), st.integers(1, 400))
def test_the_rate_is_kept_whatever_the_key_frames(interval, gop):
    times = [time for time, _ in play(interval, gop)]
    assert len(times) == pytest.approx(120 / interval, rel=0.12)
    assert max(b - a for a, b in itertools.pairwise(times)) <= 1.8 * interval + 0.04
