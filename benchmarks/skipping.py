"""Whether skipping unchanged samples loses items: the same footage is replayed with and without the change test.

Things are pasted into still scenes, since only there is anything skipped. Many are small, faint or slow to appear.
"""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import cycle, repeat
from unittest.mock import patch

import cv2
import numpy as np
from sqlalchemy import select

from benchmarks.cameras import CameraKind, as_filmed, car_park, cutouts, with_cutout
from benchmarks.daemon import scratch
from benchmarks.table import Row
from edgewatch.analysis.novelty.change import ChangeTest
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Sample
from edgewatch.runtime.replay import replay
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import ItemRow
from tests.support import needs

THINGS_A_SCENE = 75
AREAS, OPACITIES = (0.001, 0.003, 0.01, 0.03), (0.15, 0.3, 0.6, 1.0)
VISITS = ((0, 1), (0, 0.25, 0.5, 0.75, 1), (0, 1, 1, 1, 1, 1))
"""How much of the thing shows in each sample: it passes, fades in, or stands still for less than a minute."""
_KIND = CameraKind(width=640, height=360)
_START, _LEARNING_SAMPLES, _LEARNING_SECONDS = datetime(2026, 3, 2, 12, tzinfo=UTC), 20, 30
_INTERVAL, _BETWEEN_THINGS = timedelta(seconds=10), timedelta(minutes=2)


def scenes() -> list[np.ndarray]:
    night = cv2.imread(str(needs.footage("building-site/2023-06-13T08_35_06.jpg")))
    hall = cv2.VideoCapture(str(needs.footage("clips/left-bag.avi")))
    hall.set(cv2.CAP_PROP_POS_MSEC, 5000)
    return [
        cv2.resize(image, (640, 360), interpolation=cv2.INTER_AREA) for image in (car_park(), night, hall.read()[1])
    ]


def story(scene: np.ndarray, seed: int) -> tuple[list[Sample], list[datetime]]:
    """The samples, and when each thing's turn begins. A turn opens with the empty scene."""
    rng, things = np.random.default_rng(seed), cutouts()
    times = [_START - timedelta(seconds=left * _LEARNING_SECONDS) for left in range(_LEARNING_SAMPLES, 0, -1)]
    images, turns = list(repeat(scene, len(times))), [_START + n * _BETWEEN_THINGS for n in range(THINGS_A_SCENE)]
    for turn, visit in zip(turns, cycle(VISITS)):
        thing, area, place = things[rng.integers(len(things))], rng.choice(AREAS), rng.random(2)
        opacities = np.multiply(visit, rng.choice(OPACITIES))
        images += [with_cutout(scene, thing, area, place, opacity) for opacity in opacities]
        times += [turn + step * _INTERVAL for step in range(len(visit))]
    filmed = as_filmed(iter(images), _KIND)
    return [Sample(time, ArrayPicture(image), "story") for time, image in zip(times, filmed, strict=True)], turns


def turns_with_an_item(samples: list[Sample], turns: list[datetime]) -> set[int]:
    with scratch() as folder:
        settings = Settings(data_dir=folder, timezone="UTC")
        replay(settings, "camera", CameraSettings(source="", items_per_day=1000), iter(samples))
        with closing(Store(folder)) as store, store.reading() as session:
            return {bisect_right(turns, time) for time in session.scalars(select(ItemRow.time))}


def rows() -> Iterator[Row]:
    found = kept = others = 0
    for seed, scene in enumerate(scenes()):
        samples, turns = story(scene, seed)
        with patch.object(ChangeTest, "changed", return_value=True):
            without_skipping = turns_with_an_item(samples, turns)
        found += len(without_skipping)
        with_skipping = turns_with_an_item(samples, turns)
        kept += len(with_skipping & without_skipping)
        others += len(with_skipping - without_skipping)
    result = f"{kept} of {found}, and {others} found only with skipping"
    yield Row("Items kept when unchanged samples are skipped", result, "99%", kept >= 0.99 * found)
