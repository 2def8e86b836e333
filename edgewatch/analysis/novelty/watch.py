"""One camera's novelty over time: it scores each sample, groups the far ones, and decides what the reference learns."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from edgewatch.analysis.motion.movers import Movers
from edgewatch.analysis.novelty.cells import EmbeddedSample, nearest_looking
from edgewatch.analysis.novelty.distance import LASTING, MOTION, SCENE
from edgewatch.analysis.novelty.far_items import FarItems
from edgewatch.analysis.novelty.reference import ANOTHER_DAY, Entry
from edgewatch.analysis.novelty.scorer import Measurement, Observation, Scorer
from edgewatch.analysis.novelty.things import Memory, Thing
from edgewatch.analysis.novelty.threshold import counted_already
from edgewatch.core.types import Box, Change, Floats, Frame, Sample, Score, VerdictKind

WARM_UP_SECONDS = 180
_VERDICTS_REMEMBERED = 200


class NoveltyWatch:
    def __init__(self, name: str, scorer: Scorer) -> None:
        self.scorer, self.state = scorer, scorer.state
        self._reference, self._calendar, self._grid = scorer.reference, scorer.calendar, scorer.grid
        self._parameters = scorer.parameters.learning
        self._far = FarItems(name, scorer)
        self._last: tuple[Measurement, Observation] | None = None
        self._levels: Floats | None = None
        self._had_movers = False
        self._admitted: datetime | None = None
        self._recent: deque[tuple[datetime, Floats]] = deque()
        """`anywhere` of the samples back to the first that is old enough for a thing to have stayed."""

    @property
    def has_seen(self) -> bool:
        return self._last is not None

    @property
    def is_warming_up(self) -> bool:
        """The camera is so new that nothing counts as far yet."""
        return self.state.age_seconds < WARM_UP_SECONDS or self.state.samples < self._parameters.warm_up_samples

    @property
    def nearest(self) -> EmbeddedSample | None:
        """The ordinary sample that looks most like the last one."""
        return next(iter(self._last[0].ordinary), None) if self._last else None

    def needs_embedding(self, time: datetime) -> bool:
        """Say whether an unchanged picture would now mean more: a glimpse confirmed, or a thing left or lasting."""
        # Not for ever: while the camera is unhealthy, no newer sample comes here.
        if self._last is None or abs(time - (last := self._last[0]).sample.time) >= 2 * self._parameters.stays_for:
            return False
        if self._far.has_glimpse or self._far.has_come_to_rest(last.sample.time, time):
            return True
        self._forget_before(time)
        again = replace(last.distances, earlier=self._least_lately(time))
        return bool(last.distances.levels[LASTING] <= last.gauge.thresholds[LASTING] < again.lasting_level)

    def wants_movers(self, sample: Sample) -> bool:
        """Say whether a changed sample's motion is worth the decoding of the frames next to it."""
        limits = self.scorer.parameters.motion
        if self._last is None or math.prod(sample.picture.size_wh) <= limits.costly_pixels or not self._had_movers:
            return True
        last = self._last[0]
        return bool(last.distances.levels[MOTION] > limits.alert_novelty * last.gauge.thresholds[MOTION])

    def observe(
        self, sample: Sample, embedded: EmbeddedSample, vectors: Floats, movers: Movers | None = None
    ) -> Observation:
        time = sample.time
        known = self._knows_conditions(time)
        self._forget_before(time)
        # A thing cannot be seen to stay if its first sample already vouches for it.
        usable = self.scorer.not_close_to(time, nor=[then for then, _ in self._recent])
        measured = self.scorer.measure(embedded, vectors, movers, usable, earlier_days=known)
        distances = replace(measured.distances, earlier=self._least_lately(time))
        measured = replace(measured, distances=distances, since=self._recent[0][0] if self._recent else time)
        unmet_light = not known and bool(distances.scene > measured.gauge.thresholds[SCENE])
        learning = self.is_warming_up or unmet_light or (not known and self._light_is_changing(measured))
        score, light = measured.gauge.score(distances, learning=learning), self._calendar.light(time, embedded.colours)

        if learning:
            levels, anywhere = distances.levels, distances.anywhere
            self._admit(measured, score.novelty)
        else:
            attribution = self._far.see(Frame(sample, score, light=light), measured)
            levels, anywhere = attribution.levels(measured), attribution.anywhere
            for claim in attribution.claims:
                if claim.thing is None and claim.change in (Change.APPEARED, Change.REMOVED):
                    self.keep_out(claim.boxes, measured.since)
            self._learn_around_things(measured, score)
        self.scorer.learn_motion(measured)
        self._had_movers = movers is not None
        self._far.keep_picture(sample, measured)
        self._recent.append((time, anywhere))
        self._levels = levels if measured.ordinary and not unmet_light else None
        self._last = replace(measured, exact=None), Observation(score, light)
        return self.unchanged(time)

    def unchanged(self, time: datetime) -> Observation:
        """Take in a sample that looks like the last one."""
        assert self._last is not None
        measured, observation = self._last
        seconds = self.scorer.grow_older(time)
        if self._levels is not None:
            self.state.history.record(time, self._levels, self.state.age_seconds)
            self._levels = counted_already(self._levels, measured.gauge.thresholds)
            self._levels[MOTION] = 0
        items = self._far.advance(time, seconds, measured)
        return replace(observation, items=items, absorbed=self._absorb_lasting(), things=self._far.in_view)

    def light_of(self, sample: Sample) -> str:
        return self._calendar.light(sample.time, sample.picture.bgr((self._grid.columns, self._grid.rows)))

    def keep_out(self, boxes: Sequence[Box], since: datetime) -> None:
        for entry in list(self.state.entries):
            # Entries from a replay of later footage have nothing to do with this.
            if since <= entry.sample.time <= (self.scorer.time or since) and not entry.accepted:
                self._reference.keep_out(entry, boxes)

    def apply_verdict(self, verdict_id: str, item_id: str, kind: VerdictKind, shown: Memory) -> None:
        """`shown` is the frame that the person judged."""
        state, time = self.state, shown.sample.time
        state.verdict_ids = [*state.verdict_ids[-_VERDICTS_REMEMBERED:], verdict_id]
        thing = next((thing for thing in state.things if thing.id == item_id), None)
        # Also those that began later: the bag is already in the picture of the man who left it.
        in_it = (t for t in state.things if time <= t.last_seen and (t.time <= time or not t.whole_scene))
        others = [box for other in in_it if other is not thing for box in other.boxes]
        passage = next((event for event in state.motion_events if event.item_id == item_id), None)
        if passage and kind is VerdictKind.NORMAL:
            passage.accepted_by = verdict_id
        if thing is None and passage is None and kind is VerdictKind.NOTHING and shown.boxes:
            change = Change.SCENE if self._grid.mask(shown.boxes).all() else Change.APPEARED
            since = time - self._parameters.absorbed_after
            thing = Thing(time, time, since, change, boxes=shown.boxes, memories=[shown], ongoing=False, id=item_id)
            state.things.append(thing)
        if thing:
            thing.verdict, thing.verdict_id = kind, verdict_id
        if kind is VerdictKind.NORMAL and thing:
            self._accept(thing)
        elif kind in (VerdictKind.NORMAL, VerdictKind.RIGHT):
            self._reference.add(Entry(shown.sample, others, verdict_id, accepted=True))

    def undo_verdict(self, verdict_id: str) -> None:
        self._reference.withdraw(verdict_id)
        for thing in self.state.things:
            if thing.verdict_id == verdict_id:
                thing.verdict = thing.verdict_id = None
        for event in self.state.motion_events:
            if event.accepted_by == verdict_id:
                event.accepted_by = None

    def _knows_conditions(self, time: datetime) -> bool:
        first_met = [self.state.first_met.setdefault(slot, time) for slot in self._calendar.condition(time).slots]
        return all(abs(time - then) >= ANOTHER_DAY for then in first_met)

    def _light_is_changing(self, measured: Measurement) -> bool:
        """Tell dusk or dawn, when lamps go on or off. Someone who fills the view shifts the exposure at once."""
        if self._calendar.condition(measured.sample.time).sunlight == "twilight":
            return True
        if not (measured.ordinary and self._last and all(thing.settled for thing in self._far.present)):
            return False
        samples = measured.sample, self._last[0].sample, measured.ordinary[0]
        now, before, usual = (np.median(sample.colours) + 1 for sample in samples)
        return bool(np.abs(np.log([now / usual, before / usual])).min() > self._parameters.fading_share)

    def _forget_before(self, time: datetime) -> None:
        while len(self._recent) > 1 and abs(time - self._recent[1][0]) >= self._parameters.stays_for:
            self._recent.popleft()

    def _least_lately(self, time: datetime) -> Floats | float:
        stayed = self._recent and abs(time - self._recent[0][0]) >= self._parameters.stays_for
        return np.min([anywhere for _, anywhere in self._recent], axis=0) if stayed else 0.0

    def _learn_around_things(self, measured: Measurement, score: Score) -> None:
        """A thing that stays for days must not stop the rest of the scene from being learnt."""
        unaccepted = [thing for thing in self._far.present if thing.verdict is not VerdictKind.NORMAL]
        if self._far.has_glimpse or (score.far and not all(thing.settled for thing in unaccepted)):
            return
        boxes = [box for thing in unaccepted for box in thing.boxes]
        self._admit(measured, float(score.heat[~self._grid.mask(boxes)].max(initial=0)), boxes)

    def _admit(self, measured: Measurement, novelty: float, kept_out: Sequence[Box] = ()) -> None:
        """Admit often while the camera is young or the sample has something to teach, and then ever more rarely."""
        limits, time = self._parameters, measured.sample.time
        soonest, latest = limits.admit_every_seconds
        wait = min(self.state.age_seconds / limits.admissions_a_lifetime, latest)
        wait /= limits.informative_haste if novelty > limits.informative_novelty else 1
        if self._admitted is None or abs((time - self._admitted).total_seconds()) >= max(wait, soonest):
            self._admitted = time
            self._reference.add(Entry(measured.sample, list(kept_out), self._owed_to(measured)))

    def _owed_to(self, measured: Measurement) -> str | None:
        """Return the verdict without which this sample would be far, so that undoing it takes the sample out too."""
        if accepted := next((t for t in self._far.present if t.verdict is VerdictKind.NORMAL), None):
            return accepted.verdict_id
        sample, entries, watched = measured.sample, self.state.entries, self.scorer.watched
        verdicts = {entry.sample: entry.verdict_id for entry in entries if entry.verdict_id}
        others = verdicts and self._reference.neighbours(sample, [e for e in entries if e.verdict_id is None])
        if not others or not watched.any():
            return None
        without = measured.gauge.score(others.distances(sample, measured.vectors, watched))
        return verdicts[nearest_looking(sample, list(verdicts), 1)[0]] if without.far else None

    def _accept(self, thing: Thing) -> None:
        for memory in thing.memories:
            self._reference.add(Entry(memory.sample, list(memory.others), thing.verdict_id, accepted=True))

    def _absorb_lasting(self) -> list[str]:
        due = []
        for thing in self._far.present:
            if thing.last_seen - thing.time < self._parameters.absorbed_after or thing.offered_to_reference:
                continue
            thing.offered_to_reference = True
            if thing.verdict is None:
                due.append(thing.id)
            elif thing.verdict in (VerdictKind.RIGHT, VerdictKind.CORRECTED):
                # An item has one verdict, so undoing that one also takes the change out again.
                thing.verdict = VerdictKind.NORMAL
                self._accept(thing)
        return due
