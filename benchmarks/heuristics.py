"""What each of novelty's heuristics gains on real footage: the same runs with each switched off in turn.

It feeds the stage that `replay` and the daemon use, before health checks, the second look and the day's budget, and
keeps embeddings in `--cache`. A variant takes about a minute. The building site's events are model-labelled.
"""

import argparse
import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import inf
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from edgewatch.analysis.novelty.cells import as_bytes, describe
from edgewatch.analysis.novelty.parameters import DEFAULTS, NoveltyParameters
from edgewatch.config import CameraSettings, InferenceSettings, Settings
from edgewatch.core.geometry import to_pixels
from edgewatch.core.types import Item, Sample
from edgewatch.inference.embedder import load_embedder
from edgewatch.runtime.camera.novelty import NoveltyStage
from edgewatch.runtime.scan import FixedReference
from edgewatch.sources import read_samples
from tests.support.needs import footage

SWITCHES = {
    "Nothing switched off": {},
    "Distance around a cell": {"distance": {"surroundings_share": 0}},
    "Passers-by on new ground": {"distance": {"moved_share": 0}},
    "Passers-by of other frames": {"reference": {"passing_cells": 0}},
    "Frames for a fixture": {"reference": {"frames_for_a_fixture": 1}},
    "Leeway in another season": {"reference": {"other_season_leeway": 1, "other_season_reach": 1}},
    "Lasting": {"learning": {"stays_for": timedelta(days=999)}},
    "Haste for informative samples": {"learning": {"informative_haste": 1}},
    "Margin for a short history": {"threshold": {"young_margin": 0}},
    "Floor above the median": {"threshold": {"above_median": (0,) * 5}},
    "Slack on a changed scene": {"scene": {"least_slack": 1, "stands_out_factor": 0}},
    "Patches that grow into a scene": {"scene": {"grows_within": timedelta(0)}},
    "Parts of a moving thing": {"thing": {"reach": 0, "reach_at_rest": 0}},
    "Motion": {"motion": {"neighbours": 10**6}},
    "Motion: size": {"motion": {"size_power": 0}},
    "Motion: look": {"motion": {"look_power": 0}},
    "Motion: direction": {"motion": {"wrong_way_factor": 1}},
    "Motion: steadiness": {"motion": {"steady": False}},
    "Motion: lighting": {"motion": {"lighting_pixels": 0}},
    "Motion: shake": {"motion": {"least_shake_pixels": inf}},
    "Motion: little-known places": {"motion": {"fewest_occasions": 0}},
}
SITE_EVENTS = {
    "container": ("2023-06-17T16:50", (115, 400)),
    "cabins": ("2023-06-21T01:00", (460, 435)),
    "bulldozer": ("2023-06-24T19:35", (40, 440)),
    "excavator": ("2023-06-26T22:50", (400, 390)),
}
"""When each is in the picture, and a point on it."""
FIRST_DAY = datetime(2024, 6, 3, 12, tzinfo=UTC)
CAMERA, SETTINGS = CameraSettings(source=""), Settings(timezone="UTC")


class CachedEmbedder:
    """The default embedder, with each picture's cells kept on disk."""

    novelty_maps = ("cells",)

    def __init__(self, folder: Path) -> None:
        self._real, self._folder = load_embedder(InferenceSettings(threads=1)), folder
        self.name, self.checksum, self.input_size = self._real.name, self._real.checksum, self._real.input_size
        self.card = self._real.card
        folder.mkdir(parents=True, exist_ok=True)

    def embed(self, images: list[np.ndarray]) -> list[dict[str, np.ndarray]]:
        (image,) = images
        path = self._folder / f"{hashlib.sha1(image.tobytes()).hexdigest()}.npy"
        if not path.exists():
            np.save(path, as_bytes(describe(self._real.embed(images)[0], self._real.novelty_maps)))
        return [{"cells": np.load(path).astype(np.float32)}]


def samples_of(path: Path, interval: float = 2.0) -> Iterator[Sample]:
    return read_samples(str(path), interval=interval, timezone=UTC)


def on_day(clip: Path, day: int) -> list[Sample]:
    samples = list(samples_of(clip, 0.5))
    return [replace(s, time=FIRST_DAY + timedelta(days=day) + (s.time - samples[0].time)) for s in samples]


