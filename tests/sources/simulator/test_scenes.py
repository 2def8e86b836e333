from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest

from edgewatch.core.geometry import inside, to_pixels
from edgewatch.sources.simulator import BottlingLine, CarPark

TUESDAY = datetime(2026, 6, 2, 11, tzinfo=UTC)
DAY, HOUR = timedelta(days=1), timedelta(hours=1)


def pixels(scene, time):
    return scene.render(time)[0].bgr()


@pytest.mark.parametrize("kind", [CarPark, BottlingLine])
def test_seed_and_time_decide_the_frame(kind):
    first = pixels(kind(1), TUESDAY)
    assert not np.array_equal(first, pixels(kind(2), TUESDAY))
    assert not np.array_equal(first, pixels(kind(1), TUESDAY + timedelta(seconds=0.1)))
    assert np.array_equal(first, pixels(kind(1), TUESDAY))


@pytest.mark.parametrize(
    ("kind", "event", "label"),
    [
        (CarPark, "balloon", "balloon"),
        (CarPark, "plough", "snowplough"),
        (CarPark, "skip", "skip"),
        (CarPark, "tent", "tent"),
        (CarPark, "straddling_car", "straddling_car"),
        (BottlingLine, "crooked_cap", "crooked_cap"),
        (BottlingLine, "spill", "spill"),
        (BottlingLine, "pallet", "pallet"),
    ],
)
def test_an_event_shows_in_its_box_while_it_lasts(kind, event, label):
    scene = kind()
    scene.add(event, TUESDAY, TUESDAY + HOUR)
    picture, truth = scene.render(TUESDAY)
    left, top, right, bottom = to_pixels(truth.xyxy[truth.labels.index(label)], picture.size_wh)[0].astype(int)
    assert cv2.absdiff(picture.bgr(), pixels(kind(), TUESDAY))[top:bottom, left:right].max() > 80
    for time in (TUESDAY - HOUR, TUESDAY + HOUR):
        assert label not in scene.render(time)[1].labels


def test_an_unknown_event_is_refused():
    with pytest.raises(ValueError, match="balloon"):
        CarPark().add("crew", TUESDAY)


def test_light_follows_the_season_the_shifts_and_the_script():
    park, line = CarPark(), BottlingLine()
    evening = TUESDAY.replace(hour=17)
    assert pixels(park, evening).mean() > 1.5 * pixels(park, evening.replace(month=11, day=24)).mean()
    assert pixels(line, TUESDAY).mean() > 4 * pixels(line, TUESDAY + 4 * DAY).mean()
    for scene in (park, line):
        scene.add("lights_off", TUESDAY, TUESDAY + HOUR)
        assert pixels(scene, TUESDAY).mean() < 30
    park.add("snow", TUESDAY + DAY)
    assert pixels(park, TUESDAY + DAY).mean() > 160


def test_the_verge_tree_hides_more_as_it_comes_into_leaf():
    park = CarPark()
    park.add("verge_tree", TUESDAY.replace(month=1))
    times = [TUESDAY.replace(month=month) for month in (3, 5, 6)]
    bare, budding, full = ((cv2.absdiff(pixels(park, time), pixels(CarPark(), time)) > 20).sum() for time in times)
    assert 0 < 2 * bare < budding < full


def test_cars_come_and_go():
    counts = [CarPark().render(TUESDAY.replace(hour=hour))[1].labels.count("car") for hour in (2, 11, 23)]
    assert counts[1] > 10 > max(counts[0], counts[2])


def test_only_the_crew_stands_inside_the_fence():
    line = BottlingLine()
    line.add("crew", TUESDAY + HOUR)

    def people_inside(time):
        truth = line.render(time)[1]
        left, _, right, bottom = truth.xyxy[[label == "person" for label in truth.labels]].T
        return inside(np.column_stack([(left + right) / 2, bottom]), line.cell_zone).sum()

    assert not any(people_inside(TUESDAY + timedelta(seconds=seconds)) for seconds in range(0, 200, 7))
    assert people_inside(TUESDAY + HOUR) == 3


def test_snowflakes_fall_between_one_frame_and_the_next():
    park, clear = CarPark(), CarPark()
    park.add("snowfall", TUESDAY, TUESDAY + HOUR)
    first, second = (pixels(park, TUESDAY + timedelta(seconds=seconds)).min(axis=2) > 200 for seconds in (0, 0.4))
    assert first.mean() > 0.02 and (first & second).sum() < 0.3 * first.sum()
    assert np.array_equal(pixels(park, TUESDAY + HOUR), pixels(clear, TUESDAY + HOUR))
