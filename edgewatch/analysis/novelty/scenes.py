"""Changes of the whole scene, such as snow: which known one a sample shows, and what stands out on it."""

from dataclasses import replace

import numpy as np

from edgewatch.analysis.novelty.cells import nearest_looking
from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.analysis.novelty.distance import SCENE, cell_distances, missing_distances, scene_distance
from edgewatch.analysis.novelty.parameters import NoveltyParameters, SceneParameters
from edgewatch.analysis.novelty.reference import ANOTHER_DAY
from edgewatch.analysis.novelty.scorer import Measurement
from edgewatch.analysis.novelty.things import Thing
from edgewatch.core.geometry import box_areas
from edgewatch.core.types import VerdictKind

_SCATTERED_BOXES = 3


def known_scene(
    measured: Measurement, things: list[Thing], calendar: Calendar, parameters: SceneParameters
) -> tuple[Thing | None, float]:
    """Return the known change of scene that this sample shows, and its distance to that change's memories."""
    sample, plain, threshold = measured.sample, measured.distances.scene, measured.gauge.thresholds[SCENE]
    best: tuple[Thing | None, float] = None, np.inf
    for thing in things:
        if thing.verdict is not VerdictKind.NORMAL and plain <= parameters.faint_share * threshold:
            continue
        comparable = thing.seen_in(sample.time, calendar)
        nearest = nearest_looking(sample, comparable or [memory.sample for memory in thing.memories], 2)
        gap = scene_distance(sample, measured.vectors, nearest, measured.distances.watched)
        if thing.verdict is VerdictKind.NORMAL:
            explained = gap <= parameters.explained_share_once_accepted * plain and gap < threshold
        elif comparable or thing.ongoing:
            explained = gap < parameters.explained_share * plain
        else:
            explained = gap < parameters.explained_share_at_other_hours * plain
        # The first snowy night looks like no snowy day, and is still the same snow.
        knows_this_hour = any(abs(sample.time - memory.time) >= ANOTHER_DAY for memory in comparable)
        is_stranger = measured.gauge.scene_novelty(plain) >= parameters.stranger_factor * thing.novelty or (
            knows_this_hour and gap > parameters.stranger_thresholds * threshold
        )
        if (explained or (plain > threshold and thing.ongoing and not is_stranger)) and gap < best[1]:
            best = thing, gap
    return best


def may_grow_into_scene(thing: Thing, measured: Measurement, parameters: SceneParameters) -> bool:
    if thing.whole_scene or thing.verdict or thing.missed_samples:
        return False
    large = box_areas(thing.boxes).sum() > parameters.grows_from_area or len(thing.boxes) > _SCATTERED_BOXES
    return bool(large and abs(measured.sample.time - thing.time) < parameters.grows_within)


def against_scene(
    measured: Measurement, scene: Thing, gap: float, parameters: NoveltyParameters
) -> tuple[Measurement, float]:
    """Measure the sample as if that scene's memories were in the reference. Also return how far its thresholds rose."""
    sample, vectors, plain, limits = measured.sample, measured.vectors, measured.distances, parameters.scene
    memories = nearest_looking(sample, [m.sample for m in scene.before(measured.since)], limits.memories_searched)
    anywhere, here = cell_distances(sample, vectors, memories, plain.watched)
    distances = replace(
        plain,
        anywhere=np.minimum(anywhere, plain.anywhere),
        here=np.minimum(here, plain.here),
        missing=np.minimum(missing_distances(sample, vectors, memories, parameters.reference), plain.missing),
        scene=min(gap, plain.scene),
    )
    rest = float(np.quantile(measured.gauge.heat(distances)[plain.watched], limits.stands_out_quantile))
    slack = max(limits.least_slack, limits.stands_out_factor * rest)
    gauge = replace(measured.gauge, thresholds=measured.gauge.thresholds * slack)
    return replace(measured, distances=distances, gauge=gauge, ordinary=memories), slack
