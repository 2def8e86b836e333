"""Embedding the regions of history pictures for search, in the machine's idle time."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from edgewatch.config import Settings
from edgewatch.core.geometry import Outline, intersections
from edgewatch.core.machine import usable_cores
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Picture
from edgewatch.history.keeping import BYTES_A_DAY
from edgewatch.history.regions import LabelledSquare, choose_regions
from edgewatch.inference.text_image import TextImageModel, load_siglip, siglip_status
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.history import IS_HISTORY, pictures_between
from edgewatch.storage.database.masks import camera_masks, stored_masks
from edgewatch.storage.database.settings import get_site_setting, set_site_setting
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import RegionRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.vectors.blocks import blocks_of, delete_blocks
from edgewatch.storage.vectors.pgvector_index import PgvectorIndex
from edgewatch.storage.vectors.regions import RegionIndex, packed

_BUSY_SHARE = 0.7
"""Of the cores. While the rest of this process or the machine uses more, indexing all but waits."""
_REST_SECONDS = 30
"""Between looks while there is nothing to do, and between pictures on a machine that is never idle."""
_BYTES_A_SECOND = 1.25 * BYTES_A_DAY / 86400
"""For each camera. This is a little faster than history can grow, so it keeps up and spreads bursts of pictures out."""
_LONGEST_PAUSE_SECONDS = _HURRY_SECONDS = 600
_PICTURES_A_CATCH_UP = 40
_WAITING = IS_HISTORY, ~MediaRow.indexed
_MASKED = "indexed masks"


@dataclass(frozen=True)
class IndexProgress:
    pictures: int
    waiting: int
    """How many of them search cannot find yet."""


@lru_cache(maxsize=1)
def region_index(store: Store) -> RegionIndex:
    """pgvector where the database has it, and else FAISS."""
    if store.engine.name == "postgresql" and (shared := PgvectorIndex.open(store)):
        return shared
    from edgewatch.storage.vectors.faiss_index import FaissIndex

    return FaissIndex(store)


def index_progress(session: Session, camera: str | None = None) -> IndexProgress:
    cameras = [camera] if camera else session.scalars(select(CameraRow.name)).all()
    count = select(func.count()).where(MediaRow.camera.in_(cameras))
    return IndexProgress(session.scalar(count.where(IS_HISTORY)) or 0, session.scalar(count.where(*_WAITING)) or 0)


class Interest:
    """Says whether somebody has lately looked at history in this process, and so may be about to search."""

    def __init__(self) -> None:
        self._until = 0.0

    def show(self) -> None:
        self._until = time.monotonic() + _HURRY_SECONDS

    def __bool__(self) -> bool:
        return time.monotonic() < self._until


interest = Interest()


class Indexer:
    """Works through the pictures that are not indexed yet, the newest first."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._inference = store, settings.inference
        self._model: TextImageModel | None = None
        self._rested_from = time.monotonic(), time.process_time()
        self._indexed = 0
        self._worked_at, self._has_more = time.monotonic(), True
        self._paused_until = 0.0

    def step(self) -> None:
        """For the daemon: one picture, if there is one and the machine has time to spare."""
        now, (since, used) = time.monotonic(), self._rested_from
        if now < self._paused_until and not interest:
            return
        load = (time.process_time() - used) / max(now - since, 0.1)
        with suppress(AttributeError):  # Windows has no load average.
            load = max(load, os.getloadavg()[0] - 1)
        if (self._has_more and load < _BUSY_SHARE * usable_cores()) or now - self._worked_at > _REST_SECONDS:
            self._worked_at, self._has_more = now, self.index_next(wait=False)
            self._model = self._model if self._has_more else None
        self._rested_from = time.monotonic(), time.process_time()

    def index_next(self, *, wait: bool = True) -> bool:
        """Returns whether there was anything to do. With `wait`, it also waits for the model's download."""
        forget_masked_regions(self._store)
        with self._store.reading() as session:
            row = session.scalar(select(MediaRow).where(*_WAITING).order_by(MediaRow.time.desc()).limit(1))
            has_regions = session.scalar(select(RegionRow.id).limit(1)) is not None
        if row and (wait or siglip_status(self._inference).ready):
            self._index(row)
            self._indexed += 1
            if self._indexed % _PICTURES_A_CATCH_UP == 0:
                region_index(self._store).catch_up()
            return True
        return has_regions and region_index(self._store).catch_up()

    def _pause_after(self, jpeg_bytes: int) -> None:
        with self._store.reading() as session:
            cameras = session.scalar(select(func.count()).select_from(CameraRow)) or 1
        self._paused_until = time.monotonic() + min(jpeg_bytes / (_BYTES_A_SECOND * cameras), _LONGEST_PAUSE_SECONDS)

    def _index(self, row: MediaRow) -> None:
        regions, vectors, masks = list[LabelledSquare](), [], None
        # A picture that is lost or damaged has no regions, and must not hold up the others.
        with suppress(FileNotFoundError, ValueError):
            masks, picture = self._store.pictures.masks(row.key), self._store.pictures.picture(row.key)
            regions = self._regions(row, picture)
            self._pause_after(len(self._store.files.get(row.key)))
        if regions:
            self._model = self._model or load_siglip(self._inference)
            vectors = list(self._model.embed_pictures([cropped(picture, xyxy) for xyxy, _ in regions]))
        with self._store.writing() as session:
            still = session.get(MediaRow, row.key, with_for_update=True)
            if still and not still.indexed and (masks is None or masks == self._store.pictures.masks(row.key)):
                still.indexed = True
                for (xyxy, label), vector in zip(regions, vectors, strict=True):
                    session.add(RegionRow(key=row.key, xyxy=list(xyxy), label=label, vector=packed(vector)))

    def _regions(self, row: MediaRow, picture: Picture) -> list[LabelledSquare]:
        """Those that it does not have yet."""
        earlier = *pictures_between(row.camera, None, None), MediaRow.time < row.time
        with self._store.reading() as session:
            before = session.scalar(select(MediaRow).where(*earlier).order_by(MediaRow.time.desc()).limit(1))
            turn = session.scalar(select(func.count()).where(*earlier)) or 0
            known = session.scalars(select(RegionRow.xyxy).where(RegionRow.key == row.key)).all()
        earlier_picture, earlier_boxes = None, []
        if before and before.view_id == row.view_id:
            with suppress(FileNotFoundError, ValueError):
                earlier_picture, earlier_boxes = self._store.pictures.picture(before.key), before.details["boxes"]
        chosen = choose_regions(picture, row.details["boxes"], earlier_picture, earlier_boxes, turn)
        return [(xyxy, label) for xyxy, label in chosen if list(xyxy) not in known]


