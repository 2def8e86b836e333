"""A camera's novelty stage with real weights, fed by hand."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from edgewatch.config import CameraSettings, InferenceSettings, Settings
from edgewatch.core.geometry import box_areas, intersections
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import WHOLE_FRAME, new_id
from edgewatch.inference.embedder import load_embedder
from edgewatch.runtime.camera.novelty import NoveltyStage

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


def utc(*fields):
    return datetime(*fields, tzinfo=UTC)


@cache
def embedder(name="resnet18"):
    return load_embedder(InferenceSettings(threads=1), name)


class WatchedCamera:
    def __init__(self, folder, *, size_wh=(480, 272), site=None, model="resnet18", **camera):
        self.embedder, self.size_wh = embedder(model), size_wh
        settings = Settings(timezone=ZoneInfo("UTC"), **(site or {}))
        self.stage = NoveltyStage("yard", CameraSettings(source="", **camera), settings, self.embedder, folder)
        self.items, self.frames, self.absorbed = {}, {}, []

    def see(self, sample):
        sample = replace(sample, picture=ArrayPicture(sample.picture.bgr(self.size_wh)))
        prepared = self.stage.prepare(sample)
        maps = None if prepared.pixels is None else self.embedder.embed([prepared.pixels])[0]
        observation = self.latest = self.stage.observe(prepared, maps)
        for item in observation.items:
            self.items[item.id] = item
            self.frames.setdefault(item.id, item.frames and item.frames[0])
        self.absorbed += observation.absorbed
        return observation.score

    def watch(self, scene, start, end, step=HOUR):
        return [self.see(sample) for sample in scene.samples(start, end, step)]

    def judge(self, item, kind):
        frame, verdict_id = self.frames[item.id], new_id()
        self.stage.apply_verdict(verdict_id, item.id, kind, frame.sample, [region.xyxy for region in frame.regions])
        return verdict_id

    def items_on(self, box):
        """The items that began with a region of about that size on that box."""
        return [item for item in self.items.values() if any(is_on(r.xyxy, box) for r in self.frames[item.id].regions)]


def is_on(region, box):
    if box == WHOLE_FRAME:
        return region == box
    shared, (region_area, box_area) = intersections([region], [box])[0, 0], box_areas([region, box])
    return shared > 0.25 * box_area and region_area < max(4 * box_area, 0.05)


def box_of(scene, label, time):
    truth = scene.render(time)[1]
    return tuple(truth.xyxy[truth.labels.index(label)])
