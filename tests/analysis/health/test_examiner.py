"""Faults and look-alikes on the simulated cameras, and on real footage."""

from datetime import timedelta

import cv2
import numpy as np
import pytest

from benchmarks import camera_faults as made
from benchmarks.health import CHANGES, SITE, Watched, measure
from edgewatch.analysis.health.examiner import Examiner
from edgewatch.analysis.health.freezing import Pulse
from edgewatch.config import CameraSettings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Reason, Sample
from edgewatch.sources.simulator import CarPark
from tests.support.needs import footage
from tests.support.novelty import DAY, HOUR, MINUTE, utc

NOON, SIZE_WH = utc(2026, 12, 3, 12), (640, 360)


def frame(time, *events):
    park = CarPark(1)
    for event in events:
        park.add(event, time)
    return park.render(time)[0].bgr(SIZE_WH).copy()


def entries_of(images_by_time):
    watched = Watched()
    for time, image in images_by_time.items():
        watched.learn(Sample(time, ArrayPicture(image), ""))
    return watched.reference.entries


@pytest.fixture(scope="module")
def entries():
    times = [NOON - DAY + hours * HOUR for hours in (-3, -2, -1, 0, 1, 2, 10, 11, 12, 13, 14)]
    return entries_of({time: frame(time) for time in times})


def examine(entries, image, time=NOON, examiner=None, **camera):
    examiner = examiner or Examiner(CameraSettings(source="", **camera), SITE, Pulse(), lambda kept: kept.picture)
    return examiner.examine(Sample(time, ArrayPicture(made.filmed(image, np.random.default_rng(0))), ""), entries, None)


def shifted(image, right, down):
    matrix = np.array([[1, 0, right * SIZE_WH[0]], [0, 1, down * SIZE_WH[1]]])
    return cv2.warpAffine(image, matrix, SIZE_WH, borderMode=cv2.BORDER_REFLECT)


def test_with_no_reference_nothing_is_a_fault():
    assert examine([], frame(NOON) * 0).fault is None


@pytest.mark.parametrize(
    "maker", [maker for maker in CHANGES if maker not in (made.frozen, made.webbed)], ids=lambda m: m.__name__
)
def test_each_fault_is_named_and_fog_infrared_and_headlights_are_none(entries, maker):
    time = NOON + 12 * HOUR if maker is made.headlights else NOON
    image, rng = frame(time), np.random.default_rng(0)
    assert [examine(entries, maker(rng)(image), time).fault for _ in range(3)] == [CHANGES[maker]] * 3


def test_a_web_at_night_is_blurred_or_where_it_hides_everything_covered(entries):
    time, rng = NOON + 12 * HOUR, np.random.default_rng(0)
    faults = [examine(entries, made.webbed(rng)(frame(time)), time).fault for _ in range(5)]
    assert set(faults) <= {"blurred", "covered"} and faults.count("blurred") >= 3


@pytest.mark.parametrize("events", [(), ("snow",), ("snow", "plough"), ("lights_off",)])
@pytest.mark.parametrize("hours", [0, 4, 12])
def test_what_happens_in_the_scene_is_no_fault(entries, events, hours):
    time = NOON + hours * HOUR
    assert examine(entries, frame(time, *events), time).fault is None


def test_a_plain_lorry_across_half_the_view_is_not_a_cover(entries):
    image = frame(NOON)
    cv2.rectangle(image, (0, 70), (480, 300), (235, 235, 230), -1)
    cv2.putText(image, "FREIGHT", (90, 200), cv2.FONT_HERSHEY_SIMPLEX, 2, (120, 40, 20), 5)
    for x in (70, 380):
        cv2.circle(image, (x, 305), 36, (25, 25, 25), -1)
    assert examine(entries, image).fault is None


def test_a_thing_taken_from_before_a_plain_wall_is_not_a_cover():
    wall, park = np.full((360, 640, 3), 140, np.uint8), frame(NOON)
    wall[:, 520:] = park[:, 520:]
    furnished = wall.copy()
    furnished[120:280, 120:360] = park[120:280, 120:360]
    assert examine(entries_of({NOON - n * MINUTE: furnished for n in (1, 2, 3)}), wall).fault is None


@pytest.mark.parametrize("shift", [(0.01, 0), (0, -0.02), (-0.07, 0.05), (0.3, 0)])
def test_a_move_is_measured_unless_the_camera_pans(entries, shift):
    image = shifted(frame(NOON), *shift)
    assert examine(entries, image).move.shift == pytest.approx(shift, abs=0.0015)
    assert examine(entries, image, ptz=True).fault is None


def test_half_a_percent_is_no_move_and_another_view_is_one_with_no_shift(entries):
    assert examine(entries, shifted(frame(NOON), 0.005, 0)).fault is None
    elsewhere = examine(entries, frame(NOON)[::-1])
    assert (elsewhere.fault, elsewhere.move) == (Reason.MOVED, None)


def test_a_caption_and_a_privacy_mask_hide_no_fault_and_are_none():
    def overlaid(image):
        image = image.astype(np.uint8)
        image[:, :200] = 0
        return cv2.putText(image, "Car park 2026-12-03", (330, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,) * 3, 2)

    image, mask = frame(NOON), {"privacy_masks": [[0, 0, 200 / 640, 1]]}
    entries = entries_of({NOON - n * HOUR: overlaid(frame(NOON - n * HOUR)) for n in (0.5, 1, 2)})
    pictures = image, shifted(image, 0.02, 0), image * 0, image * 0 + 120
    assert [examine(entries, overlaid(p), **mask).fault for p in pictures] == [None, "moved", "dark", "covered"]


def test_an_unlit_cameras_first_dusk_is_no_fault_and_nor_is_its_next_night():
    watched, image, rng = Watched(), frame(NOON), np.random.default_rng(0)
    gains = [1, 1, 1, *0.7 ** np.arange(20)]
    for time, gain in [*((NOON + n * 2 * MINUTE, gain) for n, gain in enumerate(gains)), (NOON + DAY + HOUR, 0)]:
        sample = Sample(time, ArrayPicture(made.filmed(image * gain + 3, rng)), "")
        watched.see(sample)
        assert watched.faults.suspected is None
        watched.learn(sample)


def test_a_whiteout_that_comes_gradually_is_not_a_cover(entries):
    examiner, image = Examiner(CameraSettings(source=""), SITE, Pulse(), lambda kept: kept.picture), frame(NOON)
    for step, clear in enumerate([*0.6 ** np.arange(12), 0, 0]):
        foggy = image * clear + 170 * (1 - clear)
        assert examine(entries, foggy, NOON + step * timedelta(seconds=61), examiner).fault is None


def test_real_days_raise_no_fault_and_faults_applied_to_them_are_found():
    result = measure(footage("car-park-empty"), seed=0, trials=2)
    assert not result.false
    assert {maker: set(found) for maker, found in result.trials.items() if found} == {
        maker: {due} for maker, due in CHANGES.items() if maker not in (made.webbed, made.headlights)
    }
