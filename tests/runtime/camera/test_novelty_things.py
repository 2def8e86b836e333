"""Items follow things: what is left, removed, swapped or moves unusually in real footage."""

import shutil
from dataclasses import replace
from datetime import UTC, timedelta

import cv2
import numpy as np
import pytest

from edgewatch.core.geometry import box_areas, to_fractions
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Change, Sample, VerdictKind
from edgewatch.sources import read_samples
from tests.support.hall import BAG, SIZE_WH
from tests.support.needs import footage
from tests.support.novelty import DAY, WatchedCamera, is_on, utc

START = utc(2026, 5, 4, 12)
PLACE = (100, 120)


@pytest.fixture(scope="module")
def hall():
    """A picture every two seconds. It is empty in the third, a man comes in the sixth, and his bag stays."""
    clip = read_samples(str(footage("clips/left-bag.avi")), interval=2, timezone=UTC)
    return [sample.picture.bgr(SIZE_WH) for sample in clip][:14]


@pytest.fixture(scope="module")
def cutouts():
    return [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(footage("cutouts").glob("*.png"))]


def with_cutout(image, cutout, place=PLACE, side=48):
    image, cutout, (x, y) = image.copy(), cv2.resize(cutout, (side, side), interpolation=cv2.INTER_AREA), place
    np.copyto(image[y : y + side, x : x + side], cutout[..., :3], where=cutout[..., 3:] > 127)
    return image


class Hall(WatchedCamera):
    def __init__(self, folder, second=0):
        super().__init__(folder, size_wh=SIZE_WH)
        self.second = second

    def show(self, *images, seconds=2):
        for image in images:
            self.second += seconds
            self.see(Sample(START + timedelta(seconds=self.second), ArrayPicture(image), ""))

    @property
    def newest(self):
        return list(self.items.values())[-1]


@pytest.fixture(scope="module")
def learnt(tmp_path_factory, hall):
    camera = Hall(folder := tmp_path_factory.mktemp("hall"))
    camera.show(*[hall[2], hall[3]] * 15, seconds=20)
    camera.stage.save()
    return folder


@pytest.fixture
def camera(learnt, tmp_path):
    return Hall(shutil.copytree(learnt, tmp_path / "camera"), second=600)


@pytest.mark.parametrize("verdict", [None, VerdictKind.NOTHING, VerdictKind.RIGHT])
def test_a_bag_is_an_item_of_its_own_whatever_is_said_of_the_man_who_left_it(camera, hall, verdict):
    camera.show(hall[3], *hall[5:])
    (man,) = camera.items.values()
    if verdict:
        camera.judge(man, verdict)
    camera.show(*[hall[13]] * 80)

    man, bag = camera.items.values()
    (region,) = camera.frames[bag.id].regions
    assert is_on(region.xyxy, to_fractions(BAG, SIZE_WH)[0].tolist()) and box_areas(region.xyxy) < 0.02
    assert (man.ongoing, bag.ongoing, bag.change) == (False, True, Change.APPEARED)
    assert bag.before.time < man.time
    (thing,) = camera.latest.things
    assert thing.id == bag.id
    assert man.time < thing.still_since <= START + timedelta(seconds=620)


def test_a_thing_that_is_taken_away_is_removed_with_the_pictures_before_and_after(tmp_path, hall, cutouts):
    camera, there = Hall(tmp_path), with_cutout(hall[2], cutouts[0], side=72)
    camera.show(*[there] * 30, seconds=20)
    camera.show(there, hall[2], hall[2])
    (item,) = camera.items.values()
    assert item.change is Change.REMOVED
    assert np.array_equal(item.before.picture.bgr(), there)
    assert (item.after.time, item.frames[0].ordinary_jpeg[:2]) == (item.time, b"\xff\xd8")


@pytest.mark.parametrize("gap", [0, 5], ids=["at once", "after a gap"])
def test_after_nothing_another_thing_in_the_same_place_is_a_new_item(learnt, tmp_path, hall, cutouts, gap):
    found = 0
    for pair in range(20):
        camera = Hall(shutil.copytree(learnt, tmp_path / str(pair)), second=600)
        camera.show(with_cutout(hall[2], cutouts[2 * pair]))
        camera.judge(camera.newest, VerdictKind.NOTHING)
        camera.show(*[hall[2]] * gap, seconds=40)
        camera.show(with_cutout(hall[2], cutouts[2 * pair + 1]))
        found += len(camera.items) == 2
    assert found >= 19


