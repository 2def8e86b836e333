"""The one scorer: it measures a sample against a camera's reference, for the daemon, `replay` and `scan` alike."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.motion.movers import Movers
from edgewatch.analysis.motion.usual import COLUMNS, SECONDS, Times, learnt, mover_rows, unusualness
from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid
from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.analysis.novelty.distance import MOTION, Distances
from edgewatch.analysis.novelty.gauge import Gauge, watched_cells
from edgewatch.analysis.novelty.parameters import NoveltyParameters
from edgewatch.analysis.novelty.reference import Entry, Reference
from edgewatch.analysis.novelty.state import NoveltyState
from edgewatch.analysis.novelty.things import FarThing
from edgewatch.analysis.novelty.threshold import History
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.types import Floats, Item, Score

_LONGEST_STEP_SECONDS = 3600
_FOLDS_IN_ONE_DAY = 4
_MOSTLY = 0.75

Usable = Callable[[Times], NDArray[np.bool_]]
"""Says which of these Unix times a sample may be compared with."""


@dataclass(frozen=True, eq=False)
class Measurement:
    """One sample, measured against the reference."""

    sample: EmbeddedSample
    exact: Floats | None
    """Its cells before they were rounded to bytes. They take four times the memory, so they are not kept."""
    distances: Distances
    gauge: Gauge
    ordinary: list[EmbeddedSample]
    """The frames that it was compared with, nearest-looking first."""
    since: datetime
    """The earliest sample that `distances.earlier` covers."""
    movers: NDArray[np.float64]
    """A row for each thing that moves in it."""

    @property
    def vectors(self) -> Floats:
        return self.sample.vectors() if self.exact is None else self.exact


@dataclass(frozen=True, eq=False)
class Observation:
    """What novelty makes of one sample."""

    score: Score
    light: str
    items: list[Item] = field(default_factory=list)
    """The far items that there is news of."""
    absorbed: list[str] = field(default_factory=list)
    """Items that have lasted a week, and are due a `normal` verdict."""
    things: tuple[FarThing, ...] = ()
    """The far things that are in view now, but for those marked as nothing."""


class Scorer:
    def __init__(
        self, camera: CameraSettings, settings: Settings, grid: Grid, state: NoveltyState, parameters: NoveltyParameters
    ) -> None:
        self.state, self.grid, self.parameters = state, grid, parameters
        self.watched = watched_cells(grid, camera.unwatched)
        self.calendar = Calendar(settings, camera.indoor)
        self.reference = Reference(state.entries, self.calendar, grid, parameters)
        self.time: datetime | None = None
        """The last sample's."""
        self._items_per_day = camera.items_per_day
        self._gauge: tuple[float, Gauge] | None = None

    def warm(self) -> None:
        """Work out now what the first sample would wait for, while no video is piling up."""
        self.gauge()
        for entry in self.state.entries:
            _ = entry.sample.signature

    def grow_older(self, time: datetime) -> float:
        """Count a sample, and return the seconds of watching that it stands for."""
        seconds = min(abs((time - (self.time or time)).total_seconds()), _LONGEST_STEP_SECONDS)
        self.time = time
        self.state.age_seconds += seconds
        self.state.samples += 1
        return seconds

    def not_close_to(self, time: datetime, nor: Collection[datetime] = ()) -> Usable:
        close = min(self.parameters.learning.close_in_time, timedelta(seconds=self.state.age_seconds / 4))
        barred = [other.timestamp() for other in nor]
        return lambda times: (np.abs(times - time.timestamp()) >= close.total_seconds()) & ~np.isin(times, barred)

    def measure(
        self,
        sample: EmbeddedSample,
        vectors: Floats,
        movers: Movers | None = None,
        usable: Usable = np.isfinite,
        *,
        earlier_days: bool = False,
    ) -> Measurement:
        """Measure a sample on its own, so nothing in it counts as lasting."""
        entries = [entry for entry, fits in self._entries(usable) if fits or entry.accepted]
        neighbours = self.reference.neighbours(sample, entries, earlier_days=earlier_days)
        rows = np.empty((0, COLUMNS))
        if neighbours is None or not self.watched.any():
            nothing = np.zeros(self.watched.shape, np.float32)
            distances = Distances(nothing, nothing, nothing, 0.0, np.ones_like(self.watched))
            return Measurement(sample, vectors, distances, self.gauge(), [], sample.time, rows)
        distances = replace(neighbours.distances(sample, vectors, self.watched), earlier=0.0)
        if movers:
            rows = mover_rows(sample.time, movers, distances.anywhere[self.grid.cells_at(movers.cells_xy)])
            distances = replace(distances, motion=self._motion(movers, rows, usable))
            rows = rows[self.watched[self.grid.cells_at(movers.xy)]]
        return Measurement(sample, vectors, distances, self.gauge(), neighbours.for_cells, sample.time, rows)

    def learn_motion(self, measured: Measurement) -> None:
        if len(measured.movers):
            self.state.movers = learnt(self.state.movers, measured.movers, self.parameters.motion)

    def gauge(self) -> Gauge:
        history = self.state.history
        block = history.blocks[-1].start if history.blocks else 0.0
        if self._gauge is None or self._gauge[0] != block:
            variety = max((entry.sample.variety for entry in self.state.entries), default=0.0)
            thresholds = history.thresholds(variety, self._items_per_day, self.parameters.threshold)
            self._gauge = block, Gauge(thresholds, self.grid)
        return self._gauge[1]

    def calibrate(self, movers: NDArray[np.float64] | None = None) -> None:
        """Start the history afresh from the reference itself: each entry against those of other days or hours.

        `movers` are the entries' own, where more of them are known than the few that were kept as usual.
        """
        state, history = self.state, History()
        movers = state.movers if movers is None else movers
        samples = sorted((entry.sample for entry in state.entries), key=lambda sample: sample.time)
        times = np.array([sample.time.timestamp() for sample in samples])
        starts = _fold_starts(times) if len(samples) > 1 else times[:0]
        for sample, seconds in zip(samples, times, strict=True):
            fold = np.searchsorted(starts, seconds, "right")

            def elsewhen(others: Times, fold: np.intp = fold) -> NDArray[np.bool_]:
                return np.asarray(np.searchsorted(starts, others, "right") != fold)

            entries = [entry for entry, fits in self._entries(elsewhen) if fits]
            if self.watched.any() and (neighbours := self.reference.neighbours(sample, entries)):
                levels = neighbours.distances(sample, sample.vectors(), self.watched).levels
                own = movers[np.abs(movers[:, SECONDS] - seconds) < 1e-3]
                levels[MOTION] = self._unusualness(own, elsewhen).max(initial=0)
                history.record(sample.time, levels * self.parameters.threshold.later_over_own, state.age_seconds)
        state.history, self._gauge = history, None

    def _entries(self, usable: Usable) -> list[tuple[Entry, bool]]:
        times = np.array([entry.sample.time.timestamp() for entry in self.state.entries])
        return list(zip(self.state.entries, usable(times).tolist(), strict=True))

    def _unusualness(self, rows: NDArray[np.float64], usable: Usable) -> Floats:
        known = self.state.movers
        return unusualness(rows, known[usable(known[:, SECONDS])], self.parameters.motion)

    def _motion(self, movers: Movers, rows: NDArray[np.float64], usable: Usable) -> Floats:
        """Return (rows, columns) of how unusually each cell moves."""
        levels, centres = self._unusualness(rows, usable), self.grid.cells_at(movers.xy)
        levels *= self.watched[centres]
        for event in self.state.motion_events:
            if event.accepted_by:
                is_alike = levels <= self.parameters.learning.accepted_motion_margin * event.level
                levels[is_alike & self.grid.mask([event.path])[centres]] = 0
        motion = np.zeros(self.watched.shape, np.float32)
        np.maximum.at(motion, self.grid.cells_at(movers.cells_xy), levels[movers.owners])
        return motion * self.watched


def _fold_starts(times: Times) -> Times:
    """Cut sorted times into days, or into a few equal parts where one day holds nearly all."""
    days = ((times - times[0]) // 86400).astype(int)
    if np.bincount(days).max() <= _MOSTLY * len(days):
        return np.asarray(times[0] + 86400.0 * np.unique(days)[1:])
    return times[np.arange(1, _FOLDS_IN_ONE_DAY) * len(times) // _FOLDS_IN_ONE_DAY]
