"""Named columns of one length, to sort and filter."""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgewatch.datasets.arrays import Mask, Rows
from edgewatch.errors import EdgewatchError

Column = NDArray[Any]
"""A missing value is NaN among floats, negative among integers (which count or number things), and "" in text."""

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(rf"(.+?)({'|'.join(_COMPARISONS)})(.*)", re.DOTALL)


def text_column(values: Iterable[str]) -> Column:
    return np.array(list(values), object)


def is_text(column: Column) -> bool:
    return column.dtype.kind == "O"


def is_missing(column: Column) -> Mask:
    if is_text(column):
        return column == ""
    return np.isnan(column) if column.dtype.kind == "f" else column < 0


def plain_values(column: Column) -> list[Any]:
    """Python values, with None for the missing. Single-precision numbers lose their noise digits."""
    values = [float(f"{value:.7g}") for value in column.tolist()] if column.dtype == np.float32 else column.tolist()
    for row in np.flatnonzero(is_missing(column)):
        values[row] = None
    return values


def categories(column: Column, most: int) -> tuple[list[str], Rows]:
    """The `most` commonest values of a text column, and each row's position among them or else -1."""
    names = [name for name, _ in Counter(filter(None, column)).most_common(most)]
    places = {name: place for place, name in enumerate(names)}
    return names, np.array([places.get(value, -1) for value in column], np.intp)


class Table:
    def __init__(self, columns: Mapping[str, Column]) -> None:
        self.columns = dict(columns)

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[Any]], names: Sequence[str]) -> Table:
        def column(values: list[Any]) -> Column:
            array = text_column(values) if values and isinstance(values[0], str) else np.array(values)
            return array.astype(np.float32) if array.dtype.kind == "f" else array

        return cls({name: column([row[place] for row in rows]) for place, name in enumerate(names)})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> Column:
        if name not in self.columns:
            raise EdgewatchError(f"There is no field {name!r}. Fields so far: {', '.join(self.columns)}.")
        return self.columns[name]

    def pick(self, names: Iterable[str]) -> Table:
        return Table({name: self[name] for name in names})

    def take(self, rows: Any) -> Table:
        return Table({name: column[rows] for name, column in self.columns.items()})

    def sort(self, name: str, descending: bool = True) -> Table:
        """Rows with no value come last, and equal rows keep their order."""
        ranks = np.unique(self[name], return_inverse=True)[1]
        return self.take(np.lexsort((-ranks if descending else ranks, is_missing(self[name]))))

    def where(self, *conditions: str) -> Table:
        """The rows that pass all of some conditions, such as `uniqueness>0.5`, `split=test` or `leak!=` (has one)."""
        return self.take(np.all([np.ones(len(self), bool), *map(self._passing, conditions)], axis=0))

    def _passing(self, condition: str) -> Mask:
        if not (match := _CONDITION.fullmatch(condition)):
            raise EdgewatchError(f"{condition!r} is not a condition. Write it like 'uniqueness>0.5' or 'label=cat'.")
        column, compare, wanted = self[match[1].strip()], _COMPARISONS[match[2]], match[3].strip()
        if not wanted:
            return compare(is_missing(column), True)
        if is_text(column):
            return compare(column, wanted) & ~is_missing(column)
        try:
            number = float({"true": "1", "false": "0"}.get(wanted.lower(), wanted))
        except ValueError:
            raise EdgewatchError(f"{match[1].strip()} holds numbers, and {wanted!r} is not one.") from None
        return compare(column, number) & ~is_missing(column)

    def records(self) -> list[dict[str, Any]]:
        rows = zip(*map(plain_values, self.columns.values()), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]
