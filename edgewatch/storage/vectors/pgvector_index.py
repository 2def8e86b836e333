"""The index of regions on a PostgreSQL that has pgvector, which every machine of a site then shares.

Its table is made on first use and is in no backup, since it can be filled again from the regions.
"""

import numpy as np
from sqlalchemy import column, func, select, table, text
from sqlalchemy.exc import NotSupportedError, ProgrammingError

from edgewatch.core.types import Floats
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import RegionRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.vectors.index import Matches, best_matches
from edgewatch.storage.vectors.regions import DIMENSIONS, RegionFilter, unpacked

_SETUP = f"""
SELECT pg_advisory_xact_lock(hashtext('region_vectors'));
CREATE EXTENSION IF NOT EXISTS vector;
CREATE TABLE IF NOT EXISTS region_vectors (
    id integer PRIMARY KEY REFERENCES regions ON DELETE CASCADE, embedding halfvec({DIMENSIONS}) NOT NULL
);
CREATE INDEX IF NOT EXISTS region_vectors_nearest ON region_vectors USING hnsw (embedding halfvec_ip_ops)
"""
_FILTERS_WELL = "SELECT 1 FROM pg_available_extensions WHERE name = 'vector' AND default_version !~ '^0\\.[0-7]\\.'"
_VECTORS = table("region_vectors", column("id"), column("embedding"))
_ADD = text(f"INSERT INTO region_vectors VALUES (:id, CAST(:vector AS halfvec({DIMENSIONS}))) ON CONFLICT DO NOTHING")
_ROWS_AT_ONCE = 200
_CANDIDATES = 1000


class PgvectorIndex:
    """A `RegionIndex` that is an HNSW index in the database."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @classmethod
    def open(cls, store: Store) -> "PgvectorIndex | None":
        """Sets it up. It is None if the server lacks pgvector 0.8 or later, or this role may not turn it on."""
        try:
            with store.writing() as session:
                if not session.scalar(text(_FILTERS_WELL)):
                    return None
                if not session.scalar(text("SELECT to_regclass('region_vectors_nearest')")):
                    session.connection().exec_driver_sql(_SETUP)
        except (ProgrammingError, NotSupportedError):
            return None
        return cls(store)

    def search(self, query: Floats, count: int, among: RegionFilter | None = None) -> Matches:
        conditions = (among or RegionFilter()).conditions()
        distance = text("embedding <#> CAST(:query AS halfvec)").bindparams(query=_written(query))
        wanted = select(RegionRow.id, RegionRow.vector).join(MediaRow).where(*conditions)
        nearest = wanted.join(_VECTORS, _VECTORS.c.id == RegionRow.id).order_by(distance).limit(count)
        with self._store.reading() as session:
            session.execute(text(f"SET LOCAL hnsw.ef_search = {_CANDIDATES}"))
            session.execute(text("SET LOCAL hnsw.iterative_scan = relaxed_order"))
            found = dict([*session.execute(nearest), *session.execute(wanted.where(_NOT_ADDED))])
        return best_matches(np.array(list(found), np.int64), unpacked(list(found.values())) @ query, count)

    def catch_up(self) -> bool:
        waiting = select(RegionRow.id, RegionRow.vector).where(_NOT_ADDED).order_by(RegionRow.id).limit(_ROWS_AT_ONCE)
        with self._store.writing() as session:
            if rows := session.execute(waiting.with_for_update(read=True, key_share=True, of=RegionRow)).all():
                vectors = map(_written, unpacked([row.vector for row in rows]))
                session.execute(_ADD, [{"id": row.id, "vector": v} for row, v in zip(rows, vectors, strict=True)])
        return bool(rows)


def _written(vector: Floats) -> str:
    return f"[{','.join(f'{value:.5g}' for value in vector.tolist())}]"


# They are added in order of id, so only the end has to be looked at. The margin is for commits that came late.
_NOT_ADDED = (RegionRow.id > select(func.coalesce(func.max(_VECTORS.c.id), 0) - 1000).scalar_subquery()) & ~(
    select(_VECTORS.c.id).where(_VECTORS.c.id == RegionRow.id).correlate(RegionRow).exists()
)
