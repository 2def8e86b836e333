"""The cases that define what novelty must do, played by the simulated cameras."""

import shutil

import pytest

from edgewatch.core.types import WHOLE_FRAME, VerdictKind
from edgewatch.sources.simulator import BottlingLine, CarPark
from tests.support.novelty import DAY, HOUR, MINUTE, WatchedCamera, box_of, utc

AT_THE_CAR_PARK = {"location": {"latitude": CarPark.latitude, "longitude": CarPark.longitude}}
THURSDAY = utc(2026, 12, 3)


@pytest.fixture(scope="module")
def two_ordinary_days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordinary")
    camera = WatchedCamera(folder)
    camera.watch(CarPark(1), THURSDAY - 2 * DAY + 8 * HOUR, THURSDAY, 40 * MINUTE)
    camera.stage.save()
    return folder


@pytest.fixture
def camera(two_ordinary_days, tmp_path):
    return WatchedCamera(shutil.copytree(two_ordinary_days, tmp_path / "camera"))


def test_a_balloon_is_one_item_for_three_days_and_hides_nothing(camera):
    park = CarPark(1)
    park.add("balloon", THURSDAY + 11 * HOUR)
    park.add("tent", THURSDAY + DAY + 11 * HOUR, THURSDAY + DAY + 14 * HOUR)
    camera.watch(park, THURSDAY + 9 * HOUR, THURSDAY + 12 * HOUR, 2 * HOUR)
    camera.see(park.sample(THURSDAY + 11 * HOUR + MINUTE))
    camera.watch(park, THURSDAY + 13 * HOUR, THURSDAY + 3 * DAY + 13 * HOUR, 2 * HOUR)

    (balloon,) = camera.items_on(box_of(park, "balloon", THURSDAY + 12 * HOUR))
    assert THURSDAY + 11 * HOUR <= balloon.time <= THURSDAY + 11 * HOUR + MINUTE
    assert balloon.last_seen == THURSDAY + 3 * DAY + 11 * HOUR
    assert len(camera.items_on(box_of(park, "tent", THURSDAY + DAY + 12 * HOUR))) == 1


def test_what_was_marked_as_nothing_stays_quiet_when_it_returns(camera):
    park = CarPark(1)
    park.add("balloon", THURSDAY + 11 * HOUR, THURSDAY + 13 * HOUR, every=DAY)
    place = box_of(park, "balloon", THURSDAY + 12 * HOUR)
    camera.watch(park, THURSDAY + 10 * HOUR, THURSDAY + 16 * HOUR)
    camera.judge(camera.items_on(place)[0], VerdictKind.NOTHING)

    for day in (1, 3):
        camera.watch(park, THURSDAY + day * DAY + 9 * HOUR, THURSDAY + day * DAY + 16 * HOUR)
    assert len(camera.items_on(place)) == 1


def test_a_thing_on_snow_counts_as_lasting_only_once_it_has_stayed(camera):
    park = CarPark(1)
    park.add("snow", THURSDAY + 3 * HOUR)
    park.add("tent", THURSDAY + 12 * HOUR)
    camera.watch(park, THURSDAY + 8 * HOUR, THURSDAY + 13 * HOUR)
    place = box_of(park, "tent", THURSDAY + 12 * HOUR)
    on_arrival = max((item.novelty for item in camera.items_on(place)), default=1)
    camera.see(park.sample(THURSDAY + 12 * HOUR + MINUTE))
    (stayed,) = camera.items_on(place)
    assert stayed.novelty > 1.2 * on_arrival


def test_the_plough_tops_the_first_snowy_day_and_the_second_winter_is_quiet(camera):
    park = CarPark(1)
    park.add("snow", THURSDAY + 3 * HOUR, THURSDAY + 3 * DAY, every=365 * DAY)
    park.add("plough", THURSDAY + 10 * HOUR, THURSDAY + 12 * HOUR)
    park.add("tent", THURSDAY + DAY + 11 * HOUR, THURSDAY + DAY + 13 * HOUR)
    camera.watch(park, THURSDAY, THURSDAY + DAY)
    (plough,) = camera.items_on(box_of(park, "snowplough", THURSDAY + 11 * HOUR))
    assert plough.novelty == max(item.novelty for item in camera.items.values())

    camera.watch(park, THURSDAY + DAY, THURSDAY + DAY + 18 * HOUR)
    (snow,) = camera.items_on(WHOLE_FRAME)
    assert snow.last_seen == THURSDAY + DAY + 17 * HOUR
    assert len(camera.items_on(box_of(park, "tent", THURSDAY + DAY + 12 * HOUR))) == 1

    camera.judge(snow, VerdictKind.NORMAL)
    camera.watch(park, THURSDAY + 4 * DAY, THURSDAY + 364 * DAY, 55 * HOUR)
    assert camera.stage.reference_size == 192
    camera.items.clear()
    camera.watch(park, THURSDAY + 365 * DAY + 3 * HOUR, THURSDAY + 366 * DAY, 2 * HOUR)
    assert camera.items == {}


