"""Which known thing each far part of a sample belongs to, and which parts are new."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from edgewatch.analysis.novelty.cells import EmbeddedSample, nearest_looking
from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.analysis.novelty.distance import (
    MEASURES,
    SCENE,
    Distances,
    cell_distances,
    colour_distance,
    missing_distances,
    scene_distance,
)
from edgewatch.analysis.novelty.gauge import WARM, Gauge
from edgewatch.analysis.novelty.reference import ANOTHER_DAY
from edgewatch.analysis.novelty.things import Thing
from edgewatch.analysis.novelty.threshold import counted_already
from edgewatch.core.geometry import box_areas, intersections, iou
from edgewatch.core.types import Box, Floats, Region, VerdictKind

_SCENE_MEMORIES_SEARCHED = 8
_SAME_LIGHT = 0.015
_SAME_FOOTPRINT = 0.25
_ANOTHER_THING, _LITTLE_EXPLAINED = 1.25, 0.65
_CONTINUITY = timedelta(seconds=20)
_JUST_CAME = timedelta(minutes=1)
_REACH = 0.3
_NEW_LOOK = 0.7
_LEAST_SLACK, _STANDS_OUT = 1.15, 1.3
_GROWS_INTO_SCENE, _GROWS_WITHIN = 0.1, timedelta(hours=3)


@dataclass(frozen=True, eq=False)
class Sight:
    """One sample, measured against the reference."""

    sample: EmbeddedSample
    vectors: Floats
    distances: Distances
    gauge: Gauge
    since: datetime
    """The earliest sample that `distances.earlier` covers."""

    def same_light(self, thing: Thing) -> bool:
        watched = self.distances.watched
        return any(colour_distance(self.sample, memory.sample, watched) < _SAME_LIGHT for memory in thing.memories)


@dataclass
class Claim:
    regions: list[Region] = field(default_factory=list)
    """Empty where the thing is there without being far."""
    boxes: list[Box] = field(default_factory=list)
    new_look: bool = False
    whole_scene: bool = False


@dataclass
class Attribution:
    claims: dict[Thing | None, Claim]
    """None stands for a new thing."""
    unexplained: Distances
    """What is left once the things' memories count as reference."""
    heat: Floats
    """Novelty by cell, without what a changed scene explains."""
    anywhere: Floats
    """That measure by cell, likewise. Else whatever passed over snow would seem to have stayed as long as the snow."""

    def levels(self, sight: Sight) -> Floats:
        """For the history, where only a new thing may pass a threshold."""
        levels, new = self.unexplained.levels, self.claims.get(None)
        counts = (np.arange(MEASURES) == SCENE) == new.whole_scene if new else np.zeros(MEASURES, bool)
        levels = np.where(counts, levels, counted_already(levels, sight.gauge.thresholds))
        if any(thing and thing.whole_scene and thing.gone_seconds for thing in self.claims):
            # A scene that keeps going and coming back is this camera's ordinary variety, so each return counts.
            levels[SCENE] = sight.distances.scene
        return levels


