"""Doubts are the tracks that the detector is unsure of. Each is raised once, however long it stays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np

from edgewatch.analysis.tracking.tracker import Track
from edgewatch.core.types import Detections, Floats

NEAR_THE_THRESHOLD = "the detector is unsure whether it is there"
TWO_CLASSES = "the detector is torn between two classes"
FLICKER = "its box comes and goes"


@dataclass(frozen=True)
class DoubtParameters:
    band_share: float = 0.35
    """How near the confidence threshold is near, as a share of the way from it to 0 or to 1."""
    close_second_ratio: float = 0.6
    fewest_flips: int = 4
    most_flips: int = 7
    settled_after: timedelta = timedelta(hours=26)
    """This is over a day, because a parked thing may be doubtful only at night."""


@dataclass(frozen=True)
class Doubt:
    track: Track
    strength: float
    """Above 0, up to 1."""
    why: str


@dataclass(frozen=True)
class RaisedDoubt:
    item_id: str
    last_doubted: datetime


def find_doubts(
    tracked: Detections, threshold: float, tracks: Mapping[str, Track], parameters: DoubtParameters
) -> list[Doubt]:
    """Return the doubtful ones among these boxes, strongest first."""
    own = [tracks[track_id] for track_id in tracked.track_ids or () if track_id]
    strengths = {
        NEAR_THE_THRESHOLD: _nearness(tracked.confidence, threshold, parameters.band_share),
        TWO_CLASSES: _closeness_of_second(tracked, threshold, parameters.close_second_ratio),
        FLICKER: np.array([_flicker(track, parameters) for track in own]),
    }
    rows, causes = np.stack(list(strengths.values()), axis=1), list(strengths)
    doubts = [Doubt(track, float(row.max()), causes[row.argmax()]) for track, row in zip(own, rows, strict=True)]
    return sorted((doubt for doubt in doubts if doubt.strength > 0), key=lambda doubt: -doubt.strength)


def still_raised(
    raised: Mapping[str, RaisedDoubt],
    doubts: list[Doubt],
    time: datetime,
    tracks: Mapping[str, Track],
    parameters: DoubtParameters,
) -> dict[str, RaisedDoubt]:
    """Return the raised doubts, by track id, without those whose things are gone or have long been sure."""
    doubted = {doubt.track.id for doubt in doubts}
    # One car after another keeps a bay's track alive, and an old doubt must not hide a new one there.
    return {
        key: replace(one, last_doubted=time) if key in doubted else one
        for key, one in raised.items()
        if key in doubted or (key in tracks and abs(time - one.last_doubted) <= parameters.settled_after)
    }


def merit_of(doubts: list[Doubt]) -> float:
    """The strongest doubt counts most, and more of them make a frame worth more."""
    return sum(doubt.strength / 2**place for place, doubt in enumerate(doubts))


def _nearness(confidence: Floats, threshold: float, band_share: float) -> Floats:
    reach = band_share * np.where(confidence < threshold, threshold, max(1 - threshold, 1e-6))
    return (1 - np.abs(confidence - threshold) / reach).clip(0)


def _closeness_of_second(found: Detections, threshold: float, close_ratio: float) -> Floats:
    if len(found.classes) < 2:
        return np.zeros(len(found), np.float32)
    second, first = np.sort(found.scores, axis=1)[:, -2:].T
    closeness = (second / np.maximum(first, 1e-6) - close_ratio) / (1 - close_ratio)
    return np.where(first + second >= threshold, closeness.clip(0), 0)


def _flicker(track: Track, parameters: DoubtParameters) -> float:
    flips = sum(before != after for before, after in pairwise(track.confident))
    return flips / parameters.most_flips if flips >= parameters.fewest_flips else 0.0
