"""Choosing samples of a set: by conditions, by a lasso on the map, by their rows, or by likeness to others."""

from collections.abc import Sequence

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.corpus.curation.curated import CuratedSet
from edgewatch.corpus.table import parse_condition
from edgewatch.datasets.arrays import Mask, Rows, top_rows, unit_rows
from edgewatch.errors import EdgewatchError

MANY_VALUED = ("class", "predicted_class", "tag")
"""What a condition can ask about besides the fields. A sample may have several of each."""
CONFIDENT = 0.5
_MOST_EXAMPLES = 2000


def passing(curated: CuratedSet, conditions: Sequence[str]) -> Mask:
    """Which samples pass all the conditions."""
    chosen = np.ones(len(curated), bool)
    for condition in conditions:
        name, comparison, value = parse_condition(condition)
        if name == "decision" and not curated.decisions:
            chosen &= comparison != "!=" and not value
        elif name not in MANY_VALUED or name in curated.table.columns:
            chosen &= curated.table.passing(condition)
        elif comparison in ("=", "==", "!="):
            # With no value, `=` asks for the samples that have none, as it does of a field.
            chosen &= _having(curated, name, value) == ((comparison == "!=") != bool(value))
        else:
            raise EdgewatchError(f"Ask for a {name} with = or !=, as in '{name}={value}'.")
    return chosen


def in_lasso(curated: CuratedSet, corners: Sequence[float]) -> Mask:
    """Which samples lie on the map inside an outline, which is given as x, y, x, y and so on."""
    outline = np.reshape(corners, (-1, 2))
    x, y = curated.table["map_x"], curated.table["map_y"]
    (left, low), (right, high) = outline.min(axis=0), outline.max(axis=0)
    inside = np.zeros(len(curated), bool)
    near = np.flatnonzero((x >= left) & (x <= right) & (y >= low) & (y <= high))
    # With the points in order of height, each side of the outline meets only one run of them.
    near = near[np.argsort(y[near])]
    x, y, crossed = x[near], y[near].astype(float), np.zeros(len(near), bool)
    for (x1, y1), (x2, y2) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        if y1 != y2:
            run = slice(*np.searchsorted(y, sorted((y1, y2))))
            crossed[run] ^= x[run] < x1 + (y[run] - y1) * ((x2 - x1) / (y2 - y1))
    inside[near] = crossed
    return inside


def most_like(vectors: Floats, examples: Rows, count: int) -> tuple[Rows, Floats]:
    """The other rows that are nearest to the middle of `examples`, the nearest first, and every row's similarity."""
    some = examples[:: 1 + len(examples) // _MOST_EXAMPLES]
    # Not a matrix product, whose thread pool would spin against the cameras' models.
    similarity = np.einsum("ij,j->i", vectors, unit_rows(vectors[some].sum(axis=0, keepdims=True))[0]).clip(-1, 1)
    similarity[examples] = np.nan
    return top_rows(similarity, count), similarity


def _having(curated: CuratedSet, name: str, value: str) -> Mask:
    """Which samples have that class or tag or, for no `value`, any."""
    found = np.zeros(len(curated), bool)
    if name == "tag":
        return np.any([found, *(rows for tag, rows in curated.tags.items() if value in (tag, ""))], axis=0)
    table = curated.stored.tables.get("labels" if name == "class" else "predictions")
    if table is not None:
        wanted = table.passing(f"label={value}" if value else "label!=")
        found[table["row"][wanted & (name == "class" or table["confidence"] >= CONFIDENT)]] = True
    elif (field := "label" if name == "class" else "prediction") in curated.table.columns:
        return curated.table.passing(f"{field}={value}" if value else f"{field}!=")
    for row, boxes in curated.edited_boxes.items() if name == "class" else ():
        found[row] = any(value in (box.label, "") for box in boxes)
    return found
