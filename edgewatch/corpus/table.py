"""Named columns of one length, to sort and filter."""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgewatch.datasets.arrays import Mask, Rows
from edgewatch.errors import EdgewatchError

Column = NDArray[Any]
"""A missing value is NaN among floats, negative among integers (which count or number things), and "" in text."""

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
    "~": operator.contains,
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


def parse_condition(condition: str) -> tuple[str, str, str]:
    """The field, the comparison and the value of a condition such as `label=cat`."""
    if not (match := _CONDITION.fullmatch(condition)):
        raise EdgewatchError(f"{condition!r} is not a condition. Write it like 'uniqueness>0.5' or 'label=cat'.")
    return match[1].strip(), match[2], match[3].strip()


def sample_names(table: Table, key_fields: Sequence[str], rows: Rows) -> Column:
    """What to call rows in another row's field."""
    names = table[key_fields[0]][rows]
    if "seconds" not in key_fields:
        return names
    seconds = table["seconds"][rows]
    return text_column(n if np.isnan(s) else f"{n}#t={s:.10g}" for n, s in zip(names, seconds, strict=True))


class Table:
    """Columns by name."""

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
        return self.take(self.order(name, descending))

    def order(self, name: str, descending: bool = True) -> Rows:
        """The rows as `sort` puts them."""
        column = self[name]
        if is_text(column):
            places = {value: place for place, value in enumerate(sorted(set(column)))}
            ranks: Column = np.array([places[value] for value in column.tolist()], np.intp)
        else:
            ranks = np.nan_to_num(column)
        return np.lexsort((-ranks if descending else ranks, is_missing(column)))

    def where(self, *conditions: str) -> Table:
        """The rows that pass all of some conditions, such as `uniqueness>0.5`, `split=test` or `leak!=` (has one)."""
        return self.take(np.all([np.ones(len(self), bool), *map(self.passing, conditions)], axis=0))

    def passing(self, condition: str) -> Mask:
        """Which rows pass a condition. `~` looks for some text, in any case."""
        name, comparison, wanted = parse_condition(condition)
        column, compare = self[name], _COMPARISONS[comparison]
        if comparison == "~":
            wanted = wanted.casefold()
            return np.array([wanted in str(value).casefold() for value in column.tolist()], bool)
        if not wanted:
            return compare(is_missing(column), True)
        if is_text(column):
            return compare(column, wanted) & ~is_missing(column)
        try:
            number = float({"true": "1", "false": "0"}.get(wanted.lower(), wanted))
        except ValueError:
            raise EdgewatchError(f"{name} holds numbers, and {wanted!r} is not one.") from None
        return compare(column, number) & ~is_missing(column)

    def records(self) -> list[dict[str, Any]]:
        rows = zip(*map(plain_values, self.columns.values()), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]
