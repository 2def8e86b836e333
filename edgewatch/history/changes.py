"""Finding the moments at which one area of a camera's view changed.

The history is split again and again where its two sides differ most, which is kernel change-point detection. The first
split is the plain one. Later ones would mostly find dusk and dawn, so they are weighted by how new the look after them
is and how final the look before: light comes back, and things do not. They also count for less where the whole
picture's brightness has changed.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from typing import Any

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
"""How many pictures on each side speak for a moment."""
_RETURNING = 0.02
"""The newness that every moment is given, by which a gate that opens each day is also found."""
_OTHER_LIGHT = 0.1
"""The step in the whole picture's brightness, as a logarithm, that halves a moment's weight."""
_LEAST_DISTANCE = 0.1
"""Between the pictures on either side of a change."""


@dataclass(frozen=True)
class AreaChange:
    before: Moment
    after: Moment


def area_changes(
    store: Store, camera: str, xyxy: Box, since: datetime | None = None, until: datetime | None = None, count: int = 10
) -> list[AreaChange]:
    """The moments at which that area changed, the strongest first."""
    with store.reading() as session:
        pictures = history_pictures(session, camera, since, until)
    chosen = np.linspace(0, len(pictures) - 1, min(len(pictures), _MOST_PICTURES)).round().astype(int).tolist()
    places, patches, brightness = _patches(store, pictures, chosen, xyxy)
    if len(places) < 2:
        return []
    changes, gaps = [], _strongest(_distances(patches), brightness, count)
    for gap in gaps:
        first, last = places[gap], places[gap + 1]
        if last - first > 1:
            between, inner, _ = _patches(store, pictures, range(first, last + 1), xyxy)
            start = max([-1, *(other for other in gaps if other < gap)]) + 1
            end = min([len(patches), *(other for other in gaps if other > gap)]) + 1
            sides = patches[start : gap + 1], patches[gap + 1 : end]
            was, became = (_distances(inner, side).min(axis=1) for side in sides)
            split = int(np.cumsum(became - was)[:-1].argmax())
            first, last = between[split : split + 2]
        before, after = (Moment(picture_id(pictures[place][0]), pictures[place][1]) for place in (first, last))
        changes.append(AreaChange(before, after))
    return changes


def _patches(
    store: Store, pictures: Sequence[tuple[str, datetime]], places: Sequence[int], xyxy: Box
) -> tuple[list[int], Floats, Floats]:
    """The places of those pictures that can be read, the area's pattern in each as a row, and their brightness."""
    side = round(max(_PATCH_WH) / min(xyxy[2] - xyxy[0], xyxy[3] - xyxy[1]))
    loaders = store.pictures.loaders((pictures[place][0] for place in places), side)

    def patch(place: int) -> tuple[Floats, float] | None:
        try:
            picture = loaders[pictures[place][0]]()
        except (KeyError, FileNotFoundError, ValueError):
            return None
        area = cropped(picture, xyxy).luma(_PATCH_WH).astype(np.float32)
        return local_contrast(area, 3).ravel(), float(picture.bgr()[::8, ::8].mean())

    with ThreadPoolExecutor(4) as pool:
        read = {place: row for place, row in zip(places, pool.map(patch, places), strict=True) if row is not None}
    return list(read), np.array([row for row, _ in read.values()]), np.array([light for _, light in read.values()])


def _distances(first: Floats, second: Floats | None = None) -> Floats:
    """Between rows: near 0 for the same pattern or for two flat ones, and near 1 for unrelated patterns."""
    second = first if second is None else second
    energy = (first**2).mean(axis=1)[:, None] + (second**2).mean(axis=1)[None]
    return np.asarray((energy - 2 * first @ second.T / first.shape[1]) / (energy + 0.2))


def _strongest(distances: Floats, brightness: Floats, count: int) -> list[int]:
    """The gaps between pictures, each named by the picture before it."""
    total, weights = len(distances), (_newness(distances) + _RETURNING) ** 2
    weights /= 1 + (np.diff(np.log1p(brightness)) / _OTHER_LIGHT) ** 2
    sums = np.pad(distances.astype(float).cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))

    def scatter(start: Any, end: Any) -> Any:
        return (sums[end, end] - 2 * sums[start, end] + sums[start, start]) / (end - start)

    bounds, gains = np.array([0, total]), dict[int, float]()
    free = np.flatnonzero(np.diag(distances, 1) > _LEAST_DISTANCE) + 1
    while len(free) and len(gains) < count:
        start, end = bounds[(places := np.searchsorted(bounds, free)) - 1], bounds[places]
        gain = (scatter(start, end) - scatter(start, free) - scatter(free, end)) * (weights[free - 1] if gains else 1)
        best = int(gain.argmax())
        gains[int(free[best]) - 1] = gain[best] if gains else np.inf
        bounds, free = np.insert(bounds, places[best], free[best]), np.delete(free, best)
    return sorted(gains, key=gains.__getitem__, reverse=True)


def _newness(distances: Floats) -> Floats:
    """For each gap, how much worse the pictures near it are matched across it than by their best match of all."""
    apart = distances + np.diag(np.full(len(distances), np.inf))
    up_to = np.minimum.accumulate(apart, axis=1)
    from_on = np.minimum.accumulate(apart[:, ::-1], axis=1)[:, ::-1]
    nearest, newness = apart.min(axis=1), np.zeros(len(distances) - 1)
    for gap, width in product(range(len(newness)), _NEIGHBOURS):
        before, after = slice(max(0, gap + 1 - width), gap + 1), slice(gap + 1, gap + 1 + width)
        gone, new = from_on[before, gap + 1] - nearest[before], up_to[after, gap] - nearest[after]
        newness[gap] += (gone.sum() + new.sum()) / (2 * width * len(_NEIGHBOURS))
    return newness
