"""One camera's novelty: scores each embedded sample, groups the far ones, and decides what the reference learns."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from edgewatch.analysis.novelty.attribution import Sight, attribute
from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid, nearest_looking
from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.analysis.novelty.distance import LASTING, SCENE, Distances, peak
from edgewatch.analysis.novelty.far_items import FarItems
from edgewatch.analysis.novelty.gauge import Gauge, watched_cells
from edgewatch.analysis.novelty.reference import ANOTHER_DAY, Entry, Reference
from edgewatch.analysis.novelty.strangeness import Strangeness
from edgewatch.analysis.novelty.things import FarThing, Memory, Thing
from edgewatch.analysis.novelty.threshold import History, counted_already, leave_out
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.types import Box, Floats, Frame, Item, Sample, Score, VerdictKind

WARM_UP_SECONDS = 180
_WARM_UP_SAMPLES = 16
_LONGEST_STEP_SECONDS = 3600
_CLOSE_IN_TIME = timedelta(minutes=20)
_ADMIT_EVERY_SECONDS = (10, 1800)
_INFORMATIVE = 0.75
_FADING = 0.15
_STAYS_FOR = timedelta(seconds=30)
_WEEK = timedelta(days=7)
_VERDICTS_REMEMBERED = 200


@dataclass
class NoveltyState:
    """All that has to survive a restart."""

    entries: list[Entry] = field(default_factory=list)
    things: list[Thing] = field(default_factory=list)
    history: History = field(default_factory=History)
    first_met: dict[str, datetime] = field(default_factory=dict)
    """When each slot of conditions was first seen."""
    age_seconds: float = 0.0
    samples: int = 0
    verdict_ids: list[str] = field(default_factory=list)
    strangeness: Strangeness = field(default_factory=Strangeness)

    def embedded_samples(self) -> list[EmbeddedSample]:
        return [held.sample for held in self.entries] + [m.sample for thing in self.things for m in thing.memories]


@dataclass(frozen=True, eq=False)
class Observation:
    score: Score
    light: str
    items: list[Item] = field(default_factory=list)
    absorbed: list[str] = field(default_factory=list)
    """Items that have lasted a week, and are due a `normal` verdict."""
    things: tuple[FarThing, ...] = ()
    """The far things that are in view now."""


class NoveltyWatch:
    def __init__(self, name: str, camera: CameraSettings, settings: Settings, grid: Grid, state: NoveltyState) -> None:
        self.state, self.grid = state, grid
        self.watched = watched_cells(grid, camera.unwatched)
        self.nearest: EmbeddedSample | None = None
        """The ordinary sample that looks most like the last one."""
        self._items_per_day = camera.items_per_day
        self._calendar = Calendar(settings, camera.indoor)
        self.reference = Reference(state.entries, self._calendar, grid, state.strangeness)
        self._far = FarItems(name, state.things, self._calendar)
        self._last: tuple[Sight, Observation] | None = None
        self._levels: Floats | None = None
        self._time: datetime | None = None
        self._admitted: datetime | None = None
        self._recent: deque[tuple[datetime, Floats]] = deque()
        """`anywhere` of the samples back to the first that is `_STAYS_FOR` old."""
        self._gauge: tuple[float, Gauge] | None = None

    @property
    def has_seen(self) -> bool:
        return self._last is not None

    def has_stayed(self, time: datetime) -> bool:
        """Whether something in the last embedded sample would count as lasting if it were embedded again now."""
        # Not for ever: while the camera is unhealthy, no newer sample comes here.
        if self._last is None or abs(time - (sight := self._last[0]).sample.time) >= 2 * _STAYS_FOR:
            return False
        self._forget_before(time)
        again = replace(sight.distances, earlier=self._least_lately(time))
        return bool(sight.distances.levels[LASTING] <= sight.gauge.thresholds[LASTING] < peak(again.lasting))

    def observe(self, sample: Sample, embedded: EmbeddedSample, vectors: Floats) -> Observation:
        time, state = sample.time, self.state
        known = self._knows_conditions(time)
        self._forget_before(time)
        distances = self._distances(embedded, vectors, known)
        sight = Sight(embedded, vectors, distances, self._current_gauge(), self._recent[0][0] if self._recent else time)
        unmet_light = not known and bool(distances.scene > sight.gauge.thresholds[SCENE])
        warming_up = state.age_seconds < WARM_UP_SECONDS or state.samples < _WARM_UP_SAMPLES
        learning = warming_up or unmet_light or (not known and self._light_is_changing(embedded))
        score, light = sight.gauge.score(distances, learning=learning), self._calendar.light(time, embedded.colours)

        if learning:
            levels, anywhere = distances.levels, distances.anywhere
            self._admit(sight, score.novelty)
        else:
            attribution = attribute(sight, state.things, self._calendar)
            levels, anywhere = attribution.levels(sight), attribution.anywhere
            self._far.see(Frame(sample, score, light=light), sight, attribution)
            if (new := attribution.claims.get(None)) and not new.whole_scene:
                self.keep_out(new.boxes, sight.since)
            self._learn_around_things(sight, score)
        self._recent.append((time, anywhere))
        self._levels = levels if self.nearest and not unmet_light else None
        self._last = sight, Observation(score, light)
        return self.unchanged(time)

    def unchanged(self, time: datetime) -> Observation:
        """A sample that looks like the last one."""
        assert self._last is not None
        sight, observation = self._last
        seconds = min(abs((time - (self._time or time)).total_seconds()), _LONGEST_STEP_SECONDS)
        self._time = time
        self.state.age_seconds += seconds
        self.state.samples += 1
        if self._levels is not None:
            self.state.history.record(time, self._levels, self.state.age_seconds)
            self._levels = counted_already(self._levels, sight.gauge.thresholds)
        items, absorbed = self._far.advance(time, seconds, sight), self._absorb_lasting()
        things = tuple(thing.in_view() for thing in self._far.present)
        return replace(observation, items=items, absorbed=absorbed, things=things)

    def light_of(self, sample: Sample) -> str:
        return self._calendar.light(sample.time, sample.picture.bgr((self.grid.columns, self.grid.rows)))

    def recalibrate(self) -> None:
        """Start the history afresh from the reference itself, once earlier distances no longer apply."""
        history = self.state.history = History()
        if len(self.state.entries) > 1:
            for time, distances in leave_out(self.reference, self.watched):
                history.record(time, distances.levels, self.state.age_seconds)

    def keep_out(self, boxes: Sequence[Box], since: datetime) -> None:
        for entry in list(self.state.entries):
            # Entries from a replay of later footage have nothing to do with this.
            if since <= entry.sample.time <= (self._time or since) and not entry.accepted:
                self.reference.keep_out(entry, boxes)

    def apply_verdict(self, verdict_id: str, item_id: str, kind: VerdictKind, shown: Memory) -> None:
        """`shown` is the frame that the person judged."""
        self.state.verdict_ids = [*self.state.verdict_ids[-_VERDICTS_REMEMBERED:], verdict_id]
        thing = next((thing for thing in self.state.things if thing.id == item_id), None)
        time = shown.sample.time
        others = [box for t in self.state.things if t is not thing and t.time <= time <= t.last_seen for box in t.boxes]
        if thing is None and kind is VerdictKind.NOTHING and shown.boxes:
            whole_scene = self.grid.mask(shown.boxes).all()
            thing = Thing(time, time, time - _WEEK, bool(whole_scene), memories=[shown], ongoing=False, id=item_id)
            self.state.things.append(thing)
        if thing:
            thing.verdict, thing.verdict_id = kind, verdict_id
        if kind is VerdictKind.NORMAL and thing:
            self._accept(thing)
        elif kind in (VerdictKind.NORMAL, VerdictKind.RIGHT):
            self.reference.add(Entry(shown.sample, others, verdict_id, accepted=True))

    def undo_verdict(self, verdict_id: str) -> None:
        self.reference.withdraw(verdict_id)
        for thing in self.state.things:
            if thing.verdict_id == verdict_id:
                thing.verdict = thing.verdict_id = None

    def _knows_conditions(self, time: datetime) -> bool:
        first_met = [self.state.first_met.setdefault(slot, time) for slot in self._calendar.condition(time).slots]
        return all(abs(time - then) >= ANOTHER_DAY for then in first_met)

    def _light_is_changing(self, sample: EmbeddedSample) -> bool:
        """Dusk or dawn, when lamps go on or off. Someone who fills the view also shifts the exposure, but at once."""
        if self._calendar.condition(sample.time).sunlight == "twilight":
            return True
        if not (self.nearest and self._last and all(thing.settled for thing in self._far.present)):
            return False
        now, before, usual = (np.median(seen.colours) + 1 for seen in (sample, self._last[0].sample, self.nearest))
        return bool(np.abs(np.log([now / usual, before / usual])).min() > _FADING)

    def _distances(self, sample: EmbeddedSample, vectors: Floats, known: bool) -> Distances:
        close = min(_CLOSE_IN_TIME, timedelta(seconds=self.state.age_seconds / 4))
        # A thing cannot be seen to stay if its first sample already vouches for it.
        just_before = {time for time, _ in self._recent}

        def usable(entry: Entry) -> bool:
            time = entry.sample.time
            return entry.accepted or (abs(time - sample.time) >= close and time not in just_before)

        neighbours = self.reference.neighbours(sample, usable, earlier_days=known)
        self.nearest = neighbours.for_cells[0] if neighbours else None
        if neighbours is None or not self.watched.any():
            nothing = np.zeros(self.watched.shape, np.float32)
            return Distances(nothing, nothing, nothing, 0.0, np.ones_like(self.watched))
        return replace(neighbours.distances(sample, vectors, self.watched), earlier=self._least_lately(sample.time))

    def _forget_before(self, time: datetime) -> None:
        while len(self._recent) > 1 and abs(time - self._recent[1][0]) >= _STAYS_FOR:
            self._recent.popleft()

    def _least_lately(self, time: datetime) -> Floats | float:
        stayed = self._recent and abs(time - self._recent[0][0]) >= _STAYS_FOR
        return np.min([anywhere for _, anywhere in self._recent], axis=0) if stayed else 0.0

    def _current_gauge(self) -> Gauge:
        history = self.state.history
        block = history.blocks[-1].start if history.blocks else 0.0
        if self._gauge is None or self._gauge[0] != block:
            self._gauge = block, Gauge(history.thresholds(self.reference, self._items_per_day), self.grid)
        return self._gauge[1]

    def _learn_around_things(self, sight: Sight, score: Score) -> None:
        """A thing that stays for days must not stop the rest of the scene from being learnt."""
        unaccepted = [thing for thing in self._far.present if thing.verdict is not VerdictKind.NORMAL]
        if score.far and not all(thing.settled for thing in unaccepted):
            return
        boxes = [box for thing in unaccepted for box in thing.boxes]
        self._admit(sight, float(score.heat[~self.grid.mask(boxes)].max(initial=0)), boxes)

    def _admit(self, sight: Sight, novelty: float, kept_out: Sequence[Box] = ()) -> None:
        """Often while the camera is young or the sample has something to teach, and then more and more rarely."""
        time, (soonest, latest) = sight.sample.time, _ADMIT_EVERY_SECONDS
        wait = min(self.state.age_seconds / 20, latest) / (10 if novelty > _INFORMATIVE else 1)
        if self._admitted is None or abs((time - self._admitted).total_seconds()) >= max(wait, soonest):
            self._admitted = time
            self.reference.add(Entry(sight.sample, list(kept_out), self._owed_to(sight)))

    def _owed_to(self, sight: Sight) -> str | None:
        """The verdict without which this sample would be far, so that undoing it takes the sample out too."""
        if accepted := next((t for t in self._far.present if t.verdict is VerdictKind.NORMAL), None):
            return accepted.verdict_id
        verdicts = {entry.sample: entry.verdict_id for entry in self.state.entries if entry.verdict_id}
        others = verdicts and self.reference.neighbours(sight.sample, lambda entry: entry.verdict_id is None)
        if not others or not self.watched.any():
            return None
        without = sight.gauge.score(others.distances(sight.sample, sight.vectors, self.watched))
        return verdicts[nearest_looking(sight.sample, list(verdicts), 1)[0]] if without.far else None

    def _accept(self, thing: Thing) -> None:
        for memory in thing.memories:
            self.reference.add(Entry(memory.sample, list(memory.others), thing.verdict_id, accepted=True))

    def _absorb_lasting(self) -> list[str]:
        due = []
        for thing in self._far.present:
            if thing.last_seen - thing.time < _WEEK or thing.offered_to_reference:
                continue
            thing.offered_to_reference = True
            if thing.verdict is None:
                due.append(thing.id)
            elif thing.verdict in (VerdictKind.RIGHT, VerdictKind.CORRECTED):
                # An item has one verdict, so undoing that one also takes the change out again.
                thing.verdict = VerdictKind.NORMAL
                self._accept(thing)
        return due