def forget_masked_regions(store: Store) -> None:
    """A region that was embedded before a mask was drawn on it could give away what that hides, so it is redone."""
    with store.reading() as session:
        applied = get_site_setting(session, _MASKED) or {}
        cameras = session.execute(select(CameraRow.id, CameraRow.name, CameraRow.configured, CameraRow.edited)).all()
    masks = {camera.id: found for camera in cameras if (found := camera_masks(camera.configured, camera.edited))}
    if masks == applied:
        return
    for camera in cameras:
        if any(mask not in applied.get(camera.id, []) for mask in masks.get(camera.id, [])):
            _forget(store, camera.name, camera.configured, camera.edited)
    with store.writing() as session:
        set_site_setting(session, _MASKED, masks)


def _forget(store: Store, camera: str, configured: dict[str, Any], edited: dict[str, Any]) -> None:
    query = select(RegionRow.id, RegionRow.key, RegionRow.xyxy, MediaRow.view_id).join(MediaRow)
    with store.reading() as session:
        rows = session.execute(query.where(MediaRow.camera == camera)).all()
    bounds = {
        view: [_bounds(mask) for mask in stored_masks(configured, edited, view)] for view in {r.view_id for r in rows}
    }
    touched = [row for row in rows if intersections(row.xyxy, bounds[row.view_id]).any()]
    for some in batches(touched):
        with store.writing() as session:
            session.execute(delete(RegionRow).where(RegionRow.id.in_([row.id for row in some])))
            session.execute(update(MediaRow).where(MediaRow.key.in_([row.key for row in some])).values(indexed=False))
    delete_blocks(store.data_dir, blocks_of(row.id for row in touched))


def _bounds(outline: Outline) -> list[float]:
    xs, ys = zip(*outline, strict=True)
    return [min(xs), min(ys), max(xs), max(ys)]
