"""How a model does on named parts of a set, and on parts that nobody has named."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.jobs.scoring import recall, score
from edgewatch.corpus.methods.slices import discover_slices
from edgewatch.corpus.table import Column, is_missing, is_text, text_column
from edgewatch.datasets.arrays import Rows

_USUAL_FIELDS = ("camera", "light", "split")
_FEW_NUMBERS = 12


@dataclass(frozen=True, eq=False)
class Slice:
    """A part of a set, and how a model does on it."""

    field: str
    """`slice` for a discovered one."""
    value: str
    rows: Rows
    """The highest loss first."""
    score: float
    """Accuracy for classes; for boxes, the mean F1 of its images."""
    loss: float
    note: str
    """For classes, its commonest mistake."""


def slices(corpus: Corpus, by: Sequence[str] | None = None, *, discover: bool = True) -> list[Slice]:
    """The named slices of each field, worst first, and then the discovered. Default: class, camera, light, split."""
    by = by or ["class", *(name for name in _USUAL_FIELDS if name in corpus.table.columns)]
    score(corpus, ["loss"])
    for field in set(by) - {"class"}:
        recall(corpus, field)
    found = []
    for field in by:
        named = (_measure(corpus, field, value, rows) for value, rows in members(corpus, field).items())
        found += sorted(filter(None, named), key=lambda part: (part.score, -part.loss))
    if discover:
        names = np.full(len(corpus), "", object)
        for number, rows in enumerate(discover_slices(corpus.vectors, corpus.table["loss"]), start=1):
            names[rows] = str(number)
            found += filter(None, [_measure(corpus, "slice", str(number), rows)])
        corpus.keep({"slice": names}, judged=True)
    return found


def members(corpus: Corpus, field: str) -> dict[str, Rows]:
    """Rows by value. An image with boxes is in the slice of each class that it shows."""
    groups = defaultdict(list)
    if field == "class" and corpus.entries.boxes is not None:
        for row, boxes in enumerate(corpus.entries.boxes):
            for name in set(boxes.labels if boxes else ()):
                groups[name].append(row)
    else:
        for row, value in enumerate(slice_names(corpus.table["label" if field == "class" else field])):
            groups[value].append(row)
    return {value: np.array(rows) for value, rows in groups.items()}


def slice_names(column: Column) -> Column:
    """A field of many numbers is cut into quarters."""
    present, names = ~is_missing(column), np.full(len(column), "(none)", object)
    values = column[present]
    if is_text(column):
        names[present] = values
    elif len(np.unique(values)) <= _FEW_NUMBERS:
        names[present] = [f"{value:g}" for value in values]
    else:
        edges = np.quantile(values, np.linspace(0, 1, 5))
        quarters = text_column(f"{edges[n]:.4g} to {edges[n + 1]:.4g}" for n in range(4))
        names[present] = quarters[np.searchsorted(edges[1:-1], values)]
    return names


def _measure(corpus: Corpus, field: str, value: str, rows: Rows) -> Slice | None:
    table, loss = corpus.table, corpus.table["loss"]
    rows = rows[~np.isnan(loss[rows])]
    if not len(rows):
        return None
    if corpus.entries.boxes is None:
        wrong = rows[table["correct"][rows] == 0]
        mistakes = Counter(
            f"{a} taken for {b}" for a, b in zip(table["label"][wrong], table["prediction"][wrong], strict=True)
        )
        quality = 1 - len(wrong) / len(rows)
    else:
        mistakes = Counter()
        quality = 1 - float(loss[rows].mean())
    note = "".join(f"{mistake} ({count})" for mistake, count in mistakes.most_common(1))
    return Slice(field, value, rows[np.argsort(-loss[rows], kind="stable")], quality, float(loss[rows].mean()), note)
