from contextlib import closing
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest

from edgewatch.config import InferenceSettings, Settings
from edgewatch.pictures import ArrayPicture
from edgewatch.pipeline.briefing import read_briefing
from edgewatch.pipeline.camera import CameraPipeline
from edgewatch.pipeline.site import Site
from edgewatch.store.database import Store
from edgewatch.store.journal import Journal
from edgewatch.types import Reason, Sample
from edgewatch.vision.detector import SharedPass
from edgewatch.vision.embedder import load_embedder
from edgewatch.watch.clock import ClockFinder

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
    *_, box = (finder.look(time, ArrayPicture(draw(time))) for time in times)
    assert (box is None) == (covers is None)
    if covers:
        margins = (np.array(box) * (480, 270, 480, 270) - covers) * (-1, -1, 1, 1)
        assert (margins >= 0).all() and (margins < (60, 8, 60, 8)).all()


@pytest.mark.parametrize("ignore_clock", [True, False])
def test_a_new_date_is_no_item_also_after_a_restart(tmp_path, ignore_clock):
    settings = Settings(timezone="UTC", cameras={"hall": {"source": "", "indoor": True, "ignore_clock": ignore_clock}})
    embedder = load_embedder(InferenceSettings(threads=1))
    with closing(Store(tmp_path)) as store, closing(Journal(tmp_path)) as journal:
        site = Site(settings, store, journal, embedder, live=True)

        def watch(steps, offset):
            pipeline = CameraPipeline(site, "hall", read_briefing(store, "hall", settings.cameras["hall"], embedder))
            for time in (START + timedelta(seconds=11 * step) for step in steps):
                sample = Sample(time, ArrayPicture(clock(time + offset)), "hall")
                image = pipeline.prepare(sample)
                maps = None if image is None else embedder.embed([image])[0]
                pipeline.observe(sample, maps and SharedPass(embedder.checksum, image.shape[1::-1], maps))
            pipeline.stop()

        watch(range(22), timedelta(0))
        watch(range(22, 29), timedelta(days=1, hours=9))
    assert bool(site.tallies["hall"].items[Reason.FAR]) is not ignore_clock
