"""Every index gives the exact best matches, under any filter, as rows come and go."""

from contextlib import ExitStack, closing
from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import insert

from edgewatch.history.indexing import region_index
from edgewatch.storage import erasing
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import RegionRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.vectors import blocks, faiss_index
from edgewatch.storage.vectors.faiss_index import FaissIndex
from edgewatch.storage.vectors.index import ArrayIndex
from edgewatch.storage.vectors.pgvector_index import PgvectorIndex
from edgewatch.storage.vectors.regions import RegionFilter, packed, unpacked
from tests.support.postgres import postgres
from tests.support.review import NOON

ROWS = np.arange(800)
TIMES = [NOON + timedelta(minutes=row) for row in ROWS.tolist()]
FILTERS = [
    (None, ROWS >= 0),
    (RegionFilter(camera="gate"), ROWS % 2 == 1),
    (RegionFilter(label="car", since=TIMES[100], until=TIMES[400]), (ROWS % 5 == 0) & (ROWS >= 100) & (ROWS <= 400)),
    (RegionFilter(label="dog"), ROWS < 0),
]


def fill(store):
    vectors = np.random.default_rng(0).normal(size=(len(ROWS), 768))
    stored = [packed(vector) for vector in vectors / np.linalg.norm(vectors, axis=1, keepdims=True)]
    with store.writing() as session:
        names = [ensure_camera(session, name).name for name in ("yard", "gate")]
        media = [{"key": f"{n}", "camera": names[n % 2], "time": t, "until": t} for n, t in enumerate(TIMES)]
        session.execute(insert(MediaRow), [row | {"view_id": "", "kind": "history"} for row in media])
        regions = [{"id": n + 1, "key": f"{n}", "xyxy": [], "vector": vector} for n, vector in enumerate(stored)]
        session.execute(
            insert(RegionRow), [row | {"label": "bus" if n % 5 else "car"} for n, row in enumerate(regions)]
        )
    return unpacked(stored)


@pytest.mark.parametrize("kind", ["faiss", "pgvector"])
def test_the_best_matches_before_and_after_building_and_erasing(tmp_path, monkeypatch, kind):
    for module in (blocks, faiss_index):
        monkeypatch.setattr(module, "BLOCK_IDS", 300)
    monkeypatch.setattr(faiss_index, "_CANDIDATES", 50)
    with ExitStack() as stack:
        url = stack.enter_context(postgres(with_pgvector=True))() if kind == "pgvector" else None
        store = stack.enter_context(closing(Store(tmp_path, url)))
        vectors, index = fill(store), PgvectorIndex.open(store) if url else FaissIndex(store)

        def check(alive):
            for among, rows in FILTERS:
                exact = ArrayIndex(vectors).search(vectors[20], 5, rows & alive)[0]
                assert index.search(vectors[20], 5, among)[0].tolist() == (exact + 1).tolist()

        check(ROWS >= 0)
        assert len(list(iter(index.catch_up, False))) == (4 if url else 2)
        check(ROWS >= 0)
        erasing.begin(store, erasing.of_range(store, "yard", TIMES[0], TIMES[50], None), None)
        assert list(blocks.block_files(tmp_path)) == ([] if url else [1])
        check((ROWS > 50) | (ROWS % 2 == 1))
        for path in blocks.block_files(tmp_path).values():
            path.write_bytes(b"damaged")
        check((ROWS > 50) | (ROWS % 2 == 1))


def test_a_server_without_pgvector_is_left_to_faiss(tmp_path, monkeypatch):
    monkeypatch.setattr("edgewatch.storage.vectors.pgvector_index._FILTERS_WELL", "SELECT 1 WHERE false")
    with postgres() as new_database, closing(Store(tmp_path, new_database())) as store:
        vectors = fill(store)
        assert region_index(store).search(vectors[20], 1)[0].tolist() == [21]
        assert isinstance(region_index(store), FaissIndex)
