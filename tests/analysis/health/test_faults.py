import pytest

from edgewatch.analysis.health.diagnosis import HEALTHY, UNSURE, Diagnosis
from edgewatch.analysis.health.faults import Faults
from edgewatch.core.types import Reason
from tests.support.novelty import MINUTE, utc

PICTURE_FAULTS = (Reason.COVERED, Reason.BLURRED, Reason.MOVED, Reason.DARK, Reason.FROZEN)
LETTERS = {".": HEALTHY, "?": UNSURE} | {reason[0]: Diagnosis(reason) for reason in PICTURE_FAULTS}


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ("", ""),
        ("ccc.ccc.", ""),
        ("cccc", "3+covered"),
        ("cccc.cc....", "3+covered 9-covered"),
        ("ccccdddddcc...", "3+covered 13-covered"),
        ("m??m", "3+moved"),
        ("m???mm", ""),
        ("mmmm?????...", "3+moved 11-moved"),
        ("mmmmccccmmm...", "3+moved 7+covered 10-covered 13-moved"),
        ("bbcccc", "5+covered"),
    ],
)
def test_faults_begin_after_their_duration_and_clear_by_themselves(samples, expected):
    faults, events = Faults(), []
    for step, letter in enumerate(samples):
        time = utc(2026, 1, 1) + step * MINUTE / 3
        begun, cleared = faults.advance(time, LETTERS[letter], dict.fromkeys(PICTURE_FAULTS, 60))
        events += [f"{step}+{fault.reason}" for fault in begun] + [f"{step}-{fault.reason}" for fault in cleared]
    assert " ".join(events) == expected
