"""Boxes that the detector is unsure of, followed over time so that a parked one is raised once."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np

from edgewatch.core.geometry import iou
from edgewatch.core.types import Box, Detections, Floats

NEAR_THE_CUT = "the detector is unsure whether it is there"
TWO_CLASSES = "the detector is torn between two classes"
FLICKER = "its box comes and goes"

_BAND = 0.35
"""How near the cut is near, as a share of the way from the cut to 0 or to 1."""
_CLOSE_SECOND = 0.6
_LOOKS_KEPT = 8
_FLIPS = 4
_SAME_PLACE = 0.5
_MEMORY = timedelta(minutes=10)
_SETTLED_AFTER = timedelta(hours=26)
"""Over a day, because a parked thing may be doubtful only at night."""
_MOST_TRACKS = 500


@dataclass
class Track:
    """A box that stays in one place."""

    xyxy: Box
    last_seen: datetime
    confident: list[bool] = field(default_factory=list)
    """Over the last few looks."""
    missed: int = 0
    item_id: str | None = None
    last_doubted: datetime | None = None


@dataclass(frozen=True)
class Doubt:
    track: Track
    strength: float
    """Above 0, up to 1."""
    why: str


@dataclass
class DoubtWatch:
    tracks: list[Track] = field(default_factory=list)
    model: str | None = None
    """Whose doubts these are."""

    def look(self, time: datetime, detections: Detections, cut: float) -> list[Doubt]:
        """The doubtful boxes of a new look, strongest first. Set `item_id` on the tracks that were raised."""
        tracks = self._follow(time, detections, cut)
        causes = (NEAR_THE_CUT, TWO_CLASSES, FLICKER)
        flicker = np.array([_flicker(track) for track in tracks])
        strengths = np.stack([_near_the_cut(detections, cut), _two_classes(detections, cut), flicker], axis=1)
        doubts = [
            Doubt(track, float(row.max()), causes[row.argmax()])
            for track, row in zip(tracks, strengths, strict=True)
            if row.max() > 0
        ]
        for doubt in doubts:
            doubt.track.last_doubted = time
        for track in self.tracks:
            # One car after another keeps a bay's track alive, and an old doubt must not hide a new one there.
            if track.last_doubted and abs(time - track.last_doubted) > _SETTLED_AFTER:
                track.item_id = None
        return sorted(doubts, key=lambda doubt: -doubt.strength)

    def hold(self, time: datetime) -> None:
        """The picture is unchanged, so what was there still is."""
        for track in self.tracks:
            if not track.missed:
                track.last_seen = time

    def raised(self) -> dict[str, datetime]:
        """The items whose boxes are still remembered, with when they were last seen."""
        return {t.item_id: t.last_seen for t in sorted(self.tracks, key=lambda t: t.last_seen) if t.item_id}

    def _follow(self, time: datetime, detections: Detections, cut: float) -> list[Track]:
        """The track of each box."""
        overlaps = iou(detections.xyxy, [track.xyxy for track in self.tracks])
        for track in self.tracks:
            track.missed += 1
        confidence, found = detections.confidence, {}
        for index in np.argsort(-confidence):
            box = tuple(detections.xyxy[index].tolist())
            if overlaps.size and overlaps[index, nearest := overlaps[index].argmax()] > _SAME_PLACE:
                track = self.tracks[nearest]
                overlaps[:, nearest] = 0
            else:
                self.tracks.append(track := Track(box, time))
            # The box of a raised track stays put, or it would wander off with whatever passes over it.
            track.xyxy = track.xyxy if track.item_id else box
            track.last_seen, track.missed = time, 0
            track.confident = [*track.confident[1 - _LOOKS_KEPT :], bool(confidence[index] >= cut)]
            found[index] = track
        for track in self.tracks:
            if track.missed:
                track.confident = [*track.confident[1 - _LOOKS_KEPT :], False]
        remembered = [track for track in self.tracks if _is_remembered(track, time)]
        self.tracks = sorted(remembered, key=lambda track: (track.item_id is None, track.missed))[:_MOST_TRACKS]
        return [found[index] for index in range(len(detections))]


def merit_of(doubts: list[Doubt]) -> float:
    """The strongest doubt counts most, and more of them make a frame worth more."""
    return sum(doubt.strength / 2**place for place, doubt in enumerate(doubts))


def _is_remembered(track: Track, time: datetime) -> bool:
    if track.item_id:
        return track.missed < _LOOKS_KEPT or abs(time - track.last_seen) < _MEMORY
    return track.missed < 3


def _near_the_cut(detections: Detections, cut: float) -> Floats:
    confidence = detections.confidence
    reach = _BAND * np.where(confidence < cut, cut, max(1 - cut, 1e-6))
    return (1 - np.abs(confidence - cut) / reach).clip(0)


def _two_classes(detections: Detections, cut: float) -> Floats:
    if len(detections.classes) < 2:
        return np.zeros(len(detections), np.float32)
    second, first = np.sort(detections.scores, axis=1)[:, -2:].T
    closeness = (second / np.maximum(first, 1e-6) - _CLOSE_SECOND) / (1 - _CLOSE_SECOND)
    return np.where(first + second >= cut, closeness.clip(0), 0)


def _flicker(track: Track) -> float:
    flips = sum(before != after for before, after in pairwise(track.confident))
    return flips / (_LOOKS_KEPT - 1) if flips >= _FLIPS else 0.0