def test_a_change_that_lasts_a_week_joins_the_reference_until_that_is_undone(camera):
    park = CarPark(1)
    park.add("snow", THURSDAY + 3 * HOUR)
    camera.watch(park, THURSDAY + 4 * HOUR, THURSDAY + 7 * DAY, 5 * HOUR)
    assert camera.absorbed == []
    camera.watch(park, THURSDAY + 7 * DAY + 9 * HOUR, THURSDAY + 7 * DAY + 12 * HOUR)
    (snow,) = camera.items_on(WHOLE_FRAME)
    assert camera.absorbed == [snow.id]

    def scene_is_far(hour):
        score = camera.see(park.sample(THURSDAY + 7 * DAY + hour * HOUR))
        return WHOLE_FRAME in [region.xyxy for region in score.regions]

    verdict_id = camera.judge(snow, VerdictKind.NORMAL)
    assert not any(map(scene_is_far, (12, 13)))
    camera.stage.undo_verdict(verdict_id)
    assert scene_is_far(14)
    assert camera.absorbed == [snow.id]


@pytest.mark.parametrize("site", [{}, AT_THE_CAR_PARK], ids=["by the clock", "by the sun"])
def test_november_dusk_is_ordinary_to_a_july_reference_and_a_dark_noon_is_not(tmp_path, site):
    park, camera = CarPark(1), WatchedCamera(tmp_path, site=site, size_wh=(320, 176))
    november = utc(2026, 11, 10)
    park.add("lights_off", november + DAY + 12 * HOUR, november + DAY + 13 * HOUR)
    camera.watch(park, utc(2026, 7, 6, 12), utc(2026, 7, 8, 23), 50 * MINUTE)
    camera.items.clear()

    camera.watch(park, november + 15 * HOUR, november + 19 * HOUR, 20 * MINUTE)
    assert camera.items_on(WHOLE_FRAME) == []
    camera.watch(park, november + DAY + 11 * HOUR, november + DAY + 14 * HOUR)
    assert [item.time for item in camera.items_on(WHOLE_FRAME)] == [november + DAY + 12 * HOUR]


@pytest.mark.parametrize("site", [{}, AT_THE_CAR_PARK], ids=["by the clock", "by the sun"])
def test_the_first_dusk_and_night_are_learnt_and_it_says_so(tmp_path, site):
    camera = WatchedCamera(tmp_path, site=site, size_wh=(320, 176))
    camera.watch(CarPark(1), THURSDAY + 12 * HOUR, THURSDAY + 15 * HOUR, 6 * MINUTE)
    camera.items.clear()
    dusk = camera.watch(CarPark(1), THURSDAY + 15 * HOUR, THURSDAY + 17 * HOUR, 4 * MINUTE)
    night = camera.watch(CarPark(1), THURSDAY + 22 * HOUR, THURSDAY + 26 * HOUR, 30 * MINUTE)
    assert camera.items_on(WHOLE_FRAME) == []
    assert any(score.learning for score in dusk)
    assert not any(score.far for score in night)


def test_a_hall_is_quiet_on_saturday_and_far_when_dark_or_entered_in_a_shift(tmp_path):
    hall, camera = BottlingLine(1), WatchedCamera(tmp_path, indoor=True, size_wh=(384, 224))
    tuesday = utc(2026, 6, 9)
    hall.add("lights_off", tuesday + 11 * HOUR, tuesday + 12 * HOUR)
    hall.add("crew", tuesday + DAY + 11 * HOUR, tuesday + DAY + 12 * HOUR)
    camera.watch(hall, tuesday - 5 * DAY + 7 * HOUR, tuesday + DAY + 14 * HOUR, 2 * HOUR)
    next_saturday = camera.watch(hall, tuesday + 4 * DAY + HOUR, tuesday + 5 * DAY, 2 * HOUR)

    assert not any(score.far or score.learning for score in next_saturday)
    assert [item.time for item in camera.items_on(WHOLE_FRAME)] == [tuesday + 11 * HOUR]
    assert tuesday + DAY + 11 * HOUR in [item.time for item in camera.items.values()]


def test_trees_coming_into_leaf_are_never_far(tmp_path):
    camera = WatchedCamera(tmp_path, size_wh=(384, 224))
    scores = camera.watch(CarPark(1), utc(2026, 3, 1, 12), utc(2026, 6, 1), DAY)
    among_the_trees = [region for score in scores if score.far for region in score.regions if region.xyxy[1] < 0.1]
    assert among_the_trees == []
