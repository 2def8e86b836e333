"""A camera that has watched people walk about, with real weights."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, timedelta

import cv2
import numpy as np
import pytest

from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Sample
from edgewatch.sources import read_samples
from tests.support.needs import footage
from tests.support.novelty import WatchedCamera, utc

SIZE = (560, 416)


@pytest.fixture(scope="module")
def walkers():
    clip = read_samples(str(footage("campus/campus.mp4")), interval=0.4, timezone=UTC)
    return [
        Sample(utc(2026, 5, 4, 12) + timedelta(seconds=10 * number), ArrayPicture(sample.picture.bgr(SIZE)), "")
        for number, sample in enumerate(clip)
    ]


@pytest.fixture(scope="module")
def watched(tmp_path_factory, walkers):
    folder = tmp_path_factory.mktemp("walkers")
    camera = WatchedCamera(folder, size_wh=SIZE)
    for sample in walkers[:170]:
        camera.see(sample)
    camera.stage.save()
    return folder


@pytest.fixture
def folder(watched, tmp_path):
    return shutil.copytree(watched, tmp_path / "camera")


def stored_direction(folder):
    return json.loads((folder / "reference" / "state.json").read_text())["state"]["strangeness"]["direction"]


def with_cutout(sample, path):
    image, cutout = sample.picture.bgr().copy(), cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    cutout = cv2.resize(cutout, (36, 36), interpolation=cv2.INTER_AREA)
    np.copyto(image[220:256, 200:236], cutout[..., :3], where=cutout[..., 3:] > 127)
    return replace(sample, picture=ArrayPicture(image))


def test_after_a_restart_things_count_for_more_and_walkers_do_not(folder, walkers):
    things = sorted(footage("cutouts").glob("*.png"))[::6]
    later = walkers[170::3][: len(things)]

    def distances(*, fitted):
        opened = WatchedCamera(folder, size_wh=SIZE).stage._opened
        reference, watched = opened.watch.reference, opened.watch.watched
        if not fitted:
            reference.strangeness.direction = []
        for sample in [*later, *map(with_cutout, later, things)]:
            embedded, vectors = opened.embedder.embed(sample.time, sample.picture)
            yield reference.neighbours(embedded, lambda _: True).distances(embedded, vectors, watched).levels[0]

    for_walkers, for_things = np.divide(list(distances(fitted=True)), list(distances(fitted=False))).reshape(2, -1)
    assert np.median(for_walkers) < 1.1
    assert np.median(for_things) > 1.2


def test_the_fit_goes_with_the_embedding_that_it_was_made_for(folder, walkers):
    assert len(stored_direction(folder)) == 448
    WatchedCamera(folder, size_wh=SIZE, crop=(0, 0, 0.5, 0.5)).see(walkers[170])
    assert stored_direction(folder) == []
