"""Far samples as items: one for each thing, from when it appears until it is plainly gone."""

from collections import deque
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from edgewatch.analysis.novelty.attribution import Attribution, ThingClaim, attribute
from edgewatch.analysis.novelty.cells import nearest_looking
from edgewatch.analysis.novelty.conditions import COMPARABLE
from edgewatch.analysis.novelty.distance import LASTING
from edgewatch.analysis.novelty.earlier import EarlierPictures, still, tightened
from edgewatch.analysis.novelty.gauge import WARM
from edgewatch.analysis.novelty.scorer import Measurement, Scorer
from edgewatch.analysis.novelty.things import FarThing, Memory, MotionEvent, Thing
from edgewatch.analysis.tracking.tracker import Tracker
from edgewatch.core.geometry import as_boxes, box_areas, intersections, into_crop, iou
from edgewatch.core.types import Box, Change, Frame, Item, Reason, Sample, new_id

_MOST_FRAMES = 4
_REPORT_EVERY = timedelta(seconds=60)
_CLEARLY_FARTHER = 1.03
_EXTENTS_KEPT = 64
_MOTION_EVENTS_KEPT = 500


@dataclass
class _Evidence:
    """What is held of an ongoing thing in memory alone."""

    frames: list[Frame] = field(default_factory=list)
    before: Sample | None = None
    after: Sample | None = None
    reported: datetime | None = None
    extents: deque[list[Box]] = field(default_factory=lambda: deque(maxlen=_EXTENTS_KEPT))
    """Its boxes in each of the last samples."""
    resting_place: list[Box] = field(default_factory=list)
    leading_boxes: list[Box] = field(default_factory=list)
    """Its boxes in its most telling frame."""


