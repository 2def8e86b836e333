import pytest

from edgewatch.sources.cadence import Cadence
from edgewatch.sources.naps import Naps


def read(sent, gop, seconds_a_read=0.0):
    """How often the reader woke, and how late it read each packet that became a sample."""
    naps, cadence, now, wakings, lateness = Naps(), Cadence(2.0, 0.0), 0.0, 0, []
    for number, time in enumerate(sent):
        wakings += time > now
        now, key = max(now, time) + seconds_a_read, number % gop == 0
        naps.count(now, key_frame=key)
        if (key and cadence.wants_key_frame(now)) or cadence.wants_other_frame(now):
            cadence.taken(now, key_frame=key)
            lateness.append(now - time)
        elif wake := naps.until(now, cadence.due):
            now, wakings = wake, wakings + 1
    return wakings, lateness


@pytest.mark.parametrize("gop", [25, 50, 100, 500])
@pytest.mark.parametrize("seconds_a_read", [0, 0.005])
def test_few_wakings_and_no_late_sample(gop, seconds_a_read):
    wakings, lateness = read([number / 25 for number in range(5000)], gop, seconds_a_read)
    assert wakings < 2000
    assert len(lateness) == pytest.approx(100, abs=2)
    assert max(lateness) < 0.05


@pytest.mark.parametrize("later", [lambda time: max(time, 16), lambda time: 5 + time / 2, lambda time: 2 * time - 10])
def test_a_stall_or_another_frame_rate_leaves_no_lasting_delay(later):
    _, lateness = read([later(number / 25) if number > 250 else number / 25 for number in range(2500)], 50)
    assert max(lateness[-10:]) < 0.05
