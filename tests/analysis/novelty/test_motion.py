"""Motion on a real background with drawn walkers, which proves the logic and not the accuracy."""

from datetime import timedelta

import cv2
import numpy as np
import pytest

from edgewatch.analysis.motion.movers import find_movers
from edgewatch.analysis.motion.parameters import MotionParameters
from edgewatch.analysis.motion.usual import COLUMNS, SECONDS, X, Y, learnt, mover_rows, unusualness
from tests.support.needs import footage
from tests.support.novelty import utc

PARAMETERS = MotionParameters()
SIZE = (360, 240)
COAT = cv2.resize(np.random.default_rng(0).integers(0, 255, (10, 5), np.uint8), (16, 32))


@pytest.fixture(scope="module")
def ground():
    return cv2.resize(cv2.imread(str(min(footage("car-park-empty").glob("2013-03-10_1*"))), 0), SIZE, interpolation=3)


def movers_in(frame_at):
    return find_movers(frame_at(0), [(seconds, frame_at(seconds)) for seconds in (0.1, 0.2)], PARAMETERS)


def with_walker(image, seconds, pixels_a_second=30):
    image, left = image.copy(), 150 + round(pixels_a_second * seconds)
    image[120:152, left : left + 16] = COAT
    return image


def shaken(image, seconds):
    matrix = cv2.getRotationMatrix2D((180, 400), 3 * seconds, 1)
    matrix[:, 2] += 8 * seconds, -12 * seconds
    return cv2.warpAffine(image, matrix, SIZE, borderMode=cv2.BORDER_REFLECT)


def in_rain(image, seconds):
    image = image.copy()
    for x, y in np.random.default_rng(round(seconds * 10)).integers(0, SIZE, (150, 2)).tolist():
        cv2.line(image, (x, y), (x + 3, y + 18), 230, 1, cv2.LINE_AA)
    return image


def in_headlights(image, seconds):
    y, x = np.indices(image.shape)
    pool = np.exp(-(((x - 100 - 150 * seconds) / 50) ** 2) - ((y - 190) / 25) ** 2)
    return (image * (0.6 + 0.8 * pool)).clip(0, 255).astype(np.uint8)


def with_swaying_tree(image, seconds):
    image, left = image.copy(), 40 + round(4 * np.sin(-seconds * 23))
    image[20:84, left : left + 48] = np.tile(COAT, (2, 3))
    return image


DISTURBANCES = [shaken, in_rain, in_headlights, with_swaying_tree]


def test_a_still_picture_has_no_movers(ground):
    assert movers_in(lambda _: ground) is None


@pytest.mark.parametrize("disturb", DISTURBANCES)
def test_weather_light_and_shake_are_not_movers(ground, disturb):
    assert movers_in(lambda seconds: disturb(ground, seconds)) is None


@pytest.mark.parametrize("disturb", [lambda image, _: image, *DISTURBANCES])
def test_a_walker_is_found_with_its_own_speed_whatever_else_goes_on(ground, disturb):
    movers = movers_in(lambda seconds: disturb(with_walker(ground, seconds), seconds))
    assert movers.xy[0] * SIZE == pytest.approx((158, 136), abs=8)
    assert movers.velocity[0] * np.prod(SIZE) ** 0.5 == pytest.approx((30, 0), abs=6)


def test_frames_before_the_sample_give_the_same_direction(ground):
    burst = [(seconds, with_walker(ground, seconds)) for seconds in (-0.1, -0.2)]
    movers = find_movers(with_walker(ground, 0), burst, PARAMETERS)
    assert movers.velocity[0] * np.prod(SIZE) ** 0.5 == pytest.approx((30, 0), abs=6)
    (row,) = mover_rows(utc(2026, 1, 1), movers, np.full(len(movers.owners), 0.1))
    assert row[SECONDS] == utc(2026, 1, 1).timestamp()


def walkers(count, *, both_ways=True, every=timedelta(minutes=1)):
    """Under perspective: at the bottom of the picture they are four times as fast as at the top."""
    rng = np.random.default_rng(0)
    x, y = rng.random((2, count))
    speed = (0.02 + 0.06 * y) * rng.normal(1, 0.1, count) * (rng.choice([-1, 1], count) if both_ways else 1)
    times, sizes = np.arange(count) * every.total_seconds(), 0.002 + 0.01 * y
    return np.column_stack([times, x, y, speed, 0 * y, sizes, rng.normal(0.1, 0.01, count)]).round(5)


def level(known, y, speed):
    return unusualness(np.array([[0, 0.5, y, speed, 0, 0.002 + 0.01 * y, 0.1]]), known, PARAMETERS)[0]


def test_a_speed_that_is_usual_near_the_camera_is_unusual_far_from_it():
    known = walkers(2000)
    assert level(known, 0.9, 0.07) < 1 < 2 < level(known, 0.1, 0.07)


def test_the_wrong_way_counts_only_where_many_have_gone_the_other_way():
    assert level(walkers(2000, both_ways=False), 0.5, -0.05) > 1.5
    assert level(walkers(2000), 0.5, -0.05) < 1
    assert level(walkers(2000, both_ways=False, every=timedelta(seconds=0.05)), 0.5, -0.05) < 1


def test_nothing_is_unusual_until_enough_has_moved():
    assert level(walkers(0), 0.5, 1) == level(walkers(500, every=timedelta(seconds=0.01)), 0.5, 1) == 0


def test_a_busy_place_neither_fills_the_memory_nor_evicts_a_quiet_one():
    rows = walkers(6000, every=timedelta(seconds=10))
    rows[10:, [X, Y]] *= 0.1
    known = np.empty((0, COLUMNS))
    for some in np.split(rows, 300):
        known = learnt(known, some, PARAMETERS)
    assert len(known) <= PARAMETERS.movers_a_place + 10
    assert (known[:, X] > 0.125).sum() == (rows[:, X] > 0.125).sum()
    assert 0.25 < np.median(known[:, SECONDS]) / rows[-1, SECONDS] < 0.75
