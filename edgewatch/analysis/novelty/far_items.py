"""Far samples as items: one for each thing, from when it appears until it is plainly gone."""

from dataclasses import replace
from datetime import datetime, timedelta

from edgewatch.analysis.novelty.attribution import Attribution, Claim, Sight
from edgewatch.analysis.novelty.cells import nearest_looking
from edgewatch.analysis.novelty.conditions import COMPARABLE, Calendar
from edgewatch.analysis.novelty.things import Memory, Thing
from edgewatch.core.geometry import iou
from edgewatch.core.types import Box, Frame, Item, Reason, VerdictKind, new_id

MEMORY_CAPACITY = 64

_MOST_THINGS = 40
_MOST_FRAMES = 4
_LINGER = timedelta(seconds=60)
_REPORT_EVERY = timedelta(seconds=60)
_MEMORY_EVERY = timedelta(seconds=10)
_PATIENCE_SECONDS = (120.0, 4 * 3600.0)
_UNSEEN = timedelta(hours=36)
_UNSEEN_SAMPLES = 24
_CLEARLY_FARTHER = 1.03


class FarItems:
    def __init__(self, camera: str, things: list[Thing], calendar: Calendar) -> None:
        self.things = things
        self._camera, self._calendar = camera, calendar
        self._frames: dict[Thing, list[Frame]] = {}
        self._reported: dict[Thing, datetime] = {}
        self._changed: dict[Thing, None] = {}
        self.present: list[Thing] = []

    def see(self, frame: Frame, sight: Sight, attribution: Attribution) -> None:
        """Take in an embedded sample."""
        self.present = []
        time = frame.sample.time
        local = {owner: claim.boxes for owner, claim in attribution.claims.items() if not claim.whole_scene}
        for owner, claim in attribution.claims.items():
            if owner and owner.whole_scene and None in local:
                # The new thing may have been there already.
                owner.memories = owner.before(sight.since)
            thing = owner or Thing(time, time, time)
            if owner is None:
                self.things.append(thing)
            others = [box for other, boxes in local.items() if other is not owner for box in boxes]
            remembered = claim.new_look and self._remember(thing, claim, others, sight, attribution)
            if iou(claim.boxes, thing.boxes).max(initial=0) < 0.25:
                thing.in_place_since = time
            thing.boxes = claim.boxes
            # A plough's heat map should show the plough, not the snow.
            score = frame.score if claim.whole_scene else frame.score and replace(frame.score, heat=attribution.heat)
            self._keep_frame(thing, replace(frame, score=score, regions=tuple(claim.regions)), remembered)
            self.present.append(thing)
        self._stay_within_capacity()

    def advance(self, time: datetime, seconds: float, sight: Sight) -> list[Item]:
        """Let `seconds` pass with the picture as in `sight`. Returns the items that there is news of."""
        for thing in list(self.things):
            if thing in self.present:
                self._still_here(thing, time)
            else:
                self._missing(thing, time, seconds, sight)
        items = [self._item(thing) for thing in self._changed]
        self._reported = {thing: self._reported.get(thing, time) for thing in self.things}
        self._reported |= dict.fromkeys(self._changed, time)
        self._frames = {thing: frames for thing, frames in self._frames.items() if thing.ongoing}
        self._changed = {}
        return items

    def _remember(self, thing: Thing, claim: Claim, others: list[Box], sight: Sight, attribution: Attribution) -> bool:
        sample, grid = sight.sample, sight.gauge.grid
        recent = len(thing.memories) > 2 and abs(sample.time - thing.memories[-1].sample.time) < _MEMORY_EVERY
        if claim.whole_scene and not thing.whole_scene:
            thing.whole_scene, thing.memories = True, []
        elif recent:
            return False
        heat = attribution.heat * grid.mask(claim.boxes)
        core = grid.box(heat == heat.max()) if heat.any() else claim.boxes[0]
        if claim.whole_scene and others:
            # The plough must not become part of how snow looks.
            donors = nearest_looking(sample, [memory.sample for memory in thing.memories], 1)
            sample = sample.patched(grid.mask(others), donors[0] if donors else None)
        thing.remember(Memory(sample, claim.boxes, core, others), self._calendar)
        return True

    def _keep_frame(self, thing: Thing, frame: Frame, new_look: bool) -> None:
        novelty = max((region.novelty for region in frame.regions), default=0.0)
        frames = self._frames.setdefault(thing, [])
        if novelty > _CLEARLY_FARTHER * thing.novelty:
            thing.novelty = novelty
            frames.insert(0, replace(frame, id=new_id()))
            del frames[_MOST_FRAMES:]
        elif new_look and frame.regions and 0 < len(frames) < _MOST_FRAMES:
            frames.append(replace(frame, id=new_id()))
        else:
            return
        self._changed[thing] = None

    def _still_here(self, thing: Thing, time: datetime) -> None:
        if not thing.ongoing or abs(time - self._reported.get(thing, thing.time)) >= _REPORT_EVERY:
            self._changed[thing] = None
        thing.last_seen = max(thing.last_seen, time)
        thing.ongoing, thing.missed_samples, thing.gone_seconds = True, 0, 0.0

    def _missing(self, thing: Thing, time: datetime, seconds: float, sight: Sight) -> None:
        thing.missed_samples += 1
        absent = abs(time - thing.last_seen)
        if thing.ongoing and absent >= _LINGER and thing.missed_samples >= 2:
            thing.ongoing = False
            self._changed[thing] = None
        if thing.verdict is VerdictKind.NOTHING:
            return
        if self._would_show(thing, time, sight):
            thing.gone_seconds += seconds
        # What stayed long may only be hidden behind a lorry.
        least, most = _PATIENCE_SECONDS
        patience = min(max((thing.last_seen - thing.time).total_seconds(), least), most)
        plainly_gone = thing.gone_seconds > patience and thing.missed_samples > 2
        if not thing.ongoing and (plainly_gone or (absent > _UNSEEN and thing.missed_samples > _UNSEEN_SAMPLES)):
            self.things.remove(thing)

    def _would_show(self, thing: Thing, time: datetime, sight: Sight) -> bool:
        if thing.whole_scene:
            return bool(thing.seen_in(time, self._calendar, COMPARABLE / 2))
        return not thing.settled or sight.same_light(thing)

    def _stay_within_capacity(self) -> None:
        while len(self.things) > _MOST_THINGS or sum(len(t.memories) for t in self.things) > MEMORY_CAPACITY:
            fullest = max(self.things, key=lambda t: (len(t.memories) - 1) / (1 + t.ongoing) / (1 + 2 * t.whole_scene))
            if len(self.things) <= _MOST_THINGS:
                fullest.forget_one(self._calendar)
                continue
            stalest = min(self.things, key=lambda t: (t in self.present, t.verdict is VerdictKind.NOTHING, t.last_seen))
            self.things.remove(stalest)
            if stalest.ongoing:
                stalest.ongoing = False
                self._changed[stalest] = None

    def _item(self, thing: Thing) -> Item:
        frames = list(self._frames.get(thing, ()))
        return Item(
            self._camera, thing.time, thing.last_seen, {Reason.FAR}, thing.novelty, frames, thing.ongoing, id=thing.id
        )