def attribute(sight: Sight, things: list[Thing], calendar: Calendar) -> Attribution:
    gauge, distances = sight.gauge, sight.distances
    scene_far = distances.scene > gauge.thresholds[SCENE]
    whole = Region(gauge.grid.area, gauge.scene_novelty(distances.scene))
    backdrop, gap = _changed_scene(sight, [thing for thing in things if thing.whole_scene], calendar)
    claims: dict[Thing | None, Claim] = {}
    slack = 1.0
    if backdrop or scene_far:
        known_hour = backdrop and backdrop.seen_in(sight.sample.time, calendar)
        new_look = not known_hour or gap > 0.5 * gauge.thresholds[SCENE]
        owner = backdrop or next((thing for thing in things if _may_grow_into_scene(thing, sight)), None)
        claims[owner] = Claim([whole] if scene_far else [], [whole.xyxy], new_look, whole_scene=True)
    if backdrop:
        distances = _against_memories(sight, backdrop, gap)
        # A few memories know less of a scene than a whole reference does, so a thing must stand out from the rest.
        rest = float(np.quantile(gauge.heat(distances)[distances.watched], 0.9))
        slack = max(_LEAST_SLACK, _STANDS_OUT * rest)
        gauge = replace(gauge, thresholds=gauge.thresholds * slack)
        claims[backdrop].new_look |= bool(gauge.heat(distances).max() > _NEW_LOOK)
    elif scene_far:
        return Attribution(claims, distances, gauge.heat(distances), distances.anywhere)
    local = [thing for thing in things if not thing.whole_scene]
    own_claims, unexplained = _local_claims(replace(sight, distances=distances, gauge=gauge), local)
    scale = slack * max(whole.novelty, 1.0)
    for claim in own_claims.values():
        claim.regions = [Region(region.xyxy, region.novelty * scale) for region in claim.regions]
    return Attribution(claims | own_claims, unexplained, gauge.heat(distances) * scale, distances.anywhere)


def _may_grow_into_scene(thing: Thing, sight: Sight) -> bool:
    """Snow settles in patches first."""
    large = box_areas(thing.boxes).sum() > _GROWS_INTO_SCENE or len(thing.boxes) > 3
    lately = abs(sight.sample.time - thing.time) < _GROWS_WITHIN and not thing.missed_samples
    return large and lately and not thing.whole_scene and thing.verdict is None


def _changed_scene(sight: Sight, things: list[Thing], calendar: Calendar) -> tuple[Thing | None, float]:
    """The known change of scene that this sample shows, and its distance to that change's memories."""
    sample, plain, threshold = sight.sample, sight.distances.scene, sight.gauge.thresholds[SCENE]
    best: tuple[Thing | None, float] = None, np.inf
    for thing in things:
        comparable = thing.seen_in(sample.time, calendar)
        nearest = nearest_looking(sample, comparable or [memory.sample for memory in thing.memories], 2)
        gap = scene_distance(sample, sight.vectors, nearest, sight.distances.watched)
        if thing.verdict is VerdictKind.NORMAL:
            explained = gap <= 1.05 * plain and gap < threshold
        else:
            explained = gap < (0.9 if comparable or thing.ongoing else 0.7) * plain and plain > 0.6 * threshold
        # The first snowy night looks like no snowy day, and is still the same snow.
        knows_this_hour = any(abs(sample.time - memory.time) >= ANOTHER_DAY for memory in comparable)
        no_stranger = sight.gauge.scene_novelty(plain) < 1.2 * thing.novelty
        continues = (
            plain > threshold and thing.ongoing and no_stranger and not (knows_this_hour and gap > 2 * threshold)
        )
        if (explained or continues) and gap < best[1]:
            best = thing, gap
    return best


def _against_memories(sight: Sight, thing: Thing, gap: float) -> Distances:
    plain = sight.distances
    memories = nearest_looking(sight.sample, [m.sample for m in thing.before(sight.since)], _SCENE_MEMORIES_SEARCHED)
    anywhere, here = cell_distances(sight.sample, sight.vectors, memories, plain.watched)
    anywhere, here = np.minimum(anywhere, plain.anywhere), np.minimum(here, plain.here)
    missing = np.minimum(missing_distances(sight.sample, sight.vectors, memories), plain.missing)
    return replace(plain, anywhere=anywhere, here=here, missing=missing, scene=min(gap, plain.scene))


