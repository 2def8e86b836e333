"""Searching history by words or by a boxed example."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
from sqlalchemy import select

from edgewatch.core.geometry import box_areas, intersections
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Box, Floats, Picture, Size
from edgewatch.errors import EdgewatchError
from edgewatch.history.indexing import forget_masked_regions, region_index
from edgewatch.history.regions import square_around
from edgewatch.inference.text_image import TextImageModel
from edgewatch.storage.database.history import picture_id
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import RegionRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.vectors.regions import RegionFilter

LONGEST_WORDS = 200
MOST_VISITS = 100
_REGIONS_A_VISIT = 8
_VISIT_GAP = timedelta(hours=1)


@dataclass(frozen=True)
class Sighting:
    """A region of a history picture that matches."""

    picture_id: str
    camera: str
    time: datetime
    size_wh: Size
    xyxy: Box
    label: str | None
    score: float


@dataclass
class Visit:
    """Sightings in one place of one camera that follow each other closely, the best first."""

    sightings: list[Sighting] = field(default_factory=list)

    @property
    def best(self) -> Sighting:
        return self.sightings[0]

    @property
    def span(self) -> tuple[datetime, datetime]:
        times = [sighting.time for sighting in self.sightings]
        return min(times), max(times)

    def takes(self, sighting: Sighting) -> bool:
        if sighting.camera != self.best.camera:
            return False
        (first, last), boxes = self.span, [sighting.xyxy, self.best.xyxy]
        if not first - _VISIT_GAP <= sighting.time <= last + _VISIT_GAP:
            return False
        return bool(intersections(*boxes).item() > 0.3 * box_areas(boxes).min())


def words_vector(model: TextImageModel, words: str) -> Floats:
    if not 0 < len(words := " ".join(words.split())) <= LONGEST_WORDS:
        raise EdgewatchError(f"Say what to search for, in up to {LONGEST_WORDS} characters.")
    return np.asarray(model.embed_phrases([f"a photo of {words}."], remember=False)[0])


def example_vector(model: TextImageModel, picture: Picture, xyxy: Box) -> Floats:
    return np.asarray(model.embed_pictures([cropped(picture, square_around(xyxy, picture.size_wh))])[0])


def search(store: Store, query: Floats, among: RegionFilter, count: int) -> list[Visit]:
    """The `count` visits that match best. There are always some, however poorly they match."""
    forget_masked_regions(store)
    ids, scores = region_index(store).search(query, count * _REGIONS_A_VISIT, among)
    columns = (
        RegionRow.id,
        RegionRow.xyxy,
        RegionRow.label,
        MediaRow.key,
        MediaRow.camera,
        MediaRow.time,
        MediaRow.details,
    )
    with store.reading() as session:
        found = session.execute(select(*columns).join_from(RegionRow, MediaRow).where(RegionRow.id.in_(ids.tolist())))
        rows = {row.id: row for row in found}
    visits: list[Visit] = []
    for region_id, score in zip(ids.tolist(), scores.tolist(), strict=True):
        if row := rows.get(region_id):
            size_wh = tuple(row.details["size_wh"])
            sighting = Sighting(picture_id(row.key), row.camera, row.time, size_wh, tuple(row.xyxy), row.label, score)
            visit = next((visit for visit in visits if visit.takes(sighting)), None)
            if visit is None and len(visits) < count:
                visits.append(Visit([sighting]))
            elif visit and all(other.picture_id != sighting.picture_id for other in visit.sightings):
                visit.sightings.append(sighting)
    return visits
