"""The simulated cameras as pupils: a reviewer who knows the truth, and one trained model that tests share."""

import asyncio
import json
import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from filelock import FileLock

from edgewatch.config import load_settings
from edgewatch.core.geometry import box_areas, intersections, into_crop, iou, to_pixels
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Detections, new_id
from edgewatch.review.corrections import fixed_classes
from edgewatch.runtime.replay import replay
from edgewatch.sources.simulator import CarPark, SimulatedSource
from edgewatch.storage.database.tables.learning import Trigger
from edgewatch.training.retraining import run_training
from edgewatch.training.trainings import latest_training, request_training
from edgewatch.training.versions import camera_settings, list_versions, load_live_detector
from tests.support import needs
from tests.support.learning import coco_folder, fixed_detector

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
# Training costs by the pixel, so these cameras watch only a part of their scenes.
PARK = {"source": "", "crop": [0.27, 0.24, 0.62, 0.76], "detector": "stock/card.yaml"}
SITE = {
    "timezone": "UTC",
    "data_dir": "data",
    "inference": {"threads": 1, "detector_size": 320},
    # The simulated scenes are easy, and so few verdicts show drift only against a model that is seldom wrong.
    "learning": {"min_verdicts": 8, "correction_threshold": 0.25, "niceness": 1},
}


def daytimes(days, hours=(10, 11, 12, 13, 14, 15)):
    """On these days after `MONDAY`. The odd seconds move whatever moves."""
    return [MONDAY + timedelta(days=day, hours=hour, seconds=7 * day + hour) for day in days for hour in hours]


def write_config(folder, **camera):
    (path := folder / "edgewatch.yaml").write_text(json.dumps(SITE | {"cameras": {"yard": camera}}))
    return load_settings(path)


def edgewatch(folder, *words):
    command = [needs.EDGEWATCH, *words, "--camera", "yard", "--config", folder / "edgewatch.yaml"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def labelled_frames(folder, scene, times, classes, spoil=lambda boxes: boxes):
    frames = [(time, picture.bgr(), spoil(boxes)) for time in times for picture, boxes in [scene.render(time)]]
    return coco_folder(folder / f"labels-{times[0]:%j}", frames, classes)


def copy_taught_park(tmp_path_factory, folder):
    """A car park whose version 1 knows cars, trained once for all test processes. Returns what `retrain` printed."""
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if base.name.startswith("popen-") else base) / "taught-park"
    with FileLock(shared.with_suffix(".lock")):
        if not (printed := shared / "printed.txt").exists():
            shutil.rmtree(shared, ignore_errors=True)
            fixed_detector(shared / "stock", car=(0, 0, 0.1, 0.1))
            write_config(shared, **PARK)
            times = daytimes(range(-7, -2), (9, 14))
            edgewatch(shared, "labels", "import", labelled_frames(shared, CarPark(), times, ["car"]))
            printed.write_text(edgewatch(shared, "retrain"))
    shutil.copytree(shared, folder, dirs_exist_ok=True)
    return printed.read_text()


def watch(settings, scene, times):
    replay(settings, "yard", settings.cameras["yard"], map(scene.sample, times))


class StraddledPark(SimulatedSource):
    """For a daemon: from day 3 a car stands across two bays. It takes as many samples as the file in $SAMPLES says."""

    times = daytimes([day for day in range(400) if day % 7 < 5])

    def __init__(self):
        super().__init__(CarPark(), self.times[0], lambda time: (self.times[self.times.index(time) + 1] - time, 0))
        self.scene.add("straddling_car", MONDAY + timedelta(days=3))

    async def next_sample(self):
        while self.times.index(self.time) >= int(Path(os.environ["SAMPLES"]).read_text() or 0):  # noqa: ASYNC110, ASYNC240
            await asyncio.sleep(0.05)
        return await super().next_sample()


def straddled_park():
    return {"yard": StraddledPark()}


def open_items(api):
    """Those that the camera raised, without the labels that training sent back."""
    items = api.get("/api/items", params={"limit": 500}).raise_for_status().json()["items"]
    return [item for item in items if item["reasons"] != ["teach"]]


def label_truly(api, scene, item, classes, frames=1):
    """Corrects the item's first frames to the truth."""
    checks = []
    for frame in api.get(f"/api/items/{item['id']}").json()["frames"][:frames]:
        picture, truth = scene.render(datetime.fromisoformat(frame["time"]))
        boxes = zip(truth.labels, to_pixels(truth.xyxy, picture.size_wh).tolist(), strict=True)
        wanted = [{"label": label, "xyxy": xyxy} for label, xyxy in boxes if label in classes]
        checks.append({"frame_id": frame["id"], "boxes": wanted, "classes": classes})
    verdict = checks[0] | {"kind": "corrected", "other_frames": checks[1:]}
    api.post(f"/api/items/{item['id']}/verdict", json=verdict).raise_for_status()


def train_here(store, settings):
    """Runs the queued training, or a new one, in this process. Returns its version."""
    with store.writing() as session:
        request_training(session, "yard", Trigger.PERSON).claim = claim = new_id()
    run_training(store, settings, claim)
    with store.reading() as session:
        assert latest_training(session, "yard").error is None
        return list_versions(session, "yard")[0]


def live_mistakes(store, settings, scene, times, classes):
    """For each frame, the classes that the live version gets wrong. It may miss things that are hardly in view."""
    with store.reading() as session:
        camera = camera_settings(session, settings, "yard")
    detector, mistakes = load_live_detector(store, settings, "yard", camera), []
    for time in times:
        picture, truth = scene.render(time)
        xyxy, picture = into_crop(truth.xyxy, camera.crop), cropped(picture, camera.crop)
        seen = Detections(xyxy.clip(0, 1), truth.scores, truth.classes)
        obscured = box_areas(seen.xyxy) < 0.8 * box_areas(xyxy)
        plough = np.array(truth.labels, str) == "snowplough"
        obscured |= ~plough & (intersections(xyxy, xyxy[plough]).sum(axis=1) > 0.4 * box_areas(xyxy))
        found = detector.detect(picture)
        found = found[
            (found.confidence >= detector.confidence_threshold)
            & ~(iou(found.xyxy, seen.xyxy[obscured]) > 0.3).any(axis=1)
        ]
        wrong = fixed_classes(found, seen[~obscured], picture.size_wh)
        mistakes.append(wrong.intersection(classes))
    return mistakes
