"""Searching history by words or by a boxed example."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from sqlalchemy import select

from edgewatch.core.geometry import box_areas, intersections, to_pixels
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Box, Floats, Picture, Size
from edgewatch.errors import EdgewatchError
from edgewatch.history.indexing import forget_masked_regions, region_index
from edgewatch.history.questions import picture_size
from edgewatch.history.regions import square_around
from edgewatch.inference.text_image import TextImageModel
from edgewatch.storage.database.history import picture_id
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import RegionRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.vectors.regions import RegionFilter

LONGEST_WORDS = 200
MOST_VISITS = 100
_PHRASINGS = ("{}", "a photo of {}.", "a security camera picture of {}.")
_REGIONS_A_VISIT = 8
_VISIT_GAP = timedelta(hours=1)
_SAME_PLACE = 0.3
"""The share of the smaller box that two must have in common."""


@dataclass(frozen=True)
class Match:
    """A region of a history picture that matches."""

    picture_id: str
    time: datetime
    xyxy: Box
    """In pixels of the visit's `size_wh`."""
    label: str | None
    score: float


@dataclass
class Visit:
    """Matches in one place of one camera that follow each other closely, the best first."""

    camera: str
    size_wh: Size
    since: datetime
    until: datetime
    matches: list[Match]

    def takes(self, camera: str, match: Match) -> bool:
        if camera != self.camera or not self.since - _VISIT_GAP <= match.time <= self.until + _VISIT_GAP:
            return False
        boxes = [match.xyxy, self.matches[0].xyxy]
        return bool(intersections(*boxes).item() > _SAME_PLACE * box_areas(boxes).min())

    def add(self, match: Match) -> None:
        self.since, self.until = min(self.since, match.time), max(self.until, match.time)
        if all(other.picture_id != match.picture_id for other in self.matches):
            self.matches.append(match)


def words_vector(model: TextImageModel, words: str) -> Floats:
    if not 0 < len(words := " ".join(words.split())) <= LONGEST_WORDS:
        raise EdgewatchError(f"Say what to search for, in up to {LONGEST_WORDS} characters.")
    vector = model.embed_phrases([phrasing.format(words) for phrasing in _PHRASINGS], remember=False).mean(axis=0)
    return np.asarray(vector / np.linalg.norm(vector))


def example_vector(model: TextImageModel, picture: Picture, xyxy: Box) -> Floats:
    return np.asarray(model.embed_pictures([cropped(picture, square_around(xyxy, picture.size_wh))])[0])


def search(store: Store, query: Floats, among: RegionFilter, count: int) -> list[Visit]:
    """The `count` visits that match best. There are always some, however poorly they match."""
    forget_masked_regions(store)
    ids, scores = region_index(store).search(query, count * _REGIONS_A_VISIT, among)
    columns = RegionRow.id, RegionRow.xyxy, RegionRow.label, MediaRow.key, MediaRow.camera, MediaRow.time
    with store.reading() as session:
        found = session.execute(select(*columns).join_from(RegionRow, MediaRow).where(RegionRow.id.in_(ids.tolist())))
        rows = {row.id: row for row in found}
        sizes = {camera: picture_size(session, camera) for camera in {row.camera for row in rows.values()}}
    visits: list[Visit] = []
    for region_id, score in zip(ids.tolist(), scores.tolist(), strict=True):
        if row := rows.get(region_id):
            xyxy = tuple(to_pixels(row.xyxy, sizes[row.camera])[0].round().tolist())
            match = Match(picture_id(row.key), row.time, xyxy, row.label, round(score, 4))
            if visit := next((visit for visit in visits if visit.takes(row.camera, match)), None):
                visit.add(match)
            elif len(visits) < count:
                visits.append(Visit(row.camera, sizes[row.camera], row.time, row.time, [match]))
    return visits
