"""Which known thing each far part of a sample belongs to, and which parts are new."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from edgewatch.analysis.novelty.cells import Mask
from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.analysis.novelty.distance import (
    MEASURES,
    MOTION,
    SCENE,
    Distances,
    colour_distance,
    standing_out,
)
from edgewatch.analysis.novelty.gauge import WARM, grown
from edgewatch.analysis.novelty.parameters import NoveltyParameters, ThingParameters
from edgewatch.analysis.novelty.scenes import against_scene, known_scene, may_grow_into_scene
from edgewatch.analysis.novelty.scorer import Measurement
from edgewatch.analysis.novelty.things import Thing
from edgewatch.analysis.novelty.threshold import counted_already
from edgewatch.analysis.tracking.tracker import NOVELTY, Track, Tracker
from edgewatch.core.geometry import intersections, iou
from edgewatch.core.types import Box, Change, Detections, Floats, Region

_ORDINARY_FRAMES = 3
_CORE_SHARE = 0.6


@dataclass(eq=False)
class ThingClaim:
    """The part of a sample that one thing accounts for."""

    thing: Thing | None
    """None stands for a new thing."""
    regions: list[Region] = field(default_factory=list)
    """Empty where the thing is there without being far."""
    tracks: list[Track] = field(default_factory=list)
    """The track of each region."""
    boxes: list[Box] = field(default_factory=list)
    new_look: bool = False
    change: Change = Change.APPEARED

    def add(self, region: Region, track: Track) -> None:
        self.regions.append(region)
        self.tracks.append(track)
        self.boxes = [region.xyxy for region in self.regions]


@dataclass
class Attribution:
    claims: list[ThingClaim]
    unexplained: Distances
    """What is left once the things' memories count as reference."""
    heat: Floats
    """Novelty by cell, without what a changed scene explains."""
    anywhere: Floats
    """That measure by cell, likewise. Else whatever passed over snow would seem to have stayed as long as the snow."""

    def levels(self, measured: Measurement) -> Floats:
        """Return the levels for the history, where only a new thing may pass a threshold."""
        is_scene, counts = np.arange(MEASURES) == SCENE, np.zeros(MEASURES, bool)
        for claim in self.claims:
            if claim.thing is None:
                counts |= is_scene == (claim.change is Change.SCENE)
        levels = self.unexplained.levels
        levels = np.where(counts, levels, counted_already(levels, measured.gauge.thresholds))
        if any(claim.thing and claim.thing.whole_scene and claim.thing.gone_seconds for claim in self.claims):
            # A scene that keeps going and coming back is this camera's ordinary variety, so each return counts.
            levels[SCENE] = measured.distances.scene
        return levels


def attribute(
    measured: Measurement,
    things: list[Thing],
    tracker: Tracker,
    owners: Mapping[str, Thing],
    calendar: Calendar,
    parameters: NoveltyParameters,
) -> Attribution:
    """Share a sample out among `things`. `tracker` follows its far regions, and `owners` says whose each track was."""
    gauge, distances = measured.gauge, measured.distances
    whole = Region(gauge.grid.area, gauge.scene_novelty(distances.scene))
    scene, gap = known_scene(measured, [thing for thing in things if thing.whole_scene], calendar, parameters.scene)
    claims, slack = [], 1.0
    if scene:
        measured, slack = against_scene(measured, scene, gap, parameters)
        new_look = (
            not scene.seen_in(measured.sample.time, calendar)
            or gap > parameters.scene.new_look_share * gauge.thresholds[SCENE]
            or measured.gauge.heat(measured.distances).max() > parameters.thing.new_look_novelty
        )
        claims = [
            ThingClaim(scene, [whole] if whole.novelty > 1 else [], [], [whole.xyxy], bool(new_look), Change.SCENE)
        ]
    elif whole.novelty > 1:
        grower = next((thing for thing in things if may_grow_into_scene(thing, measured, parameters.scene)), None)
        claims = [ThingClaim(grower, [whole], [], [whole.xyxy], new_look=True, change=Change.SCENE)]
        return Attribution(claims, distances, gauge.heat(distances), distances.anywhere)
    local = _LocalParts(measured, [thing for thing in things if not thing.whole_scene], parameters.thing)
    # A strange thing in a strange scene is stranger than either.
    scale = slack * max(whole.novelty, 1.0)
    for claim in local.claims(tracker, owners):
        claim.regions = [Region(region.xyxy, region.novelty * scale) for region in claim.regions]
        claims.append(claim)
    return Attribution(claims, local.unexplained, local.heat * scale, measured.distances.anywhere)