def test_a_verdict_covers_its_thing_however_many_verdicts_there_are(tmp_path, hall):
    def striped(number):
        rng, image = np.random.default_rng(number), small.copy()
        x, y = 16 + 32 * (number % 3), 16 + 32 * (number // 3 % 2)
        image[y : y + 32, x : x + 32] = cv2.resize(rng.integers(0, 255, (5, 5, 3), np.uint8), (32, 32), interpolation=0)
        return image, (x / 128, y / 96, (x + 32) / 128, (y + 32) / 96)

    small = cv2.resize(hall[2], (128, 96), interpolation=cv2.INTER_AREA)
    camera = Hall(tmp_path)
    camera.size_wh = (128, 96)
    camera.show(*[small] * 30, seconds=20)
    for number in range(260):
        image, box = striped(number)
        camera.stage.apply_verdict(
            f"{number}", f"{number}", VerdictKind.NOTHING, Sample(START, ArrayPicture(image), ""), [box]
        )

    camera = Hall(tmp_path, second=600)
    camera.size_wh = (128, 96)
    for number in (0, 1, 259):
        camera.show(small, striped(number)[0])
        assert camera.latest.score.far
    assert camera.items == {}
    assert len(camera.stage.item_boxes) == 260


def test_a_thing_that_leaves_and_returns_has_not_lasted(camera, hall, cutouts):
    there = with_cutout(hall[2], cutouts[0])
    camera.show(*[there] * 20, seconds=20)
    camera.show(*[hall[2]] * 6, seconds=20)
    camera.show(there)
    (thing,) = camera.latest.things
    assert thing.still_since == START + timedelta(seconds=camera.second)

    camera.judge(camera.newest, VerdictKind.NOTHING)
    camera.show(*[hall[2]] * 6, seconds=20)
    ended = camera.newest
    camera.show(*[there] * 6, seconds=20)
    assert list(camera.items.values()) == [ended]
    assert not ended.ongoing and camera.latest.things == ()


def test_a_thing_at_the_edge_is_an_item_once_it_is_seen_again(camera, hall, cutouts):
    at_the_edge = with_cutout(hall[2], cutouts[0], place=(0, 100), side=32)
    camera.show(hall[2], at_the_edge, hall[2])
    assert camera.items == {}
    camera.show(at_the_edge, at_the_edge)
    assert len(camera.items) == 1


def test_a_quiet_camera_decodes_no_burst(camera, hall):
    camera.show(hall[2])
    for minutes in range(11, 15):
        camera.see(Sample(START + timedelta(minutes=minutes), ArrayPicture(hall[2]), "", burst=pytest.fail))


def test_a_large_picture_has_every_second_burst_decoded_while_its_motion_is_ordinary(camera):
    camera.size_wh, decoded = (1440, 960), []
    for sample in walkway("ordinary/01.mp4", 1)[:4]:
        camera.see(replace(sample, burst=lambda sample=sample: decoded.append(sample.time.second) or sample.burst()))
    assert decoded == [0, 2]


def walkway(name, day):
    samples = list(read_samples(str(footage("walkway") / name), interval=1, timezone=UTC))
    return [replace(sample, time=START + day * DAY + (sample.time - samples[0].time)) for sample in samples]


@pytest.fixture(scope="module")
def walkers(tmp_path_factory):
    camera = WatchedCamera(folder := tmp_path_factory.mktemp("walkway"), size_wh=SIZE_WH)
    for day in range(10):
        for sample in walkway(f"ordinary/{day + 1:02}.mp4", day):
            camera.see(sample)
    camera.stage.save()
    return folder


def motion_items(camera, samples):
    for sample in samples:
        camera.see(sample)
    return [item for item in camera.items.values() if item.change is Change.MOTION and item.time >= samples[0].time]


@pytest.mark.parametrize(
    ("kind", "undone", "found"), [("nothing", False, 1), ("normal", False, 0), ("normal", True, 1)]
)
def test_a_cyclist_among_walkers_is_far_by_motion_until_that_is_called_normal(walkers, tmp_path, kind, undone, found):
    camera = WatchedCamera(shutil.copytree(walkers, tmp_path / "camera"), size_wh=SIZE_WH)
    (cyclist,) = motion_items(camera, walkway("test/09.mp4", 11))
    verdict_id = camera.judge(cyclist, VerdictKind(kind))
    if undone:
        camera.stage.undo_verdict(verdict_id)
    assert len(motion_items(camera, walkway("test/09.mp4", 12))) == found


def test_a_crowd_that_starts_to_run_is_one_item(walkers, tmp_path):
    def hurried(sample):
        return replace(sample, burst=lambda: [replace(f, offset_seconds=f.offset_seconds / 3) for f in sample.burst()])

    camera = WatchedCamera(shutil.copytree(walkers, tmp_path / "camera"), size_wh=SIZE_WH)
    crowd = walkway("ordinary/14.mp4", 10)
    (running,) = motion_items(camera, [*crowd[:6], *map(hurried, crowd[6:])])
    assert running.time == crowd[6].time
