from datetime import timedelta

import numpy as np
import pytest

from edgewatch.analysis.novelty.change import LONGEST_SKIP, ChangeTest
from tests.support.novelty import utc

START, SECOND = utc(2026, 1, 1), timedelta(seconds=1)


def luma(seed, *, noise=3.0, side=0, step=0):
    picture = np.random.default_rng(seed).normal(110, noise, (352, 640))
    picture[100 : 100 + side, 200 : 200 + side] += step
    return picture.round().astype(np.uint8)


def remembering(picture):
    test = ChangeTest()
    test.remember(START, picture)
    return test


def test_the_first_picture_is_a_change():
    assert ChangeTest().changed(START, luma(0), None)


@pytest.mark.parametrize(
    ("noise", "side", "step", "changed"),
    [(0.5, 0, 0, False), (5, 0, 0, False), (3, 4, 25, True), (0.5, 6, 7, True), (5, 8, 15, True)],
)
def test_noise_is_no_change_and_a_small_faint_thing_is(noise, side, step, changed):
    test = remembering(luma(0, noise=noise))
    assert test.changed(START + SECOND, luma(1, noise=noise, side=side, step=step), None) == changed


def test_a_slow_change_adds_up():
    test = remembering(luma(0))
    changes = [test.changed(START + n * SECOND, luma(n, side=10, step=n), None) for n in range(1, 12)]
    assert (changes[0], changes[-1]) == (False, True)


@pytest.mark.parametrize("later", [LONGEST_SKIP, -LONGEST_SKIP])
def test_nothing_is_skipped_for_long_even_if_the_clock_steps_back(later):
    assert remembering(luma(0)).changed(START + later, luma(0), None)


def test_a_head_start_shortens_only_the_first_skip():
    test, embedded = ChangeTest(head_start=0.75), []
    for second in range(150):
        if test.changed(START + second * SECOND, picture := luma(0), None):
            test.remember(START + second * SECOND, picture)
            embedded.append(second)
    assert embedded == [0, 15, 75, 135]
