"""What each of novelty's heuristics gains on real footage: the same runs with each switched off in turn.

It drives the scorer that `replay` and the daemon use, without health checks, the second look and the day's budget.
Each picture is embedded once, and kept in `--cache`. The building site's events are model-labelled.
"""

import argparse
import hashlib
import json
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from math import inf
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from edgewatch.analysis.motion.movers import Movers
from edgewatch.analysis.motion.parameters import MotionParameters
from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid, unit
from edgewatch.analysis.novelty.parameters import DEFAULTS, NoveltyParameters
from edgewatch.analysis.novelty.scorer import Scorer
from edgewatch.analysis.novelty.state import NoveltyState
from edgewatch.analysis.novelty.watch import NoveltyWatch
from edgewatch.config import CameraSettings, InferenceSettings, Settings
from edgewatch.core.geometry import to_pixels
from edgewatch.core.types import WHOLE_FRAME, Item, Sample
from edgewatch.inference.embedder import load_embedder
from edgewatch.runtime.camera.embedding import CameraEmbedder
from edgewatch.sources import read_samples
from tests.support.needs import footage

SWITCHES = {
    "Nothing": {},
    "Distance around a cell": {"distance": {"surroundings_share": 0}},
    "Passers-by on new ground": {"distance": {"moved_share": 0}},
    "Passers-by of other frames": {"reference": {"passing_cells": 0}},
    "Frames for a fixture": {"reference": {"frames_for_a_fixture": 1}},
    "Leeway in another season": {"reference": {"other_season_leeway": 1, "other_season_reach": 1}},
    "Lasting": {"threshold": {"above_median": (1.2, 99, 1.6, 2.0, 1.2)}},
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


FINDING_MOVERS = ("steady", "lighting_pixels", "least_shake_pixels")
"""The switches that change which movers are found, and not only how they are judged."""

Step = tuple[Sample, EmbeddedSample, Movers | None]


class Footage:
    """Footage as the scorer takes it, worked out once."""

    def __init__(self, folder: Path) -> None:
        self._embedder, self._folder = load_embedder(InferenceSettings(threads=1)), folder
        folder.mkdir(parents=True, exist_ok=True)
        self.steps = cache(self._steps)

    def _steps(self, path: Path, day: int | None = None, motion: MotionParameters = DEFAULTS.motion) -> list[Step]:
        """With a `day`, the clip plays on a day of its own."""
        samples = list(read_samples(str(path), interval=0.5, timezone=UTC))
        if day is not None:
            samples = [replace(s, time=FIRST_DAY + timedelta(days=day) + (s.time - samples[0].time)) for s in samples]
        embedder = CameraEmbedder.suited_to(samples[0].picture, self._embedder, WHOLE_FRAME)
        return [(sample, self._embedded(embedder, sample), embedder.movers(sample, motion)) for sample in samples]

    def _embedded(self, embedder: CameraEmbedder, sample: Sample) -> EmbeddedSample:
        pixels = embedder.pixels(sample.picture)
        path = self._folder / f"{hashlib.sha1(pixels.tobytes()).hexdigest()}.npy"
        if not path.exists():
            np.save(path, embedder.embed(sample.time, sample.picture)[0].cells)
        return EmbeddedSample.of(sample.time, unit(np.load(path).astype(np.float32)), pixels)


def play(steps: Iterable[Step], state: NoveltyState, parameters: NoveltyParameters) -> tuple[list[Item], list[float]]:
    """Return the items, each with the frames that were last reported, and every sample's novelty."""
    steps, items, novelties = list(steps), {}, []
    grid = Grid(*steps[0][1].cells.shape[:2], WHOLE_FRAME)
    watch = NoveltyWatch("camera", Scorer(CAMERA, SETTINGS, grid, state, parameters))
    for sample, embedded, movers in steps:
        seen = watch.observe(sample, embedded, embedded.vectors(), movers)
        novelties.append(seen.score.novelty)
        for item in seen.items:
            items[item.id] = replace(item, frames=items.get(item.id, item).frames) if not item.frames else item
    return list(items.values()), novelties


def walkway(clips: Footage, parameters: NoveltyParameters) -> str:
    """It learns from most ordinary clips. Every other clip then starts from that state."""
    motion = replace(DEFAULTS.motion, **{name: getattr(parameters.motion, name) for name in FINDING_MOVERS})
    ordinary, events = sorted(footage("walkway/ordinary").iterdir()), walkway_events()
    unseen, learnt = ordinary[4::5], NoveltyState()
    known = (clips.steps(clip, day, motion) for day, clip in enumerate(ordinary) if clip not in unseen)
    play((step for steps in known for step in steps), learnt, parameters)
    counts, truth, novelties = [], [], []
    for clip in [*events, *unseen]:
        steps = clips.steps(clip, len(ordinary), motion)
        items, scores = play(steps, deepcopy(learnt), parameters)
        counts.append(sum(item.time >= steps[0][0].time for item in items))
        if clip in events:
            truth += [any(start <= n / 2 < end for start, end in events[clip]) for n in range(len(steps))]
            novelties += scores
    found, false = counts[: len(events)], counts[len(events) :]
    return f"{roc_auc_score(truth, novelties):.3f} | {np.count_nonzero(found)} in {sum(found)} items | {sum(false)}"


@cache
def walkway_events() -> dict[Path, list[list[float]]]:
    spans = json.loads(footage("walkway/events.json").read_text())
    return {footage("walkway/test") / name: seconds for name, seconds in spans.items()}


def shows(item: Item, time: str, point: tuple[int, int]) -> bool:
    frame, when = item.frames[0], datetime.fromisoformat(time).replace(tzinfo=UTC)
    boxes = to_pixels([region.xyxy for region in frame.regions], frame.sample.picture.size_wh)
    on_it = ((boxes[:, :2] <= point) & (point <= boxes[:, 2:])).all(axis=1) & (boxes[:, 2] - boxes[:, 0] < 400)
    return bool(on_it.any() and item.time - timedelta(minutes=1) <= when <= item.last_seen + timedelta(minutes=1))


def time_lapses(clips: Footage, parameters: NoveltyParameters) -> str:
    site, harbour = (
        play(clips.steps(footage(name)), NoveltyState(), parameters)[0] for name in ("building-site", "harbour-year")
    )
    found = [name for name, event in SITE_EVENTS.items() if any(shows(item, *event) for item in site)]
    return f"{len(found)} | {len(site)} | {len(harbour)}"


def switched(changes: dict[str, dict[str, object]]) -> NoveltyParameters:
    return replace(DEFAULTS, **{part: replace(getattr(DEFAULTS, part), **values) for part, values in changes.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--only", choices=["walkway", "time-lapses"])
    arguments = parser.parse_args()
    clips = Footage(arguments.cache)
    tables = {
        "walkway": (walkway, "AUROC | Event clips found | False items", {"scene", "learning"}),
        "time-lapses": (time_lapses, "Site events found | Site items | Harbour items", {"motion", "thing"}),
    }
    for table, (run, columns, has_no_part) in tables.items():
        if arguments.only in (None, table):
            print(f"| Switched off | {columns} |\n|---|---|---|---|")
            for name, changes in SWITCHES.items():
                if has_no_part.isdisjoint(changes):
                    with threadpool_limits(1):
                        print(f"| {name} | {run(clips, switched(changes))} |", flush=True)


if __name__ == "__main__":
    main()
