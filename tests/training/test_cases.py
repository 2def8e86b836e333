"""The cases that only review and retraining solve, with real training."""

from contextlib import closing
from datetime import datetime, timedelta
from itertools import islice

import numpy as np
import pytest

from edgewatch.config import CameraSettings
from edgewatch.core.types import Detections
from edgewatch.core.wall_clock import utc_now
from edgewatch.review.importing import import_labels
from edgewatch.runtime.replay import replay
from edgewatch.sources import read_samples
from edgewatch.sources.simulator import BottlingLine, CarPark
from edgewatch.storage.database.store import Store
from edgewatch.training.drift import follow_rate
from edgewatch.training.trainings import latest_training
from edgewatch.training.versions import live_version
from tests.support import needs
from tests.support.review import client_of
from tests.support.teaching import (
    MONDAY,
    PARK,
    copy_taught_park,
    daytimes,
    label_truly,
    labelled_frames,
    live_mistakes,
    open_items,
    train_here,
    watch,
    write_config,
)

DAY = timedelta(days=1)


@pytest.fixture
def park(tmp_path_factory, tmp_path):
    copy_taught_park(tmp_path_factory, tmp_path)
    with closing(Store(tmp_path / "data")) as store:
        yield store, write_config(tmp_path, **PARK)


def review_the_latest(store, settings, scene, classes, since):
    """Gives true verdicts on the latest items. None may be far, and their rate must queue a training."""
    api = client_of(store)
    items = [item for item in open_items(api) if datetime.fromisoformat(item["time"]) >= since]
    assert {reason for item in items for reason in item["reasons"]} <= {"doubt", "audit"}
    for item in items[:11]:
        label_truly(api, scene, item, classes)
    assert (rate := follow_rate(store, settings, "yard", utc_now())).drifting, rate
    with store.reading() as session:
        assert latest_training(session, "yard").trigger == "correction_rate"


def test_the_first_snowplough_is_named_and_the_cars_are_counted_right(park):
    (store, settings), scene, classes = park, CarPark(), ["car", "snowplough"]
    scene.add("snow", MONDAY + timedelta(days=3))
    scene.add("plough", MONDAY + timedelta(days=3, hours=7.4), MONDAY + timedelta(days=3, hours=14), every=DAY)
    # It works while the bays behind it fill. Seen only with cars behind it, its roof would pass for one.
    watch(settings, scene, daytimes(range(4), (7, 7.2, 7.5, 8, 9, 10, 11)))
    next_morning = daytimes([4, 7], (11.2, 12.4, 13.6))
    assert all("snowplough" in wrong for wrong in live_mistakes(store, settings, scene, next_morning, classes))

    api = client_of(store)
    top, *others = (item for item in open_items(api) if "far" in item["reasons"])
    assert top["time"] >= str(MONDAY + 3 * DAY)[:10] + "T07:30"
    for item in (top, *others):
        label_truly(api, scene, item, classes, frames=5)
    version = train_here(store, settings)
    assert version.state == "live", version.report
    assert live_mistakes(store, settings, scene, next_morning, classes) == [set()] * 6


def test_a_crooked_cap_is_learnt_through_review_although_it_is_never_far(store, tmp_path):
    line, classes = BottlingLine(), ["bottle", "crooked_cap"]
    line.add("crooked_cap", MONDAY + timedelta(days=2))
    camera = {"source": "", "indoor": True}

    def shifts(days):
        """While the operator is out of sight: a reference of a few frames would not know the operator yet."""
        moments = ((time + timedelta(seconds=n) for n in range(0, 99, 11)) for time in daytimes(days))
        return [next(time for time in soon if "person" not in line.render(time)[1].labels) for soon in moments]

    watch(write_config(tmp_path, **camera), line, shifts([-3, 0, 1]))
    settings = write_config(tmp_path, **camera, look_for=["bottle"])
    watch(settings, line, shifts([2, 3, 4]))
    review_the_latest(store, settings, line, classes, since=MONDAY + 2 * DAY)

    assert train_here(store, settings).state == "live"
    mistakes = live_mistakes(store, settings, line, shifts([8, 9]), classes)
    assert sum(map(bool, mistakes)) <= 2, mistakes


def test_a_tree_that_comes_into_leaf_is_never_far_and_is_learnt_through_review(park):
    (store, settings), scene = park, CarPark()
    scene.add("verge_tree", MONDAY - 30 * DAY)
    watch(settings, scene, daytimes(range(14, 91, 2), (11, 11.5)) + daytimes([91, 92, 93, 94], range(10, 16)))
    assert not any("far" in item["reasons"] for item in open_items(client_of(store)))
    june = daytimes(range(98, 102), (10, 12, 14))
    before = sum(map(bool, live_mistakes(store, settings, scene, june, ["car"])))
    review_the_latest(store, settings, scene, ["car"], since=MONDAY + 70 * DAY)

    assert train_here(store, settings).state == "live"
    assert sum(map(bool, live_mistakes(store, settings, scene, june, ["car"]))) <= before // 2


def test_a_candidate_trained_on_bad_labels_is_refused(park, tmp_path):
    (store, settings), random = park, np.random.default_rng(0)

    def carelessly(boxes):
        return Detections(
            (boxes.xyxy + random.uniform(-0.06, 0.06, (len(boxes), 2))[:, [0, 1, 0, 1]]).clip(0, 1),
            boxes.scores,
            boxes.classes,
        )

    import_labels(
        store, settings, "yard", labelled_frames(tmp_path, CarPark(), daytimes(range(4), (10,)), ["car"], carelessly)
    )
    candidate = train_here(store, settings)
    assert (candidate.state, bool(candidate.report["advice"])) == ("refused", True), candidate.report
    with store.reading() as session:
        assert live_version(session, "yard").number == 1


def test_teaching_cars_does_not_stop_a_person_rule(park):
    store, settings = park
    camera = CameraSettings(source="", crop=PARK["crop"], rules=[{"name": "someone", "label": "person"}])
    samples = read_samples(str(needs.footage("campus/campus.mp4")), interval=1, timezone=settings.timezone)
    replay(settings, "yard", camera, islice(samples, 3))
    api = client_of(store)
    [alert] = [item for item in open_items(api) if "rule" in item["reasons"]]
    [version] = api.get("/api/cameras/yard/models").json()["versions"]
    assert version["classes"] == ["car"]
    assert api.get(f"/api/items/{alert['id']}").json()["frames"][0]["model"] == version["id"]


def test_after_a_change_of_crop_the_version_still_sees_things_at_their_scale(park, tmp_path):
    for crop in ([0.3, 0.45, 0.55, 0.76], [0.1, 0.24, 0.75, 0.8]):
        settings = write_config(tmp_path, **PARK | {"crop": crop})
        mistakes = live_mistakes(park[0], settings, CarPark(), daytimes(range(3), (10, 14)), ["car"])
        assert sum(map(bool, mistakes)) <= 2, (crop, mistakes)
