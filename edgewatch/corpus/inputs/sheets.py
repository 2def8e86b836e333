"""CSV files as people and spreadsheets save them."""

import csv
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.corpus.export import FORMULA
from edgewatch.corpus.table import Column, text_column
from edgewatch.datasets.formats.labelled import read_limited, read_lines
from edgewatch.errors import EdgewatchError

_BLANKS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "-"})
_FAILED_FORMULAS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"})
_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"-?\d{1,3}(?P<mark>[,. '])\d{3}((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")
_TITLE_ROWS = 20
_OPENING_LINES = 200
_MOST_LINES, _MOST_CELLS = 5_000_000, 100_000_000


def plain_name(heading: str) -> str:
    return re.sub(r"[\s_-]+|\.$", "", unicodedata.normalize("NFKC", heading)).casefold()


@dataclass(frozen=True, eq=False)
class Sheet:
    """A CSV file's cells."""

    path: Path
    columns: dict[str, list[str]]
    """Cells by heading, trimmed, with "" for every spelling of "no value"."""
    lines: list[int]
    delimiter: str

    def find(self, names: Iterable[str]) -> str | None:
        """The heading that is the first of `names`, whatever its case and spacing."""
        headings = {plain_name(heading): heading for heading in self.columns}
        return next((headings[name] for name in names if name in headings), None)

    def problem(self, row: int, text: str) -> EdgewatchError:
        return EdgewatchError(f"{self.path}, line {self.lines[row]}: {text}.")

    def numbers(self, heading: str) -> Floats:
        """float64, with NaN for an empty cell."""
        values = np.full(len(self.lines), np.nan)
        for row, cell in enumerate(self.columns[heading]):
            if self.delimiter != ";" and _THOUSANDS_OR_DECIMAL.fullmatch(cell):
                raise self.problem(row, f"{heading} is {cell}, which reads two ways. Write it with no comma")
            if cell:
                try:
                    values[row] = _number(cell)
                except ValueError:
                    raise self.problem(row, f"{heading} should be a number, and is {cell[:60]!r}") from None
        return values

    def names(self, heading: str) -> Column:
        """Text in which a slip of the keyboard would make a new class. Single letters may differ by case."""
        spellings: dict[str, str] = {}
        for name in dict.fromkeys(cells := self.columns[heading]):
            if re.search(r"[\0-\x1f\x7f]", name):
                raise self.problem(cells.index(name), f"{name[:60]!r} holds a line break or a control character")
            if sum(map(str.isalpha, name)) > 1 and (first := spellings.setdefault(plain_name(name), name)) != name:
                raise self.problem(
                    cells.index(name), f"{name!r} and {first!r} look like one {heading}. Spell them alike"
                )
        return text_column(cells)

    def field(self, heading: str) -> Column:
        """Numbers if every cell is one, and else text. Codes such as 007 stay text."""
        cells = ["" if cell in _FAILED_FORMULAS else cell for cell in self.columns[heading]]
        try:
            if not any(re.match(r"0\d|\d{16}", cell) for cell in cells):
                return replace(self, columns={heading: cells}).numbers(heading)
        except EdgewatchError:
            pass
        return text_column(cells)


def read_sheet(path: Path, known_names: Collection[str]) -> Sheet:
    """The header is the first row that has one of `known_names` or, failing that, the first of the widest."""
    try:
        opening = list(islice((line for line in read_lines(path) if line.strip()), _OPENING_LINES))
        delimiter = max(
            ",;\t|", key=lambda mark: _header(list(islice(_rows(opening, mark), _TITLE_ROWS)), known_names)[:2]
        )
        _check_size(path, max((len(cells) for _, cells in _rows(opening, delimiter)), default=0))
        rows = list(_rows(read_lines(path), delimiter))
    except csv.Error as error:
        raise EdgewatchError(f"{path} is not a valid CSV file: {error}.") from None
    start = -_header(rows[:_TITLE_ROWS], known_names)[2]
    if len(rows) < start + 2:
        raise EdgewatchError(f"{path} needs a row of column names with rows of values below it.")
    header = rows[start][1]
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise EdgewatchError(f"{path} has two columns named {twice[0]!r}.")
    body = [(line, cells) for line, cells in rows[start + 1 :] if cells != header]
    for line, cells in body:
        if any(cells[len(header) :]):
            raise EdgewatchError(
                f"{path}, line {line}: more cells than column names. Quote text that holds {delimiter!r}."
            )
    if any("\n" in cell for cell in rows[-1][1]) and read_limited(path).count(b'"') % 2:
        raise EdgewatchError(f"{path} is not a valid CSV file: a quotation mark is never closed.")
    columns = {
        name: [_value(cells[place]) if place < len(cells) else "" for _, cells in body]
        for place, name in enumerate(header)
        if name
    }
    return Sheet(path, columns, [line for line, _ in body], delimiter)


def _check_size(path: Path, columns: int) -> None:
    lines = max(map(read_limited(path).count, (b"\n", b"\r")))
    if lines > _MOST_LINES or lines * columns > _MOST_CELLS:
        raise EdgewatchError(f"{path} has more than the limit of {_MOST_LINES:,} lines or {_MOST_CELLS:,} cells.")


def _rows(lines: Iterable[str], delimiter: str) -> Iterable[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _header(rows: list[tuple[int, list[str]]], known_names: Collection[str]) -> tuple[bool, int, int]:
    """Whether the likeliest header has a known name, its width, and its position negated."""
    ranked = [
        (any(plain_name(cell) in known_names for cell in cells), sum(map(bool, cells)), -place)
        for place, (_, cells) in enumerate(rows)
    ]
    # A title may be a known name too, but it stands alone.
    first = next((rank for rank in ranked if rank[0] and rank[1] > 1), None)
    return first or max(ranked, default=(False, 0, 0))


def _value(cell: str) -> str:
    if cell in _BLANKS:
        return ""
    return unicodedata.normalize("NFC", cell[1:] if cell[0] == "'" and FORMULA.match(cell) else cell)


def _number(cell: str) -> float:
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    if "_" in text or not math.isfinite(value := float(text.replace(",", ".").removesuffix("%"))):
        raise ValueError(cell)
    return value / 100 if text.endswith("%") else value
