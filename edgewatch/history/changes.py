"""Finding the moments at which one area of a camera's view changed.

Light comes back and things do not. So a moment is a strong change if what the area looked like after it was never
seen before it, or what it looked like before is never seen again.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from edgewatch.core.pictures import cropped
from edgewatch.core.types import Box, Floats
from edgewatch.history.regions import local_contrast
from edgewatch.history.timeline import Moment
from edgewatch.storage.database.history import history_pictures, picture_id
from edgewatch.storage.database.store import Store

_MOST_PICTURES = 800
"""Of a longer history an even choice is compared, and each change is then narrowed down among the rest."""
_PATCH_WH = (24, 24)
_NEIGHBOURS = (1, 4, 16)
"""How many pictures on each side speak for a moment. The more of these agree, the longer the change lasted."""
_RETURNING = 0.25
"""The weight of a plain difference between the two sides, by which a gate that opens every day is also found."""
_WEAKEST = 0.03


@dataclass(frozen=True)
class AreaChange:
    before: Moment
    after: Moment
    strength: float
    """From 0 to about 1."""


def area_changes(
    store: Store, camera: str, xyxy: Box, since: datetime | None = None, until: datetime | None = None, count: int = 10
) -> list[AreaChange]:
    """The strongest first."""
    with store.reading() as session:
        pictures = history_pictures(session, camera, since, until)
    chosen = np.linspace(0, len(pictures) - 1, min(len(pictures), _MOST_PICTURES)).round().astype(int).tolist()
    places, patches = _patches(store, pictures, chosen, xyxy)
    if len(places) < 2:
        return []
    changes = []
    for gap, strength in _strongest(_distances(patches), count):
        first, last = places[gap], places[gap + 1]
        if last - first > 1:
            between, inner = _patches(store, pictures, range(first, last + 1), xyxy)
            sides = patches[max(0, gap - _NEIGHBOURS[-1]) : gap + 1], patches[gap + 1 : gap + _NEIGHBOURS[-1] + 2]
            was, became = (_distances(inner, side).min(axis=1) for side in sides)
            split = int(np.cumsum(became - was)[:-1].argmax())
            first, last = between[split : split + 2]
        before, after = (Moment(picture_id(pictures[place][0]), pictures[place][1]) for place in (first, last))
        changes.append(AreaChange(before, after, round(strength, 3)))
    return changes


def _patches(
    store: Store, pictures: Sequence[tuple[str, datetime]], places: Sequence[int], xyxy: Box
) -> tuple[list[int], Floats]:
    """The places of those pictures that can be read, and the area's pattern in each as a row."""
    side = round(max(_PATCH_WH) / min(xyxy[2] - xyxy[0], xyxy[3] - xyxy[1]))

    def patch(place: int) -> Floats | None:
        try:
            area = cropped(store.pictures.picture(pictures[place][0], side), xyxy)
        except (FileNotFoundError, ValueError):
            return None
        return local_contrast(area.luma(_PATCH_WH).astype(np.float32), 3).ravel()

    with ThreadPoolExecutor(4) as pool:
        read = {place: row for place, row in zip(places, pool.map(patch, places), strict=True) if row is not None}
    return list(read), np.array(list(read.values()))


def _distances(first: Floats, second: Floats | None = None) -> Floats:
    """Between rows: near 0 for the same pattern or for two flat ones, and near 1 for unrelated patterns."""
    second = first if second is None else second
    energy = (first**2).mean(axis=1)[:, None] + (second**2).mean(axis=1)[None]
    return np.asarray((energy - 2 * first @ second.T / first.shape[1]) / (energy + 0.2))


def _strongest(distances: Floats, count: int) -> list[tuple[int, float]]:
    """The gaps, each named by the picture before it, and their strengths."""
    total = len(distances)
    apart = distances + np.diag(np.full(total, np.inf))
    # For each picture, its nearest among those up to a gap, and among those from the gap on.
    up_to = np.minimum.accumulate(apart, axis=1)
    from_on = np.minimum.accumulate(apart[:, ::-1], axis=1)[:, ::-1]
    nearest = apart.min(axis=1) if total > 2 else np.zeros(total)
    strengths = np.zeros(total - 1)
    for gap in range(total - 1):
        for width in _NEIGHBOURS:
            before, after = slice(max(0, gap + 1 - width), gap + 1), slice(gap + 1, gap + 1 + width)
            gone, new = from_on[before, gap + 1] - nearest[before], up_to[after, gap] - nearest[after]
            across = distances[before, after]
            plain = across.min(axis=0).mean() + across.min(axis=1).mean()
            strengths[gap] += ((gone.sum() + new.sum()) / width + _RETURNING * plain) / (2 * len(_NEIGHBOURS))
    padded = np.pad(strengths, 1)
    is_peak = (strengths >= padded[:-2]) & (strengths >= padded[2:])
    # In a short history, or around a thing seen once, two gaps in a row can both be changes.
    is_peak |= np.diag(distances, 1) > 0.5 * np.diag(distances, 1).max()
    peaks = [gap for gap in np.argsort(-strengths).tolist() if is_peak[gap] and strengths[gap] > _WEAKEST]
    return [(gap, float(strengths[gap])) for gap in peaks[:count]]