def items_of(
    samples: Iterable[Sample], embedder: CachedEmbedder, parameters: NoveltyParameters, folder: Path
) -> list[Item]:
    stage, items = NoveltyStage("camera", CAMERA, SETTINGS, embedder, folder, parameters=parameters), {}
    for sample in samples:
        prepared = stage.prepare(sample)
        maps = None if prepared.pixels is None else embedder.embed([prepared.pixels])[0]
        for item in stage.observe(prepared, maps).items:
            items[item.id] = (
                item if item.frames or item.id not in items else replace(item, frames=items[item.id].frames)
            )
    stage.save()
    return list(items.values())


def walkway(embedder: CachedEmbedder, parameters: NoveltyParameters, scratch: Path) -> str:
    ordinary = [on_day(clip, day) for day, clip in enumerate(sorted(footage("walkway/ordinary").iterdir()))]
    events = json.loads(footage("walkway/events.json").read_text())
    clips = {name: on_day(footage("walkway/test") / name, len(ordinary)) for name in events}
    fixed = FixedReference((s for clip in ordinary for s in clip), CAMERA, SETTINGS, embedder, parameters)
    truth = [any(a <= n / 2 < b for a, b in events[name]) for name, clip in clips.items() for n in range(len(clip))]
    auroc = roc_auc_score(truth, [fixed.score(sample).novelty for clip in clips.values() for sample in clip])

    unseen = [on_day(clip, len(ordinary)) for clip in sorted(footage("walkway/ordinary").iterdir())[4::5]]
    learnt = (sample for number, clip in enumerate(ordinary) if number % 5 != 4 for sample in clip)
    items_of(learnt, embedder, parameters, scratch / "learnt")
    counts = []
    for number, clip in enumerate([*clips.values(), *unseen]):
        items = items_of(clip, embedder, parameters, shutil.copytree(scratch / "learnt", scratch / str(number)))
        counts.append(sum(item.time >= clip[0].time for item in items))
    found, false = counts[: len(clips)], counts[len(clips) :]
    return f"{auroc:.3f} | {np.count_nonzero(found)} ({sum(found)} items) | {sum(false)}"


def shows(item: Item, time: str, point: tuple[int, int]) -> bool:
    frame, when = item.frames[0], datetime.fromisoformat(time).replace(tzinfo=UTC)
    boxes = to_pixels([region.xyxy for region in frame.regions], frame.sample.picture.size_wh)
    on_it = ((boxes[:, :2] <= point) & (point <= boxes[:, 2:])).all(axis=1) & (boxes[:, 2] - boxes[:, 0] < 400)
    return bool(on_it.any() and item.time - timedelta(minutes=1) <= when <= item.last_seen + timedelta(minutes=1))


def building_site(embedder: CachedEmbedder, parameters: NoveltyParameters, scratch: Path) -> str:
    items = items_of(samples_of(footage("building-site")), embedder, parameters, scratch / "site")
    found = [name for name, event in SITE_EVENTS.items() if any(shows(item, *event) for item in items)]
    return f"{len(found)} | {len(items)}"


def harbour(embedder: CachedEmbedder, parameters: NoveltyParameters, scratch: Path) -> str:
    return str(len(items_of(samples_of(footage("harbour-year")), embedder, parameters, scratch / "harbour")))


def switched(changes: dict[str, dict[str, object]]) -> NoveltyParameters:
    return replace(DEFAULTS, **{part: replace(getattr(DEFAULTS, part), **values) for part, values in changes.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("only", nargs="*", help="the beginnings of the names of the variants to run")
    arguments = parser.parse_args()
    embedder = CachedEmbedder(arguments.cache)
    print("| Switched off | Walkway AUROC | Event clips | False items | Site events | Site items | Harbour items |")
    print("|---" * 7 + "|")
    for name, changes in SWITCHES.items():
        if name.startswith(tuple(arguments.only) or ""):
            runs = [walkway] if "motion" in changes else [walkway, building_site, harbour]
            with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
                figures = [run(embedder, switched(changes), Path(scratch)) for run in runs]
            print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