class FarItems:
    def __init__(self, camera: str, scorer: Scorer) -> None:
        self._camera, self._scorer, self._grid, self._calendar = camera, scorer, scorer.grid, scorer.calendar
        self._things, self._parameters = scorer.state.things, scorer.parameters.thing
        self._tracker = Tracker(parameters=self._parameters.tracker)
        self._owners: dict[str, Thing] = {}
        self._earlier = EarlierPictures()
        self._evidence: dict[Thing, _Evidence] = {}
        self._changed: dict[Thing, None] = {}
        self.present: dict[Thing, Change] = {}
        """The things in the last embedded sample, with what each showed there."""
        self.has_glimpse = False
        """Whether the last embedded sample has something at its edge that the next one must confirm."""

    @property
    def in_view(self) -> tuple[FarThing, ...]:
        return tuple(thing.in_view(change) for thing, change in self.present.items() if not thing.quiet)

    def has_come_to_rest(self, since: datetime, until: datetime) -> bool:
        """Say whether a part of a moving thing has by now, and not before, stood still long enough to be left."""
        moving = [track_id for track_id, thing in self._owners.items() if thing.moved_at and thing in self.present]
        due = (
            track.still_since + self._parameters.left_after for track in self._tracker.among(moving) if not track.missed
        )
        return any(since < time <= until for time in due)

    def see(self, frame: Frame, measured: Measurement) -> Attribution:
        """Take in an embedded sample."""
        parameters, time = self._scorer.parameters, frame.sample.time
        attribution = attribute(measured, self._things, self._tracker, self._owners, self._calendar, parameters)
        claims = attribution.claims
        claims += [left for claim in claims if (left := self._left_behind(claim, time))]
        glimpses = [claim for claim in claims if self._is_glimpse(claim, time)]
        claims[:] = [claim for claim in claims if claim.boxes and claim not in glimpses]
        self.has_glimpse = bool(glimpses)
        local = [claim for claim in claims if claim.change is not Change.SCENE]
        self.present = {}
        for claim in claims:
            thing = claim.thing or self._begin(claim, frame.sample, measured)
            if thing.whole_scene and any(other.thing is None for other in local):
                # The new thing may have been there already.
                thing.memories = thing.before(measured.since)
            others = [box for other in local if other is not claim for box in other.boxes]
            remembered = (claim.new_look or not thing.memories) and self._remember(
                thing, claim, others, measured, attribution
            )
            self._follow(thing, claim, measured)
            # A plough's heat map should show the plough, not the snow.
            score = frame.score and (frame.score if thing.whole_scene else replace(frame.score, heat=attribution.heat))
            self._keep_frame(thing, claim, replace(frame, score=score, regions=tuple(claim.regions)), remembered)
            self.present[thing] = Change.MOTION if claim.change is Change.MOTION else thing.change
        self._owners = {track_id: thing for track_id, thing in self._owners.items() if track_id in self._tracker.tracks}
        self._stay_within_limits(time)
        return attribution

    def keep_picture(self, sample: Sample, measured: Measurement) -> None:
        """Keep an embedded sample as the picture before whatever comes next."""
        distances, gauge = measured.distances, measured.gauge
        ordinary = np.maximum(gauge.heat(distances), distances.anywhere / gauge.thresholds[LASTING]) < WARM
        settled = self._grid.mask(box for thing in self.present if thing.settled for box in thing.boxes)
        self._earlier.add(sample, ordinary, settled)

    def advance(self, time: datetime, seconds: float, measured: Measurement) -> list[Item]:
        """Let `seconds` pass with the picture as in `measured`, and return the items that there is news of."""
        for thing in list(self._things):
            if thing in self.present:
                self._still_here(thing, time)
            elif thing.ongoing or not thing.quiet:
                self._missing(thing, time, seconds, measured)
        items = [self._report(thing, time) for thing in self._changed]
        self._evidence = {thing: held for thing, held in self._evidence.items() if thing.ongoing}
        self._changed = {}
        return items

    def _begin(self, claim: ThingClaim, sample: Sample, measured: Measurement) -> Thing:
        time = sample.time
        # A thing that was left behind, or that is only found by lasting, came to rest a little earlier.
        rested = [track.still_since for track in claim.tracks]
        if measured.distances.lasting[self._grid.mask(claim.boxes)].max() > measured.gauge.thresholds[LASTING]:
            rested.append(measured.since)
        lately = (then for then in rested if time - then <= 2 * self._scorer.parameters.learning.stays_for)
        thing = Thing(time, time, min([time, *lately]), claim.change)
        self._things.append(thing)
        before = self._earlier.before(self._grid.mask(claim.boxes)) if not thing.whole_scene else self._earlier.last
        self._evidence[thing] = _Evidence(before=before, after=still(sample))
        return thing

    def _is_sliver(self, boxes: list[Box]) -> bool:
        """Say whether all of these boxes are cut off by the picture's edge, and barely reach into it."""
        edges, cells = into_crop(boxes, self._grid.area), (self._grid.columns, self._grid.rows)
        depths = np.hstack([edges[:, 2:] * cells, (1 - edges[:, :2]) * cells])
        return bool((depths.min(axis=1) < self._parameters.sliver_cells + 1).all())

    def _is_glimpse(self, claim: ThingClaim, time: datetime) -> bool:
        in_video = self._scorer.time is not None and abs(time - self._scorer.time) <= self._parameters.continuity
        is_new = claim.thing is None and claim.change is Change.APPEARED and not self.has_glimpse
        return in_video and is_new and self._is_sliver(claim.boxes)

    def _left_behind(self, claim: ThingClaim, time: datetime) -> ThingClaim | None:
        """Take from a moving thing's claim the small part that has come to rest, as a thing of its own."""
        thing, limits = claim.thing, self._parameters
        if not (thing and thing.moved_at and claim.tracks and thing in self._evidence):
            return None
        left, rest = ThingClaim(None, new_look=True), ThingClaim(thing)
        for region, track in zip(claim.regions, claim.tracks, strict=True):
            (left if abs(time - track.still_since) >= limits.left_after else rest).add(region, track)
        if not left.regions or claim.change is Change.MOTION:
            return None
        there = (
            boxes for boxes in [*self._evidence[thing].extents, claim.boxes] if intersections(boxes, left.boxes).any()
        )
        if box_areas(left.boxes).sum() > limits.left_share * max(box_areas(boxes).sum() for boxes in there):
            return None
        left.change = claim.change if not rest.regions else Change.APPEARED
        claim.regions, claim.tracks, claim.boxes = rest.regions, rest.tracks, rest.boxes
        # What it left is no longer one of its looks, nor covered by its verdict.
        for memory in thing.memories:
            if intersections(memory.boxes, left.boxes).any():
                memory.sample = memory.sample.patched(self._grid.mask(left.boxes), None)
                memory.others = memory.others + left.boxes
        return left

    def _follow(self, thing: Thing, claim: ThingClaim, measured: Measurement) -> None:
        """Note where a thing is now, and whether it has moved or come back."""
        time, limits = measured.sample.time, self._parameters
        unbroken = abs(time - thing.last_seen) <= limits.continuity
        held = self._evidence.setdefault(thing, _Evidence())
        # Against where it came to rest, so that many small steps add up.
        resting_place = held.resting_place if unbroken and held.resting_place else thing.boxes or claim.boxes
        jumped = iou(claim.boxes, resting_place).max() <= limits.tracker.same_place_iou
        held.resting_place = claim.boxes if jumped else resting_place
        stepped = any(track.first_seen != time == track.still_since for track in claim.tracks)
        if jumped or thing.gone_seconds:
            thing.still_since = time
        if claim.change is Change.MOTION or (unbroken and (jumped or stepped)):
            thing.moved_at = time
        thing.boxes = claim.boxes
        self._owners |= {track.id: thing for track in claim.tracks}
        if not unbroken:
            held.extents.clear()
        held.extents.append(claim.boxes)
        if claim.change is Change.MOTION:
            self._note_motion(thing, float(np.max(measured.distances.motion * self._grid.mask(claim.boxes))))

    def _note_motion(self, thing: Thing, level: float) -> None:
        events = self._scorer.state.motion_events
        if event := next((event for event in reversed(events) if event.item_id == thing.id), None):
            event.path, event.level = _around([event.path, *thing.boxes]), max(event.level, level)
            return
        events.append(MotionEvent(thing.id, _around(thing.boxes), level))
        if len(waiting := [event for event in events if not event.accepted_by]) > _MOTION_EVENTS_KEPT:
            events.remove(waiting[0])

    def _remember(
        self, thing: Thing, claim: ThingClaim, others: list[Box], measured: Measurement, attribution: Attribution
    ) -> bool:
        sample, memories = measured.sample, thing.memories
        if claim.change is Change.SCENE and not thing.whole_scene:
            thing.change = Change.SCENE
            memories.clear()
        elif len(memories) > 2 and abs(sample.time - memories[-1].sample.time) < self._parameters.memory_every:
            return False
        heat = attribution.heat * self._grid.mask(claim.boxes)
        core = self._grid.box(heat == heat.max()) if heat.any() else claim.boxes[0]
        if thing.whole_scene and others:
            # The plough must not become part of how snow looks.
            donors = nearest_looking(sample, [memory.sample for memory in memories], 1)
            sample = sample.patched(self._grid.mask(others), donors[0] if donors else None)
        memories.append(Memory(sample, claim.boxes, core, others))
        if len(memories) > (self._scorer.parameters.scene if thing.whole_scene else self._parameters).memories:
            thing.forget_one(self._calendar)
        return True

    def _keep_frame(self, thing: Thing, claim: ThingClaim, frame: Frame, new_look: bool) -> None:
        if not frame.regions or (thing.quiet and not thing.ongoing):
            return
        held, is_sliver = self._evidence[thing], self._is_sliver(claim.boxes)
        novelty, frames = max(region.novelty for region in frame.regions), held.frames
        # The top of a head at the edge can be farther than the whole man, and tells less.
        is_farther = novelty > _CLEARLY_FARTHER * thing.novelty
        tells_more = is_farther if not frames or is_sliver == self._is_sliver(held.leading_boxes) else not is_sliver
        has_parked = thing.change is Change.MOTION and claim.change is not Change.MOTION and thing.settled
        kept = replace(frame, sample=still(frame.sample), id=new_id())
        if thing.settled and frames and not thing.whole_scene:
            # The item stays about what it began with, however its region spreads later.
            tells_more &= iou(_around(claim.boxes), _around(held.leading_boxes)).item() > 0.5
        if tells_more or has_parked:
            thing.novelty, held.leading_boxes = max(novelty, thing.novelty), claim.boxes
            if has_parked or claim.change is Change.MOTION:
                thing.change = claim.change
            frames[:] = [kept, *frames][:_MOST_FRAMES]
        elif new_look and 0 < len(frames) < _MOST_FRAMES:
            frames.append(kept)
        else:
            return
        if held.before and not thing.whole_scene:
            kept.regions = tightened(kept.regions, kept.sample.picture, held.before.picture)
        self._changed[thing] = None

    def _still_here(self, thing: Thing, time: datetime) -> None:
        # A quiet thing that comes back has not lasted all that time, so its item stays as it ended.
        if thing.ongoing or not thing.quiet:
            reported = self._evidence.setdefault(thing, _Evidence()).reported or thing.time
            if not thing.ongoing or abs(time - reported) >= _REPORT_EVERY:
                self._changed[thing] = None
            thing.ongoing = True
        thing.last_seen, thing.missed_samples, thing.gone_seconds = max(thing.last_seen, time), 0, 0.0

    def _missing(self, thing: Thing, time: datetime, seconds: float, measured: Measurement) -> None:
        limits, absent = self._parameters, abs(time - thing.last_seen)
        thing.missed_samples += 1
        if thing.ongoing and absent >= limits.linger and thing.missed_samples >= 2:
            thing.ongoing = False
            self._changed[thing] = None
        if self._is_seen_gone(thing, time, measured):
            thing.gone_seconds += seconds
        patience = np.clip((thing.last_seen - thing.time).total_seconds(), *limits.gone_after_seconds)
        plainly_gone = thing.gone_seconds > patience and thing.missed_samples > 2
        long_unseen = absent > limits.unseen_for and thing.missed_samples > limits.unseen_samples
        if not (thing.ongoing or thing.quiet) and (plainly_gone or long_unseen):
            self._things.remove(thing)

    def _is_seen_gone(self, thing: Thing, time: datetime, measured: Measurement) -> bool:
        """Say whether its place is plainly without it, and is neither hidden by something else nor in other light."""
        if thing.whole_scene:
            return bool(thing.seen_in(time, self._calendar, COMPARABLE / 2))
        if not thing.settled:
            return True
        if (
            thing.likest_in_place(measured.vectors, self._grid, measured.distances.here)[0]
            < self._parameters.gone_factor
        ):
            return False
        now, *then = (np.median(s.colours) + 1 for s in (measured.sample, *(m.sample for m in thing.memories)))
        return bool((np.minimum(now, then) > self._parameters.visible_brightness_share * np.maximum(now, then)).any())

    def _stay_within_limits(self, time: datetime) -> None:
        limits, things = self._parameters, self._things
        stalest_first = sorted(things, key=lambda thing: (thing in self.present, thing.last_seen))
        quiet = [thing for thing in stalest_first if thing.quiet][: -limits.quiet_for_good]
        others = [thing for thing in stalest_first if not thing.quiet][: -limits.most_open]
        for thing in others + [thing for thing in quiet if time - thing.last_seen > limits.quiet_for]:
            things.remove(thing)
            if thing.ongoing:
                thing.ongoing = False
                self._changed[thing] = None
        while sum(len(thing.memories) - 1 for thing in things) > limits.spare_memories:
            fullest = max(things, key=lambda t: (len(t.memories) - 1) / (1 + t.ongoing) / (1 + 2 * t.whole_scene))
            fullest.forget_one(self._calendar)

    def _report(self, thing: Thing, time: datetime) -> Item:
        held = self._evidence.setdefault(thing, _Evidence())
        held.reported = time
        item = Item(self._camera, thing.time, thing.last_seen, {Reason.FAR}, thing.novelty, list(held.frames))
        return replace(
            item, ongoing=thing.ongoing, change=thing.change, before=held.before, after=held.after, id=thing.id
        )


def _around(boxes: list[Box]) -> Box:
    edges = as_boxes(boxes)
    (left, top), (right, bottom) = edges[:, :2].min(axis=0).tolist(), edges[:, 2:].max(axis=0).tolist()
    return left, top, right, bottom
