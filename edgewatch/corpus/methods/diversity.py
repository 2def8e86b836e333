"""A diverse choice covers the part of a set that is not yet had."""

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.neighbours import nearest
from edgewatch.datasets.arrays import Rows, unit_rows
from edgewatch.datasets.diversity import farthest_first


def choose_diverse(vectors: Floats, count: int, have: Floats | None = None) -> Rows:
    """Choose up to `count` rows of (rows, dims), each the least like those chosen before it and those in `have`."""
    unit = unit_rows(vectors)
    if have is None or not len(have):
        return farthest_first(unit, count)
    return farthest_first(unit, count, 1 - nearest(unit, unit_rows(have), 1).distances[:, 0])
