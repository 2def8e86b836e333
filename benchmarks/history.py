"""Search and the timeline over a year of 32 cameras: `python -m benchmarks.history DATA_DIR [REGIONS] [DATABASE_URL]`.

DATA_DIR holds an indexed replay. Its real vectors seed the year: each made one is a blend of two of them, with noise.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sqlalchemy import insert, select
from threadpoolctl import threadpool_limits

from edgewatch.config import Settings
from edgewatch.core.types import Floats
from edgewatch.history.counts import counts_over_time
from edgewatch.history.indexing import index_progress, region_index
from edgewatch.history.search import search, words_vector
from edgewatch.history.timeline import timeline
from edgewatch.inference.text_image import load_siglip
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.history import picture_key
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import PeriodRow, RegionRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.vectors.regions import RegionFilter, packed, unpacked

CAMERAS, REGIONS_A_PICTURE, AT_ONCE = 32, 4, 8000
START, YEAR = datetime(2026, 1, 1, tzinfo=UTC), timedelta(days=365)
PHRASES = ["excavator", "shipping container", "white van", "crane", "person", "puddle", "dog", "pipes", "snow", "truck"]
FILTERS = {
    "all cameras": RegionFilter(),
    "one camera": RegionFilter("camera 3"),
    "one camera, one month": RegionFilter("camera 3", START + YEAR / 2, START + YEAR * 7 / 12),
}


def fill(store: Store, seeds: Floats, count: int, queries: Floats) -> Floats:
    """Returns every region's exact score for each query."""
    rng, pictures, scores = np.random.default_rng(0), count // REGIONS_A_PICTURE, []
    with store.writing() as session:
        for number in range(CAMERAS):
            ensure_camera(session, f"camera {number}")
        starts = np.arange(START.timestamp(), (START + YEAR).timestamp(), 900).tolist()
        period = {"camera": "camera 3", "counts": [["", "car", 450, 900, 4]], "stored_at": 0}
        session.execute(insert(PeriodRow), [period | {"start": start, "end": start + 898} for start in starts])
    picture = {"view_id": "", "kind": "history", "details": {"size_wh": [1920, 1080], "boxes": []}, "indexed": True}
    for first in range(0, count, AT_ONCE):
        ids = range(first, min(count, first + AT_ONCE))
        one, other = seeds[rng.integers(len(seeds), size=(2, len(ids)))]
        vectors = one + 0.3 * (other - one) + 0.006 * rng.standard_normal(one.shape, np.float32)
        stored = [packed(vector) for vector in vectors / np.linalg.norm(vectors, axis=1, keepdims=True)]
        scores.append(unpacked(stored) @ queries.T)
        times = {n: START + YEAR * n / pictures for n in sorted({i // REGIONS_A_PICTURE for i in ids})}
        media = [
            picture | {"key": picture_key(f"{n:08}"), "camera": f"camera {n % CAMERAS}", "time": at, "until": at}
            for n, at in times.items()
        ]
        regions = [
            {"id": i + 1, "key": picture_key(f"{i // REGIONS_A_PICTURE:08}"), "xyxy": [0, 0, 1, 1], "vector": vector}
            for i, vector in zip(ids, stored, strict=True)
        ]
        with store.writing() as session:
            session.connection().execute(insert(MediaRow), media)
            session.connection().execute(insert(RegionRow), regions)
    return np.concatenate(scores)


def milliseconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    started = clock()
    work()
    return 1000 * (clock() - started)


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def megabytes_added(data_dir: Path, queries: Floats) -> float:
    """To a process that had not searched yet, FAISS itself included."""
    with closing(Store(data_dir)) as store:
        before = resident_megabytes()
        for query in queries[:3]:
            search(store, query, RegionFilter(), 24)
        return resident_megabytes() - before


def measure(store: Store, queries: Floats, exact: Floats) -> None:
    # The server's work is not this process's CPU time.
    timed = partial(milliseconds, clock=time.process_time if store.engine.name == "sqlite" else time.perf_counter)
    index = region_index(store)
    print(
        f"{type(index).__name__} of {len(exact):,} built in {timed(lambda: list(iter(index.catch_up, False))):,.0f} ms"
    )
    print(f"The first search, which loads it: {timed(lambda: index.search(queries[0], 10)):,.0f} ms")
    for name, among in FILTERS.items():
        with store.reading() as session:
            rows = np.array(session.scalars(select(RegionRow.id).join(MediaRow).where(*among.conditions())).all()) - 1
        best = [rows[np.argsort(-scores)[:10]] + 1 for scores in exact[rows].T]
        found = [index.search(query, 24 * 8, among)[0][:10] for query in queries]
        recall = np.mean([np.isin(true, ids).mean() for true, ids in zip(best, found, strict=True)])
        took = [timed(partial(search, store, query, among, 24)) for query in queries]
        print(f"Search, {name}: median {np.median(took):.0f} ms, slowest {max(took):.0f} ms, recall@10 {recall:.3f}")
    if store.engine.name == "sqlite":
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            print(f"Memory added: {fresh.submit(megabytes_added, store.data_dir, queries).result():.0f} MB")
    with store.reading() as session:
        jobs: dict[str, Callable[[], object]] = {
            "A year's timeline": partial(timeline, session, "camera 3"),
            "The index's progress": partial(index_progress, session),
            "A year's counts by day": partial(counts_over_time, session, "camera 3", Settings().timezone, "day"),
        }
        for name, work in jobs.items():
            print(f"{name}: {min(timed(work) for _ in range(3)):.0f} ms")


def main(data_dir: str, count: str = "1000000", database_url: str | None = None) -> None:
    with closing(Store(Path(data_dir))) as real, real.reading() as session:
        seeds = unpacked(session.scalars(select(RegionRow.vector)).all())
    model = load_siglip(Settings(inference={"threads": 1}).inference)
    words_vector(model, "first")
    print(f"Embedding typed words: {milliseconds(lambda: words_vector(model, 'second')):.0f} ms")
    queries = np.array([*(words_vector(model, phrase) for phrase in PHRASES), *seeds[:: len(seeds) // 10][:10]])
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder), database_url)) as store:
        import faiss

        faiss.omp_set_num_threads(1)
        with threadpool_limits(1):
            measure(store, queries, fill(store, seeds, int(count), queries))


if __name__ == "__main__":
    main(*sys.argv[1:])