class _LocalParts:
    """The far regions of one sample, compared with the looks of the things that they could be."""

    def __init__(self, measured: Measurement, things: list[Thing], parameters: ThingParameters) -> None:
        self._measured, self._parameters, self._grid = measured, parameters, measured.gauge.grid
        plain, grid = measured.distances, self._grid
        self.heat = measured.gauge.heat(plain)
        self._warm = self.heat > WARM
        self._moves_unusually = np.broadcast_to(plain.motion > measured.gauge.thresholds[MOTION], self.heat.shape)
        self._regions = measured.gauge.regions(self.heat)
        self._things = self._candidates(things)
        places = {thing: thing.likest_in_place(measured.vectors, grid, plain.here) for thing in self._things}
        self._present = {
            thing: boxes for thing, (share, boxes) in places.items() if share < parameters.recognised_share
        }
        self._nearer: dict[Thing, Mask] = {}
        anywhere, here = plain.anywhere, plain.here
        looks = measured.gauge.heat(replace(plain, motion=0.0)) if np.ndim(plain.motion) and self._things else self.heat
        for thing in self._things if self._warm.any() else ():
            own_anywhere, own_here = self._distances_to(thing)
            anywhere, here = np.minimum(anywhere, own_anywhere), np.minimum(here, own_here)
            alone = replace(
                plain,
                anywhere=np.minimum(plain.anywhere, own_anywhere),
                here=np.minimum(plain.here, own_here),
                motion=0.0,
            )
            self._nearer[thing] = measured.gauge.heat(alone) < parameters.nearer_share * looks
        self.unexplained = replace(plain, anywhere=anywhere, here=here) if self._nearer else plain
        self._left_over = measured.gauge.heat(self.unexplained)

    def claims(self, tracker: Tracker, owners: Mapping[str, Thing]) -> list[ThingClaim]:
        found = Detections.from_labels([region.xyxy for region in self._regions], ["far"] * len(self._regions))
        ids = tracker.update(self._measured.sample.time, found, 0.0, NOVELTY).track_ids or ()
        known = {
            thing: ThingClaim(thing, boxes=list(boxes), change=thing.change) for thing, boxes in self._present.items()
        }
        new: list[tuple[Region, Track]] = []
        for region, track in zip(self._regions, (tracker.tracks[str(track_id)] for track_id in ids), strict=True):
            for owner, part in self._owners_of(region, track, owners.get(track.id)):
                if owner:
                    known.setdefault(owner, ThingClaim(owner)).add(part, track)
                else:
                    new.append((part, track))
        claims = [*known.values(), *self._arrivals(new)]
        for claim in claims:
            if claim.regions:
                looks_new = self._left_over[self._grid.mask(claim.boxes)].max() > self._parameters.new_look_novelty
                claim.new_look, claim.change = bool(looks_new), self._change_in(claim.regions)
        return claims

    def _candidates(self, things: list[Thing]) -> list[Thing]:
        """Return the things that may be in view. Quiet ones from long ago count only in their own place, for speed."""
        away = sorted((thing for thing in things if thing.quiet and not thing.ongoing), key=lambda t: t.last_seen)
        recent = set(away[-self._parameters.most_open :]) if self._warm.any() else set()
        boxes, whose = [box for thing in away for box in thing.boxes], [thing for thing in away for _ in thing.boxes]
        overlaps = intersections(boxes, [region.xyxy for region in self._regions]).any(axis=1)
        left_out = set(away) - recent - {whose[row] for row in np.flatnonzero(overlaps)}
        return [thing for thing in things if thing not in left_out and not self._has_passed(thing)]

    def _has_passed(self, thing: Thing) -> bool:
        """Say whether it never came to rest and was last seen a while ago, as before a gap in a recording."""
        unseen = abs(self._measured.sample.time - thing.last_seen).total_seconds()
        return (
            not (thing.settled or thing.quiet)
            and bool(thing.moved_at)
            and unseen > self._parameters.gone_after_seconds[0]
        )

    def _distances_to(self, thing: Thing) -> tuple[Floats, Floats]:
        plain, share = self._measured.distances, self._parameters.recognised_share
        anywhere, here = thing.distances(self._measured.vectors, self._grid, self._warm)
        if thing.change is Change.REMOVED or not (thing.ongoing or thing.quiet or thing in self._present):
            # A look-alike of something that has left is news, and so is more bare ground.
            anywhere = here.copy()
        # A verdict covers the thing that was shown, so a judged thing explains only what is plainly itself.
        for region in self._regions if thing.verdict else ():
            cells = self._grid.mask([region.xyxy])
            core = cells & (self.heat >= _CORE_SHARE * region.novelty) & self._warm
            same_look = anywhere[core].sum() < share * plain.anywhere[core].sum()
            if not (same_look or here[core].sum() < share**2 * plain.here[core].sum()):
                anywhere[cells] = here[cells] = 1
                if intersections(self._present.get(thing, []), [region.xyxy]).any():
                    del self._present[thing]
        return anywhere, here

    def _owners_of(self, region: Region, track: Track, followed: Thing | None) -> list[tuple[Thing | None, Region]]:
        """Give a region to the thing that it looks like or carries on from, but for the parts that are another."""
        cells = self._grid.mask([region.xyxy]) & self._warm
        things = self._things
        if self._moves_unusually[cells].any():
            # Each passage is an event of its own, however like an earlier one it looks.
            things = [thing for thing in things if self._is_under_way(thing) and self._may_be_passing(thing)]
        if removals := [thing for thing in things if thing.change is Change.REMOVED]:
            # An absence has no look of its own to be known by, only its place.
            nearest = max(removals, key=lambda thing: _shared_place(region.xyxy, thing))
            is_new_thing = self._measured.gauge.new_thing_heat(self._measured.distances)[cells].max() > 1
            if _shared_place(region.xyxy, nearest) > self._parameters.tracker.same_place_iou and not is_new_thing:
                return [(nearest, region)]
        rest = self._measured.gauge.regions(self._left_over * cells)
        shares = {thing: self.heat[cells & self._nearer[thing]].sum() / self.heat[cells].sum() for thing in things}
        least = self._parameters.explained_share if rest else 0.0
        likest = max(things, key=shares.__getitem__, default=None)
        if followed in shares and followed and shares[followed] > self._parameters.explained_share:
            likest = followed
        owner = likest if likest and shares[likest] > least else None
        if owner is None and followed in shares and followed and self._carries_on(followed, track):
            owner = followed
        if owner is None:
            return [(self._moving_nearby(region, things), region)]
        others = [thing for thing in things if thing is not owner]
        strangers = [part for part in rest if self._is_another_thing(part, owner)]
        return [(self._moving_nearby(part, others), part) for part in strangers] or [(owner, region)]

    def _is_under_way(self, thing: Thing) -> bool:
        """Say whether it has just moved or come. Of a judged thing only a move counts: what came may be gone again."""
        latest = thing.moved_at if thing.verdict else thing.moved_at or thing.time
        return latest is not None and abs(self._measured.sample.time - latest) <= self._parameters.continuity

    def _may_be_passing(self, thing: Thing) -> bool:
        age = abs(self._measured.sample.time - thing.time)
        return thing.change is Change.MOTION or (not thing.quiet and age <= self._parameters.linger)

    def _carries_on(self, thing: Thing, track: Track) -> bool:
        """Say whether a region on a thing's track is that thing, although it no longer looks the same."""
        time = self._measured.sample.time
        if thing.verdict:
            return self._is_under_way(thing)
        stayed = thing.missed_samples == 0 and track.still_since != time
        return stayed or abs(time - thing.last_seen) <= self._parameters.continuity

    def _moving_nearby(self, region: Region, things: list[Thing]) -> Thing | None:
        """Return the thing under way that a region is a part of, such as a foot, a shadow or more of one crowd."""
        for thing in sorted(filter(self._is_under_way, things), key=lambda thing: thing.last_seen, reverse=True):
            reach = self._parameters.reach_at_rest if thing in self._present else self._parameters.reach
            if thing.change is Change.MOTION and self._moves_unusually[self._grid.mask([region.xyxy])].any():
                return thing
            if not thing.verdict and _within(reach, region.xyxy, thing.boxes):
                return thing
        return None

    def _is_another_thing(self, part: Region, thing: Thing) -> bool:
        """Say whether an unexplained part stands in front of or beside a thing whose look in this light is known."""
        limits, sample = self._parameters, self._measured.sample
        if part.novelty <= limits.stranger_share * self.heat[self._grid.mask([part.xyxy])].max():
            return False
        stands = not self._is_under_way(thing) if thing.verdict else thing.settled
        lights = (colour_distance(sample, m.sample, self._measured.distances.watched) for m in thing.memories)
        return stands and part.novelty > limits.stranger_novelty and min(lights) < limits.same_light_distance

    def _arrivals(self, parts: list[tuple[Region, Track]]) -> list[ThingClaim]:
        """Make one new thing of parts that lie together, and one of all that moves unusually."""
        claims: list[ThingClaim] = []
        for region, track in parts:
            moves = self._moves_unusually[self._grid.mask([region.xyxy])].any()
            change = Change.MOTION if moves else Change.APPEARED
            near = (c for c in claims if _within(self._parameters.reach_at_rest, region.xyxy, c.boxes))
            claim = next(near, None) or next((c for c in claims if moves and c.change is change), None)
            if claim is None and claims and region.novelty < self._parameters.faint_share * parts[0][0].novelty:
                claim = claims[0]
            if claim is None:
                claims.append(claim := ThingClaim(None, change=change))
            claim.add(region, track)
        if len(claims) > self._parameters.most_separate_arrivals:
            regions, tracks = (list(column) for column in zip(*parts, strict=True))
            return [ThingClaim(None, regions, tracks, [region.xyxy for region in regions])]
        return claims

    def _change_in(self, regions: list[Region]) -> Change:
        if self._moves_unusually[self._grid.mask(region.xyxy for region in regions)].any():
            return Change.MOTION
        cells = self._grid.mask([regions[0].xyxy]) & self._warm
        around = grown(cells, 3) & ~grown(cells)
        if not (around.any() and (ordinary := self._measured.ordinary[:_ORDINARY_FRAMES])):
            return Change.APPEARED
        usual = np.median([standing_out(frame, cells, around) for frame in ordinary])
        removed = standing_out(self._measured.sample, cells, around) < self._parameters.removed_share * usual
        return Change.REMOVED if removed else Change.APPEARED


def _shared_place(box: Box, thing: Thing) -> float:
    """Return the greatest overlap of a box with the places where a thing was seen."""
    return float(iou([*thing.boxes, *(place for memory in thing.memories for place in memory.boxes)], box).max())


def _within(reach: float, box: Box, others: list[Box]) -> bool:
    return bool(intersections([np.add(box, [-reach, -reach, reach, reach])], others).any())
