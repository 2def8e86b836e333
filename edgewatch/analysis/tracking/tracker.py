"""The tracker says which box of one sample is the same thing as which box of the last."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from edgewatch.core.geometry import as_boxes, box_areas, intersections, iou
from edgewatch.core.types import Box, Detections, Floats, new_id

DETECTOR, NOVELTY = "detector", "novelty"
"""These are sources of boxes. Each source answers at its own pace, and says nothing of another's tracks."""


@dataclass(frozen=True)
class TrackerParameters:
    same_place_iou: float = 0.5
    longest_step_box_lengths: float = 1.0
    """A thing may move this far between two samples, measured by its own longer side."""
    most_missed_samples: int = 2
    remembered_samples: int = 8
    """A track's history is this long. A kept track also outlives this many misses, and `kept_for`."""
    kept_for: timedelta = timedelta(minutes=10)
    same_arrival: timedelta = timedelta(seconds=5)
    """A far region is a detected thing only if both came this close in time. A passer-by is not the bag behind him."""
    least_shared_area: float = 0.5
    """Two boxes show one thing if they share this much of the smaller one."""
    greatest_area_ratio: float = 10.0
    """A change of the whole scene is not the car within it."""
    most_tracks: int = 500


@dataclass
class Track:
    """One thing followed over samples, whether or not a detector knows its class."""

    source: str
    xyxy: Box
    first_seen: datetime
    last_seen: datetime
    still_since: datetime
    label: str = ""
    confident: list[bool] = field(default_factory=list)
    """Whether its box was confident in each of the last few samples."""
    missed: int = 0
    far_id: str | None = None
    """The track of the far region that shows the same thing."""
    id: str = field(default_factory=new_id)


class Tracker:
    def __init__(self, tracks: Iterable[Track] = (), parameters: TrackerParameters | None = None) -> None:
        self.tracks = {track.id: track for track in tracks}
        self._parameters = parameters or TrackerParameters()

    def update(
        self, time: datetime, found: Detections, threshold: float, source: str = DETECTOR, keep: Container[str] = ()
    ) -> Detections:
        """Return the boxes with their track ids. The tracks in `keep` are remembered for longer while unseen."""
        own = [track for track in self.tracks.values() if track.source == source]
        if not own and not len(found):
            return replace(found, track_ids=())
        is_confident = found.confidence >= threshold
        ids = self._match(found, is_confident, own)
        for track in own:
            track.missed += 1
            track.confident = [*track.confident[1 - self._parameters.remembered_samples :], False]
        for track_id, edges, label, confident in zip(ids, found.xyxy.tolist(), found.labels, is_confident, strict=True):
            box = tuple(edges)
            track = self.tracks.setdefault(track_id, Track(source, box, time, time, time, label, [False], id=track_id))
            if track.xyxy != box and iou(box, track.xyxy).item() <= self._parameters.same_place_iou:
                track.still_since = time
            track.xyxy, track.label, track.last_seen, track.missed = box, label, time, 0
            track.confident[-1] = bool(confident)
        self._forget(time, source, keep, ids)
        self._join_far_regions()
        return replace(found, track_ids=tuple(ids))

    def hold(self, time: datetime, source: str = DETECTOR) -> None:
        """Note that the picture is unchanged, so what was there still is."""
        for track in self.tracks.values():
            if track.source == source and not track.missed:
                track.last_seen = time

    def among(self, track_ids: Iterable[str]) -> list[Track]:
        return [self.tracks[track_id] for track_id in track_ids if track_id in self.tracks]

    def same_things(self, track_ids: Iterable[str]) -> frozenset[str]:
        """Return these tracks together with those by which other sources know the same things."""
        ids = set(track_ids)
        pairs = [(track.id, track.far_id) for track in self.tracks.values() if track.far_id]
        return frozenset(ids.union(*(pair for pair in pairs if not ids.isdisjoint(pair))))

    def far_regions_at(self, xyxy: Floats | list[Box]) -> frozenset[str]:
        """Return the far regions in view that show what one of these boxes shows, whenever they came."""
        far = [track for track in self.tracks.values() if track.source == NOVELTY and not track.missed]
        is_same = self._show_one_thing(_boxes_of(far), as_boxes(xyxy)).sum(axis=1)
        return frozenset(track.id for track, same in zip(far, is_same, strict=True) if same)

    def _match(self, found: Detections, is_confident: NDArray[np.bool_], tracks: list[Track]) -> list[str]:
        """What stayed in place is matched first, and then what took a step."""
        ids = list(found.track_ids or [None] * len(found))
        free = [track for track in tracks if track.id not in ids]
        boxes, known = found.xyxy, _boxes_of(free)
        overlap = iou(boxes, known)
        # Of two boxes on one thing, the confident one carries its track on.
        stayed = np.where(overlap > self._parameters.same_place_iou, 1 - overlap + ~is_confident[:, None], np.inf)
        steps = np.abs(boxes[:, None] - known).max(axis=2)
        reach = self._parameters.longest_step_box_lengths * (known[:, 2:] - known[:, :2]).max(axis=1)
        walkers = np.array([track.label if track.confident[-1] else "" for track in free], str)
        may_step = is_confident[:, None] & (np.array(found.labels, str)[:, None] == walkers) & (steps < reach)
        taken = set()
        for costs in (stayed, np.where(may_step, steps, np.inf)):
            pairs = np.argwhere(np.isfinite(costs))
            for box, track in pairs[np.argsort(costs[tuple(pairs.T)], kind="stable")].tolist():
                if ids[box] is None and track not in taken:
                    ids[box] = free[track].id
                    taken.add(track)
        return [track_id or new_id() for track_id in ids]

    def _forget(self, time: datetime, source: str, keep: Container[str], seen: list[str]) -> None:
        limits = self._parameters

        def is_remembered(track: Track) -> bool:
            if track.id in keep:
                return track.missed < limits.remembered_samples or abs(time - track.last_seen) < limits.kept_for
            return track.missed <= limits.most_missed_samples

        unseen = [track for track in self.tracks.values() if track.source == source and track.missed]
        unseen.sort(key=lambda track: (track.id not in keep, track.missed))
        for place, track in enumerate(unseen, start=len(seen)):
            if place >= limits.most_tracks or not is_remembered(track):
                del self.tracks[track.id]

    def _join_far_regions(self) -> None:
        far = [track for track in self.tracks.values() if track.source == NOVELTY and not track.missed]
        if not far:
            return
        single = [track for track in self.tracks.values() if track.source != NOVELTY and not track.far_id]
        for box, region in np.argwhere(self._show_one_thing(_boxes_of(single), _boxes_of(far))).tolist():
            if abs(single[box].first_seen - far[region].first_seen) <= self._parameters.same_arrival:
                single[box].far_id = single[box].far_id or far[region].id

    def _show_one_thing(self, first: Floats, second: Floats) -> NDArray[np.bool_]:
        areas = box_areas(first)[:, None], box_areas(second)[None]
        smaller, larger, limits = np.minimum(*areas), np.maximum(*areas), self._parameters
        shares_most = intersections(first, second) > limits.least_shared_area * smaller
        return shares_most & (larger < limits.greatest_area_ratio * smaller)


def _boxes_of(tracks: list[Track]) -> Floats:
    return as_boxes([track.xyxy for track in tracks])
