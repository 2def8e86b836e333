"""A camera's bounded set of ordinary samples, spread over light and season."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid, Mask, look_distances, nearest_looking
from edgewatch.analysis.novelty.conditions import COMPARABLE, Calendar
from edgewatch.analysis.novelty.distance import (
    Distances,
    cell_distances,
    missing_distances,
    most_changed,
    scene_distance,
    with_passing_cells,
)
from edgewatch.analysis.novelty.parameters import DEFAULTS, NoveltyParameters
from edgewatch.core.types import Box, Floats

CAPACITY = 192
ANOTHER_DAY = timedelta(hours=12)

_SPREAD_IN_TIME = 0.06


@dataclass(eq=False)
class Entry:
    """One sample of the reference."""

    sample: EmbeddedSample
    kept_out: list[Box] = field(default_factory=list)
    """Parts of the frame that are not ordinary. Their cells come from another entry."""
    verdict_id: str | None = None
    """The verdict without which it would not be here, and whose undoing takes it out."""
    accepted: bool = False
    """A person's word put it here, so it counts at once."""


@dataclass(frozen=True, eq=False)
class NearestFrames:
    """The frames that one sample is judged against, nearest-looking first."""

    for_cells: list[EmbeddedSample]
    for_scene: list[EmbeddedSample]
    out_of_season: bool
    passing: list[NDArray[np.int8]] = field(default_factory=list)
    """What came and went in each of the other comparable frames."""
    parameters: NoveltyParameters = DEFAULTS

    def distances(self, sample: EmbeddedSample, vectors: Floats, watched: Mask) -> Distances:
        leeway = self.parameters.reference.other_season_leeway if self.out_of_season else 1
        scene = scene_distance(sample, vectors, self.for_scene, watched) / leeway
        anywhere, here = cell_distances(sample, vectors, self.for_cells, watched)
        if self.passing:
            anywhere = with_passing_cells(sample, anywhere, np.concatenate(self.passing))
        missing = missing_distances(sample, vectors, self.for_cells, self.parameters.reference)
        return Distances(anywhere, here, missing, scene, watched, parameters=self.parameters.distance)