def _local_claims(sight: Sight, things: list[Thing]) -> tuple[dict[Thing | None, Claim], Distances]:
    gauge, grid, plain = sight.gauge, sight.gauge.grid, sight.distances
    heat = gauge.heat(plain)
    warm = heat > WARM
    present = {thing: thing.still_there(sight.vectors, grid, plain.here) for thing in things}
    claims: dict[Thing | None, Claim] = {thing: Claim(boxes=list(boxes)) for thing, boxes in present.items() if boxes}
    if not warm.any() or not things:
        regions = gauge.regions(heat)
        return claims | ({None: Claim(regions, [r.xyxy for r in regions], True)} if regions else {}), plain

    anywhere, here, nearer = plain.anywhere, plain.here, {}
    for thing in things:
        own_anywhere, own_here = thing.distances(sight.vectors, grid, warm)
        if not (thing.ongoing or present[thing] or thing.verdict is VerdictKind.NOTHING):
            # A look-alike of something that has left is news.
            own_anywhere = own_here
        anywhere, here = np.minimum(anywhere, own_anywhere), np.minimum(here, own_here)
        nearer[thing] = (own_anywhere < 0.85 * plain.anywhere) | (own_here < 0.6 * plain.here)
    unexplained = replace(plain, anywhere=anywhere, here=here)
    left_over = gauge.heat(unexplained)

    def give(owner: Thing | None, region: Region) -> None:
        claim = claims.setdefault(owner, Claim())
        claim.regions.append(region)
        claim.boxes = [region.xyxy for region in claim.regions]
        claim.new_look |= bool(left_over[grid.mask([region.xyxy])].max() > _NEW_LOOK)

    for region in gauge.regions(heat):
        cells = grid.mask([region.xyxy]) & warm
        rest = gauge.regions(left_over * cells)
        shares = {thing: float(heat[cells & nearer[thing]].sum() / heat[cells].sum()) for thing in things}
        likest = max(things, key=shares.__getitem__)
        known = likest if shares[likest] > (0.4 if rest else 0.0) else None
        if not rest:
            give(known or _continued(sight, region, things, present) or likest, region)
            continue
        owner = known or _continued(sight, region, things, present)
        strangers = [part for part in rest if owner and _is_another_thing(sight, part, owner, heat)]
        for part in strangers:
            give(next((t for t in things if t is not owner and _moved_here(sight, part, t, present)), None), part)
        if not strangers:
            give(owner, region)
    return claims, unexplained


def _continued(sight: Sight, region: Region, things: list[Thing], present: dict[Thing, list[Box]]) -> Thing | None:
    """The thing that a region carries on from, although it no longer looks the same."""
    for thing in sorted(things, key=lambda thing: thing.last_seen, reverse=True):
        in_its_place = iou([region.xyxy], thing.boxes + present[thing]).max(initial=0) > _SAME_FOOTPRINT
        unbroken = thing.missed_samples == 0 or abs(sight.sample.time - thing.last_seen) <= _CONTINUITY
        if (in_its_place and unbroken) or _moved_here(sight, region, thing, present):
            return thing
    return None


def _moved_here(sight: Sight, region: Region, thing: Thing, present: dict[Thing, list[Box]]) -> bool:
    if abs(sight.sample.time - thing.last_seen) > _CONTINUITY or thing.verdict is VerdictKind.NOTHING:
        return False
    # Something that is still in its place has not gone far, but a person can step away from a bag.
    if present[thing] and thing.settled:
        return False
    # What is much fainter than a thing that has just come is likely its shadow, its reflection or the exposure.
    if abs(sight.sample.time - thing.time) < _JUST_CAME and region.novelty < thing.novelty / 2:
        return True
    reach = 0.1 if present[thing] else _REACH
    return bool(intersections([np.add(region.xyxy, [-reach, -reach, reach, reach])], thing.boxes).any())


def _is_another_thing(sight: Sight, part: Region, thing: Thing, heat: Floats) -> bool:
    """In front of or beside one that has settled, in a light in which we know how that one looks."""
    unlike = part.novelty > _LITTLE_EXPLAINED * heat[sight.gauge.grid.mask([part.xyxy])].max()
    return bool(thing.settled and unlike and part.novelty > _ANOTHER_THING and sight.same_light(thing))
