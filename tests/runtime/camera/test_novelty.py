"""A still view of a real car park, sampled every two seconds, and what its reference survives."""

import json
import shutil
from datetime import timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest

from edgewatch.config import CameraSettings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import WHOLE_FRAME, Sample, VerdictKind
from edgewatch.errors import EdgewatchError
from edgewatch.sources import read_samples
from tests.support.needs import footage
from tests.support.novelty import WatchedCamera, utc

START = utc(2026, 5, 4, 12)
SIZE = (480, 272)
LEFT, RIGHT = (0.2, 0.5, 0.28, 0.66), (0.7, 0.3, 0.78, 0.46)


def still(second, *things):
    """`things` are pairs of a box and a pattern."""
    image = cv2.resize(cv2.imread(str(min(footage("car-park-empty").glob("2013-03-10_1*")))), SIZE)
    for box, pattern in things:
        left, top, right, bottom = np.multiply(box, SIZE * 2).astype(int)
        rows, columns = np.indices((bottom - top, right - left))
        patterns = {
            "stripes": np.where((columns // 4 % 2)[..., None], (0, 220, 255), (0, 0, 0)),
            "rings": np.where((np.hypot(rows - 20, columns - 19) // 5 % 2)[..., None], (255, 40, 200), (255, 255, 255)),
        }
        image[top:bottom, left:right] = patterns[pattern]
    noise = np.random.default_rng(second).normal(0, 2, image.shape)
    return Sample(START + timedelta(seconds=second), ArrayPicture((image + noise).clip(0, 255).astype(np.uint8)), "")


def show(camera, seconds, *things):
    return [camera.see(still(second, *things)) for second in seconds]


@pytest.fixture(scope="module")
def four_minutes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("still")
    camera = WatchedCamera(folder)
    scores = show(camera, range(0, 250, 2))
    camera.stage.save()
    assert scores[0].learning
    assert not scores[-1].learning
    assert camera.items == {}
    return folder


@pytest.fixture
def folder(four_minutes, tmp_path):
    return shutil.copytree(four_minutes, tmp_path / "camera")


def test_a_new_camera_finds_a_thing_within_five_minutes_and_ends_its_item_when_it_leaves(folder):
    camera = WatchedCamera(folder)
    assert all(score.far for score in show(camera, range(250, 270, 2), (LEFT, "stripes")))
    show(camera, range(270, 350, 10))

    (item,) = camera.items.values()
    assert camera.items_on(LEFT) == [item]
    assert (item.time.second, item.last_seen.second, item.ongoing) == (10, 28, False)


def test_a_thing_that_moves_is_one_item(folder):
    camera = WatchedCamera(folder)
    for step in range(6):
        show(camera, [250 + 2 * step], (np.add(LEFT, [0.11 * step, 0] * 2), "stripes"))
    assert len(camera.items) == 1


def test_someone_who_fills_the_view_and_shifts_the_exposure_is_one_item_and_is_not_learnt(tmp_path):
    clip = read_samples(str(footage("clips/one-by-one-person-detection.mp4")), interval=2, timezone=ZoneInfo("UTC"))
    empty, *visit = [sample.picture for sample in islice(clip, 20)]
    camera = WatchedCamera(tmp_path)
    scores = [camera.see(Sample(START + timedelta(seconds=2 * n), p, "")) for n, p in enumerate([empty] * 120 + visit)]
    assert len(camera.items) == 1
    assert all(score.far for score in scores[-5:])


def test_a_thing_that_comes_back_much_later_is_a_new_item(folder):
    camera = WatchedCamera(folder)
    show(camera, [250, 252], (LEFT, "stripes"))
    show(camera, range(260, 600, 30))
    show(camera, [600], (LEFT, "stripes"))
    assert len(camera.items) == 2


@pytest.mark.parametrize("place", [LEFT, RIGHT], ids=["in its place", "elsewhere"])
def test_nothing_does_not_blind_the_camera(folder, place):
    camera = WatchedCamera(folder)
    show(camera, range(250, 450, 20), (LEFT, "stripes"))
    (first,) = camera.items.values()
    camera.judge(first, VerdictKind.NOTHING)
    show(camera, [450, 452], (LEFT, "stripes"), (place, "rings"))
    assert len(camera.items) == 2


def test_an_ongoing_item_survives_a_restart(folder):
    before = WatchedCamera(folder)
    show(before, [250], (LEFT, "stripes"))
    after = WatchedCamera(folder)
    show(after, [260, 330], (LEFT, "stripes"))
    assert after.items.keys() == before.items.keys()


@pytest.mark.parametrize("kind", [VerdictKind.NORMAL, VerdictKind.RIGHT])
def test_a_verdict_makes_a_thing_ordinary_once_and_can_be_undone_after_a_restart(folder, kind):
    camera = WatchedCamera(folder)
    show(camera, [250], (LEFT, "stripes"))
    (item,) = camera.items.values()
    verdict_id, size = camera.judge(item, kind), camera.stage.reference_size
    camera.stage.apply_verdict(verdict_id, item.id, kind, camera.frames[item.id].sample, [LEFT])
    assert camera.stage.reference_size == size
    assert not any(score.far for score in show(camera, range(252, 400, 30), (LEFT, "stripes")))

    camera = WatchedCamera(folder)
    camera.stage.undo_verdict(verdict_id)
    assert camera.see(still(900, (LEFT, "stripes"))).far


@pytest.mark.parametrize("boxes", [[LEFT], [WHOLE_FRAME]], ids=["cells", "frames"])
def test_what_is_kept_out_does_not_become_ordinary(tmp_path, boxes):
    camera = WatchedCamera(tmp_path)
    show(camera, range(0, 100, 10))
    show(camera, [100], (LEFT, "stripes"))
    camera.stage.keep_out(boxes, START + timedelta(seconds=100))
    show(camera, range(110, 300, 10))
    assert camera.see(still(300, (LEFT, "stripes"))).far


def test_ignored_areas_and_what_lies_outside_the_crop_are_neither_far_nor_embedded(folder):
    camera = WatchedCamera(folder)
    camera.stage.reconfigure(CameraSettings(source="", ignore=[LEFT], crop=(0, 0, 0.6, 1)))
    show(camera, [250])
    assert camera.stage.prepare(still(252, (LEFT, "stripes"), (RIGHT, "rings"))).pixels is None
    assert not camera.see(still(400, (LEFT, "stripes"), (RIGHT, "rings"))).far
    within = (0.4, 0.1, 0.48, 0.26)
    show(camera, [402], (within, "rings"))
    assert len(camera.items_on(within)) == 1


def overwrite_cells(reference):
    (reference / "cells.bin").write_bytes(b"torn" * 1000)


def lose_a_frame_and_the_cells(reference):
    min((reference / "frames").iterdir()).write_bytes(b"")
    (reference / "cells.bin").unlink()


@pytest.mark.parametrize(
    ("damage", "model", "lost"),
    [(None, "dinov2-small", 0), (overwrite_cells, "resnet18", 0), (lose_a_frame_and_the_cells, "resnet18", 1)],
)
def test_the_reference_is_rebuilt_from_its_frames(folder, damage, model, lost):
    size = WatchedCamera(folder).stage.reference_size
    if damage:
        damage(folder / "reference")
    camera = WatchedCamera(folder, model=model)
    assert camera.stage.reference_size == size - lost > 1
    assert [camera.see(sample).far for sample in (still(250), still(252, (LEFT, "stripes")))] == [False, True]


def test_a_damaged_state_is_set_aside_and_the_camera_learns_afresh(folder, caplog):
    (folder / "reference" / "state.json").write_text('{"format": 1, "sta')
    assert WatchedCamera(folder).see(still(250)).learning
    assert "damaged" in caplog.text
    assert list(folder.glob("reference.damaged-*/frames/*.jpg"))


def test_a_newer_reference_is_refused_untouched(folder):
    path = folder / "reference" / "state.json"
    path.write_text(newer := json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(EdgewatchError, match="newer edgewatch"):
        WatchedCamera(folder)
    assert path.read_text() == newer


def test_a_stream_that_changes_size_keeps_its_reference(folder):
    camera = WatchedCamera(folder)
    show(camera, [250])
    camera.size_wh = (960, 544)
    assert [camera.see(sample).far for sample in (still(400), still(402, (LEFT, "stripes")))] == [False, True]


def test_a_thing_is_embedded_again_once_it_has_stayed_whatever_passed_meanwhile(folder):
    camera, stays = WatchedCamera(folder), (LEFT, "stripes")
    show(camera, [250])
    show(camera, range(252, 270, 2), stays)
    show(camera, [270], stays, (RIGHT, "rings"))
    show(camera, range(272, 280, 2), stays)
    assert [camera.stage.prepare(still(second, stays)).pixels is not None for second in (280, 282)] == [False, True]
    show(camera, [282], stays)
    assert camera.stage.prepare(still(284, stays)).pixels is None
