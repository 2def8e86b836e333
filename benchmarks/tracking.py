"""Our tracker beside Roboflow's and Norfair, on the true person boxes of campus.mp4 at several sample intervals.

The peers need an environment of their own, because they bring another OpenCV and an older NumPy:

    python -m venv peers && peers/bin/pip install trackers && peers/bin/pip install --no-deps norfair filterpy
    peers/bin/python -m benchmarks.tracking FOOTAGE_DIR/campus/boxes.xml
"""

import sys
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np

from edgewatch.analysis.tracking.tracker import Tracker
from edgewatch.core.types import Detections

FPS = 10


def read_people(path):
    """For each frame, the boxes in pixels by the person's id."""
    frames = []
    for frame in ElementTree.parse(path).getroot():
        boxes = {one.get("id"): one.find("box").attrib for one in frame.iter("object")}
        centred = {key: [float(box[name]) for name in ("xc", "yc", "w", "h")] for key, box in boxes.items()}
        frames.append({key: (x - w / 2, y - h / 2, x + w / 2, y + h / 2) for key, (x, y, w, h) in centred.items()})
    return frames


def ours(samples, interval):
    tracker, start = Tracker(), datetime(2026, 1, 1, tzinfo=UTC)
    for number, xyxy in enumerate(samples):
        found = Detections.from_labels(xyxy, ["person"] * len(xyxy))
        yield tracker.update(start + timedelta(seconds=number * interval), found, 0.5).track_ids


def byte_track(samples, interval):
    import supervision
    import trackers

    tracker = trackers.ByteTrackTracker(minimum_consecutive_frames=1)
    for xyxy in samples:
        found = supervision.Detections(xyxy, confidence=np.ones(len(xyxy)), data={"row": np.arange(len(xyxy))})
        tracked = tracker.update(found)
        ids = dict(zip(tracked.data.get("row", ()), tracked.tracker_id, strict=True))
        yield [None if ids.get(row, -1) < 0 else ids[row] for row in range(len(xyxy))]


def norfair_by_centre(samples, interval):
    import norfair

    # It may go one person's height in a step, as ours may.
    tracker = norfair.Tracker("euclidean", distance_threshold=90, initialization_delay=0, hit_counter_max=3)
    for xyxy in samples:
        found = [norfair.Detection(box.reshape(2, 2).mean(axis=0, keepdims=True)) for box in xyxy]
        ids = {id(thing.last_detection): thing.id for thing in tracker.update(found)}
        yield [ids.get(id(one)) for one in found]


def links(track, frames, interval):
    """Of the people who are in two samples in a row: how many keep their id, and how many get another person's."""
    samples = frames[:: round(interval * FPS)]
    ids = track([np.array(list(people.values())).reshape(-1, 4) for people in samples], interval)
    named = [dict(zip(people, given, strict=True)) for people, given in zip(samples, ids, strict=True)]
    pairs = [(before, key, now[key]) for before, now in pairwise(named) for key in now if key in before]
    kept = np.mean([given is not None and given == before[key] for before, key, given in pairs])
    wrong = np.mean([given not in (None, before[key]) and given in before.values() for before, key, given in pairs])
    return f"{kept:.0%} kept, {wrong:.0%} swapped"


def main():
    frames, intervals = read_people(sys.argv[1]), (0.5, 1, 2)
    print("| Tracker |", " | ".join(f"Every {interval} s" for interval in intervals), "|\n|---|---|---|---|")
    for name, track in {"edgewatch": ours, "ByteTrack": byte_track, "Norfair": norfair_by_centre}.items():
        print(f"| {name} |", " | ".join(links(track, frames, interval) for interval in intervals), "|")


if __name__ == "__main__":
    main()
