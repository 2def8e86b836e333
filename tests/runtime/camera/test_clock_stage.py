from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest

from edgewatch.analysis.overlays.clock import ClockFinder
from edgewatch.analysis.overlays.painting import painted_out
from edgewatch.config import InferenceSettings, Settings
from edgewatch.core.geometry import to_pixels
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import WHOLE_FRAME, Reason, Sample
from edgewatch.inference.embedder import load_embedder
from tests.support.clocks import CLOCKS, show, watching

START = datetime(2026, 3, 31, 11, 11, 11, tzinfo=UTC)
WALL = cv2.resize(np.random.default_rng(0).integers(90, 130, (9, 16, 3), np.uint8), (480, 270))


def clock(time, at=(10, 18), colour=255):
    return cv2.putText(WALL.copy(), f"{time:%d %b %Y %A %H:%M:%S}", at, 0, 0.4, [colour] * 3, 1, cv2.LINE_AA)


def leaves(time):
    image = WALL.copy()
    image[:60, :200] = np.random.default_rng(time.second).integers(0, 256, (60, 200, 1))
    return image


def lamp(time):
    return cv2.circle(WALL.copy(), (100, 15), 4, [255 * (time.second % 2)] * 3, -1)


@pytest.mark.parametrize(
    ("draw", "covers"),
    [
        (lambda _: WALL, None),
        (lambda _: clock(START), None),
        (leaves, None),
        (lamp, None),
        (clock, (10, 10, 190, 18)),
        (lambda time: clock(time, (250, 262), colour=0), (250, 254, 430, 262)),
    ],
)
def test_only_a_ticking_line_of_text_is_a_clock(draw, covers):
    finder, times = ClockFinder(), [START + timedelta(seconds=3 * n) for n in range(10)]
    *_, boxes = (finder.look(time, ArrayPicture(draw(time))) for time in times)
    assert len(boxes) == bool(covers)
    if covers:
        margins = (np.array(boxes[0]) * (480, 270, 480, 270) - covers) * (-1, -1, 1, 1)
        assert (margins >= 0).all() and (margins < (60, 8, 60, 8)).all()


def uncovered(boxes, letters):
    for left, top, right, bottom in to_pixels(boxes, letters.shape[::-1]).round().astype(int):
        letters[top:bottom, left:right] = False
    return letters.sum()


@pytest.mark.parametrize("name", CLOCKS)
def test_each_usual_clock_is_covered_while_a_camera_learns_and_on_the_longest_date(name):
    finder, wall, boxes = ClockFinder(), cv2.resize(WALL, (960, 540)), []
    for time in (START + timedelta(seconds=seconds) for seconds in (*range(0, 20, 2), 60, 120, 180)):
        boxes += finder.look(time, ArrayPicture(CLOCKS[name].drawn(wall, time)[0]))
    assert uncovered(boxes, CLOCKS[name].drawn(wall, datetime(2026, 9, 30, 20, 0, tzinfo=UTC))[1]) == 0


def test_a_clock_that_is_moved_is_found_again():
    finder, boxes = ClockFinder(), []
    for step in range(60):
        time = START + timedelta(seconds=11 * step)
        boxes += finder.look(time, ArrayPicture(clock(time, (10, 18) if step < 10 else (250, 262))))
    assert boxes[0][3] < 0.1 < 0.9 < boxes[-1][1]


@pytest.mark.parametrize("shape", [(4, 3), (4, 3, 3)])
def test_painting_out_bridges_columns_and_touches_nothing_else(shape):
    image = np.zeros(shape, np.uint8)
    image[1:3], image[3] = 255, 90
    painted = painted_out(image, ((0, 0.25, 0.3, 0.5), (0, 0.5, 0.3, 0.75), (0.7, 0, 1, 0.5)), WHOLE_FRAME)
    assert painted.reshape(4, 3, -1)[..., 0].T.tolist() == [[0, 30, 60, 90], [0, 255, 255, 90], [255, 255, 255, 90]]
    assert image[1, 0].min() == 255


@pytest.mark.parametrize("ignore_clock", [True, False])
def test_a_new_date_is_no_item_also_after_a_restart_and_a_thing_that_touches_it_is(tmp_path, ignore_clock):
    settings = Settings(timezone="UTC", cameras={"hall": {"source": "", "indoor": True, "ignore_clock": ignore_clock}})
    embedder, later = load_embedder(InferenceSettings(threads=1)), timedelta(days=183, hours=9)
    wall = cv2.resize(WALL, (640, 360))

    def play(pipeline, steps, offset, draw=lambda image: image):
        times = [START + timedelta(seconds=11 * step) for step in steps]
        images = {time: draw(CLOCKS["Date on its own line"].drawn(wall, time + offset)[0]) for time in times}
        return sum(show(pipeline, Sample(time, ArrayPicture(image), "hall")) for time, image in images.items())

    with watching(tmp_path, settings, embedder) as pipeline:
        play(pipeline, range(22), timedelta(0))
    with watching(tmp_path, settings, embedder) as pipeline:
        embedded = play(pipeline, range(22, 29), later)
        assert bool(pipeline.tally.items[Reason.FAR]) is not ignore_clock
        if ignore_clock:
            assert embedded <= 2
            play(pipeline, range(29, 34), later, lambda image: cv2.circle(image, (50, 52), 12, (0, 0, 255), -1))
            assert pipeline.tally.items[Reason.FAR] == 1
