from collections import Counter
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid, unit
from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.analysis.novelty.distance import MEASURES
from edgewatch.analysis.novelty.parameters import DEFAULTS
from edgewatch.analysis.novelty.reference import CAPACITY, Entry, Reference
from edgewatch.analysis.novelty.threshold import History
from edgewatch.config import Settings
from edgewatch.core.types import WHOLE_FRAME
from tests.support.novelty import DAY, HOUR, MINUTE, utc

JULY = utc(2026, 7, 1)


def reference_of(times, indoor=False):
    reference = Reference([], Calendar(Settings(timezone=ZoneInfo("UTC")), indoor), Grid(3, 4, WHOLE_FRAME))
    for seed, time in enumerate(times):
        reference.add(Entry(sample_at(time, seed)))
    return reference


def sample_at(time, seed=0):
    cells = unit(np.random.default_rng(seed).random((3, 4, 8), np.float32))
    return EmbeddedSample.of(time, cells, np.zeros((3, 4, 3), np.uint8))


def test_an_empty_reference_has_no_neighbours():
    assert reference_of([]).neighbours(sample_at(JULY), []) is None


def test_november_never_evicts_july():
    july = [JULY + hours * HOUR for hours in range(300)]
    november = [utc(2026, 11, 1) + step * 20 * MINUTE for step in range(1200)]
    times = [entry.sample.time for entry in reference_of(july + november).entries]
    assert len(times) == CAPACITY
    july_by_light = Counter(time.hour // 4 for time in times if time.month == 7)
    assert len(july_by_light) == 6
    assert min(july_by_light.values()) >= 10


def test_the_scene_is_judged_by_the_same_hour_of_earlier_days():
    reference = reference_of(JULY + hours * HOUR for hours in range(4 * 24 + 12))
    now = JULY + 4 * DAY + 12 * HOUR
    frames = reference.neighbours(sample_at(now), reference.entries, earlier_days=True).for_scene
    assert len(frames) == 3
    assert all(abs(frame.time.hour - 12) <= 1 and frame.time.date() < now.date() for frame in frames)


def test_thin_conditions_widen_to_the_nearest_hours():
    reference = reference_of(JULY + hours * HOUR for hours in (0, 1, 2, 7, 8, 17))
    frames = reference.neighbours(sample_at(JULY + DAY + 12 * HOUR), reference.entries).for_scene
    assert {frame.time.hour for frame in frames} == {7, 8, 17}


def history_of(levels, step=10 * MINUTE):
    history = History()
    for count, level in enumerate(levels):
        history.record(JULY + count * step, np.full(MEASURES, level), age_seconds=1e6)
    return history


def threshold_of(levels, items_per_day=10, **step):
    return history_of(levels, **step).thresholds(0.25, items_per_day, DEFAULTS.threshold)[0]


@pytest.mark.parametrize("levels", [[], [0.0] * 500, np.random.default_rng(0).normal(0.2, 0.005, 2000)])
def test_mere_noise_never_passes_the_threshold(levels):
    assert threshold_of(levels) > max(levels, default=0)


@pytest.mark.parametrize("items_per_day", [2, 10, 50])
def test_a_lively_camera_passes_it_less_often_than_the_ceiling_but_not_never(items_per_day):
    levels = 0.1 + np.random.default_rng(1).exponential(0.05, 114 * 144)
    passed_a_day = (levels[14 * 144 :] > threshold_of(levels[: 14 * 144], items_per_day)).sum() / 100
    assert 0 < passed_a_day < items_per_day / 4


def test_one_long_event_does_not_raise_the_threshold():
    ordinary = [0.1] * 3000
    step = MINUTE / 30
    with_event = threshold_of([*ordinary, *[0.9] * 200, *ordinary], step=step)
    assert with_event == pytest.approx(threshold_of(ordinary * 2, step=step), rel=0.01)


def test_what_a_camera_saw_in_its_first_minutes_does_not_keep_the_threshold_up():
    history = History()
    for second in range(0, 1200, 2):
        history.record(JULY + second * MINUTE / 60, np.full(MEASURES, 0.9 if second < 120 else 0.05), second)
    assert history.thresholds(0.25, 10, DEFAULTS.threshold)[0] < 0.15


def test_the_history_is_bounded():
    assert len(history_of([0.1] * 5000).blocks) == 14 * 144
