"""The index of regions on one machine: compact FAISS blocks propose, and the rows' own vectors decide.

Each block stands for a range of ids, and is one file in the data directory. The files are only a cache: a range that
has none, as the newest never has, is read from the database.
"""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import faiss
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from edgewatch.core.types import Floats
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import RegionRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.media.files import write_atomically
from edgewatch.storage.vectors.blocks import BLOCK_IDS, block_files, block_path
from edgewatch.storage.vectors.index import Ids, Matches, best_matches
from edgewatch.storage.vectors.regions import DIMENSIONS, RegionFilter, unpacked

_CANDIDATES = 1000
_FEWEST_TO_QUANTISE = 256
_STILL_ALIVE = 0.7
"""A block is built again once fewer than this share of its rows are left."""


@dataclass(frozen=True)
class _Block:
    index: Any
    centre: Floats
    """The mean, which is taken off the vectors so that the codes are spent on what tells them apart."""
    ids: Ids
    seconds: NDArray[np.float64]
    cameras: NDArray[np.str_]
    camera_codes: NDArray[np.uint16]
    labels: NDArray[np.str_]
    label_codes: NDArray[np.uint16]

    def propose(self, query: Floats, count: int, among: RegionFilter, camera_id: str | None) -> Matches:
        wanted = np.ones(len(self.ids), bool)
        if among.camera:
            wanted &= (self.cameras == camera_id)[self.camera_codes]
        if among.label:
            wanted &= (self.labels == among.label)[self.label_codes]
        if among.since:
            wanted &= self.seconds >= among.since.timestamp()
        if among.until:
            wanted &= self.seconds <= among.until.timestamp()
        if not wanted.any():
            return self.ids[:0], query[:0]
        bitmap = np.packbits(wanted, bitorder="little")
        options = None if wanted.all() else faiss.SearchParametersIVF(sel=faiss.IDSelectorBitmap(bitmap))  # type: ignore[call-arg, arg-type]
        (scores,), (rows,) = self.index.search(query[None], min(count, int(wanted.sum())), params=options)
        return self.ids[rows[rows >= 0]], scores[rows >= 0] + self.centre @ query


class FaissIndex:
    """A thread-safe `RegionIndex`. It keeps the blocks in memory, at about 230 bytes a region."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[tuple[Path, int], _Block | None] = {}

    def search(self, query: Floats, count: int, among: RegionFilter | None = None) -> Matches:
        among, blocks, query = among or RegionFilter(), self._blocks(), query.astype(np.float32)
        with self._store.reading() as session:
            camera_id = session.scalar(select(CameraRow.id).where(CameraRow.name == among.camera))
            proposed = [block.propose(query, max(count, 100), among, camera_id) for block in blocks.values()]
            chosen = [RegionRow.id.in_(_merged(proposed, max(_CANDIDATES, 2 * count))[0].tolist())] if blocks else []
            unbuilt = [_in_block(number) for number in range(_newest_block(session) + 1) if number not in blocks]
            return _merged([_scored(session, query, rows, among) for rows in [*chosen, *unbuilt]], count)

    def catch_up(self) -> bool:
        files = block_files(self._store.data_dir)
        with self._store.reading() as session:
            # The newest block is left alone, and so is the one before it until late commits have surely arrived.
            for number in range(_newest_block(session, spare=100)):
                if number not in files or _is_worn(session, number, files[number]):
                    write_atomically(block_path(self._store.data_dir, number), _built(session, number))
                    return True
        return False

    def _blocks(self) -> dict[int, _Block]:
        keys = {}
        for number, path in block_files(self._store.data_dir).items():
            with suppress(FileNotFoundError):
                keys[number] = path, path.stat().st_mtime_ns
        earlier = self._loaded
        loaded = self._loaded = {key: earlier[key] if key in earlier else _load(key[0]) for key in keys.values()}
        return {number: block for number, key in keys.items() if (block := loaded[key])}


def _newest_block(session: Session, spare: int = 0) -> int:
    return ((session.scalar(select(func.max(RegionRow.id))) or 0) - spare) // BLOCK_IDS


def _in_block(number: int) -> ColumnElement[bool]:
    return RegionRow.id.between(number * BLOCK_IDS, (number + 1) * BLOCK_IDS - 1)


def _merged(parts: Sequence[Matches], count: int) -> Matches:
    return best_matches(np.concatenate([ids for ids, _ in parts]), np.concatenate([s for _, s in parts]), count)


def _scored(session: Session, query: Floats, rows: ColumnElement[bool], among: RegionFilter) -> Matches:
    wanted = select(RegionRow.id, RegionRow.vector).where(rows)
    if conditions := among.conditions():
        # As a subquery, it keeps the planner from going through all of a camera's pictures.
        wanted = wanted.where(select(MediaRow.key).where(MediaRow.key == RegionRow.key, *conditions).exists())
    found = session.connection().execute(wanted).all()
    return np.array([row[0] for row in found], np.int64), unpacked([row[1] for row in found]) @ query


def _is_worn(session: Session, number: int, path: Path) -> bool:
    try:
        with np.load(path) as arrays:
            built = len(arrays["ids"])
    except (OSError, ValueError, EOFError, BadZipFile):
        return True
    return (session.scalar(select(func.count()).where(_in_block(number))) or 0) < _STILL_ALIVE * built


def _built(session: Session, number: int) -> bytes:
    columns = RegionRow.id, RegionRow.vector, RegionRow.label, MediaRow.time, CameraRow.id.label("camera")
    rows = session.execute(
        select(*columns).join_from(RegionRow, MediaRow).join(CameraRow).where(_in_block(number))
    ).all()
    vectors = unpacked([row.vector for row in rows])
    centre = vectors.sum(axis=0) / max(1, len(vectors))
    # Two bits a dimension. One list, because FAISS's fast scan takes a filter only in an inverted file.
    codes = f"PQ{DIMENSIONS // 2}x4fs" if len(rows) >= _FEWEST_TO_QUANTISE else "Flat"
    index: Any = faiss.index_factory(DIMENSIONS, f"IVF1,{codes}", faiss.METRIC_INNER_PRODUCT)
    index.quantizer.add(np.zeros((1, DIMENSIONS), np.float32))
    if len(rows) >= _FEWEST_TO_QUANTISE:
        index.pq.cp.niter, index.pq.cp.min_points_per_centroid, index.pq.cp.max_points_per_centroid = 8, 1, 64
    if rows:
        index.train(vectors - centre)
        index.add(vectors - centre)
    arrays = {"index": faiss.serialize_index(index), "centre": centre, "ids": np.array([r.id for r in rows], np.int64)}
    arrays["seconds"] = np.array([row.time.timestamp() for row in rows])
    for name, values in (("camera", [row.camera for row in rows]), ("label", [row.label or "" for row in rows])):
        arrays[f"{name}s"], places = np.unique(np.array(values, str), return_inverse=True)
        arrays[f"{name}_codes"] = places.astype(np.uint16)
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def _load(path: Path) -> _Block | None:
    try:
        with np.load(path) as file:
            arrays = dict(file)
        return _Block(faiss.deserialize_index(arrays.pop("index")), **arrays)
    except (OSError, ValueError, EOFError, BadZipFile, RuntimeError):
        path.unlink(missing_ok=True)
        return None