class Reference:
    def __init__(
        self, entries: list[Entry], calendar: Calendar, grid: Grid, parameters: NoveltyParameters = DEFAULTS
    ) -> None:
        self.entries = entries
        self._all_parameters, self._parameters = parameters, parameters.reference
        self._calendar = calendar
        self._grid = grid
        self._passing: WeakKeyDictionary[EmbeddedSample, tuple[NDArray[np.intp], ...]] = WeakKeyDictionary()

    def neighbours(
        self, sample: EmbeddedSample, entries: list[Entry], *, earlier_days: bool = False
    ) -> NearestFrames | None:
        """Choose among `entries`. With `earlier_days` only other days judge the scene, so snow cannot creep in."""
        if not entries:
            return None
        other_days = [e for e in entries if e.accepted or abs(e.sample.time - sample.time) >= ANOTHER_DAY]
        for_scene = other_days if earlier_days and other_days else entries
        out_of_season = self._out_of_season(sample.time, for_scene)
        limits, time = self._parameters, sample.time
        # By the clock, dusk comes hours earlier or later in another season.
        gap = limits.other_season_reach if out_of_season and self._calendar.follows_the_clock_outdoors else COMPARABLE
        for_cells = self._comparable(time, entries, gap, limits.fewest_comparable_frames)
        for_cells = nearest_looking(sample, for_cells, CAPACITY)
        return NearestFrames(
            for_cells[: limits.cell_frames],
            nearest_looking(sample, self._comparable(time, for_scene, gap, limits.scene_frames), limits.scene_frames),
            out_of_season,
            [self._passing_cells(frame) for frame in for_cells[limits.cell_frames :] if limits.passing_cells],
            self._all_parameters,
        )

    def add(self, entry: Entry) -> None:
        kept_out, entry.kept_out = entry.kept_out, []
        self.entries.append(entry)
        self.keep_out(entry, kept_out)
        if len(self.entries) > CAPACITY:
            crowd = self._most_crowded(entry.sample.time)
            self.entries.remove(crowd[most_redundant([member.sample for member in crowd], self._calendar)])

    def keep_out(self, entry: Entry, boxes: Sequence[Box]) -> None:
        mask = self._grid.mask([*entry.kept_out, *boxes])
        if mask.mean() > 0.5:
            self.entries.remove(entry)
        elif (mask != self._grid.mask(entry.kept_out)).any():
            donors = nearest_looking(entry.sample, [other.sample for other in self.entries if other is not entry], 1)
            entry.sample = entry.sample.patched(mask, donors[0] if donors else None)
            entry.kept_out += boxes

    def keep_out_again(self) -> None:
        """Take what is not ordinary out of frames that were embedded afresh, whole."""
        entries, self.entries[:] = list(self.entries), []
        for entry in entries:
            self.add(entry)

    def withdraw(self, verdict_id: str) -> None:
        self.entries[:] = [entry for entry in self.entries if entry.verdict_id != verdict_id]

    def _passing_cells(self, frame: EmbeddedSample) -> NDArray[np.int8]:
        if frame not in self._passing:
            others = [entry.sample for entry in self.entries if entry.sample is not frame]
            alike = nearest_looking(frame, others, self._parameters.background_frames)
            self._passing[frame] = most_changed(frame, alike, self._parameters.passing_cells)
        return frame.cells[self._passing[frame]]

    def _comparable(self, time: datetime, entries: list[Entry], within: float, at_least: int) -> list[EmbeddedSample]:
        gaps = self._calendar.gaps(time, [entry.sample.time for entry in entries])
        gaps /= [self._parameters.accepted_reach if entry.accepted else 1 for entry in entries]
        limit = max(within, np.sort(gaps)[:at_least][-1])
        return [entry.sample for entry, gap in zip(entries, gaps, strict=True) if gap <= limit]

    def _out_of_season(self, time: datetime, entries: list[Entry]) -> bool:
        """Whether these conditions are known only from another time of year."""
        times = [entry.sample.time for entry in entries]
        days = np.array([(time - other).days % 365 for other in times])
        in_season = np.minimum(days, 365 - days) <= self._parameters.same_season_days
        known = in_season & (self._calendar.gaps(time, times) <= COMPARABLE)
        return bool(known.sum() < self._parameters.scene_frames and not in_season.all())

    def _most_crowded(self, now: datetime) -> list[Entry]:
        """The entries of the season and light that most exceed their share."""
        groups: dict[tuple[int, str], list[Entry]] = defaultdict(list)
        for entry in self.entries:
            condition = self._calendar.condition(entry.sample.time)
            groups[condition.season, "accepted" if entry.accepted else condition.band].append(entry)
        current, limits = self._calendar.condition(now).season, self._parameters

        def crowding(group: tuple[int, str]) -> float:
            season, band = group
            shares = {"accepted": limits.accepted_shares, "day": limits.daylight_shares}.get(band, 1)
            return len(groups[group]) / (shares * (limits.current_season_shares if season == current else 1))

        return groups[max(groups, key=crowding)]


def most_redundant(samples: Sequence[EmbeddedSample], calendar: Calendar) -> int:
    """The position of the earlier of the two that are most alike, in look and in conditions."""
    signatures, times = np.stack([sample.signature for sample in samples]), [sample.time for sample in samples]
    gaps = np.stack([calendar.gaps(time, times) for time in times])
    distances = look_distances(signatures, signatures) + _SPREAD_IN_TIME * gaps.clip(max=2 * COMPARABLE)
    np.fill_diagonal(distances, np.inf)
    return int(min(np.unravel_index(distances.argmin(), distances.shape)))
