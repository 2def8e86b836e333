"""The regions of history pictures as vectors: what both of their indexes share."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import numpy as np
from sqlalchemy import ColumnElement

from edgewatch.core.types import Floats
from edgewatch.storage.database.tables.history import RegionRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.vectors.index import VectorIndex

DIMENSIONS = 768


@dataclass(frozen=True)
class RegionFilter:
    camera: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    label: str | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        """For regions joined to their media."""
        return [
            *([MediaRow.camera == self.camera] if self.camera else []),
            *([MediaRow.time >= self.since] if self.since else []),
            *([MediaRow.time <= self.until] if self.until else []),
            *([RegionRow.label == self.label] if self.label else []),
        ]


class RegionIndex(VectorIndex[RegionFilter], Protocol):
    """An index of `RegionRow`s by id. The rows are the truth: it finds new ones at once, and never a deleted one."""

    def catch_up(self) -> bool:
        """Does a little of the work that keeps searching fast. Returns whether there was any."""


def packed(vector: Floats) -> bytes:
    return vector.astype("<f2").tobytes()


def unpacked(vectors: Sequence[bytes]) -> Floats:
    halves = np.frombuffer(b"".join(vectors), "<f2").reshape(-1, DIMENSIONS)
    return halves.astype(np.float32)
