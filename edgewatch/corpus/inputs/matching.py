"""Which row of a corpus a line of a file speaks of."""

from collections import defaultdict
from datetime import datetime

import numpy as np

from edgewatch.corpus.inputs.entries import Entries
from edgewatch.corpus.inputs.sheets import Sheet
from edgewatch.datasets.arrays import Rows
from edgewatch.datasets.formats.labelled import endings
from edgewatch.errors import EdgewatchError

FILE_HEADINGS = (
    *("source", "file", "filename", "filepath", "path", "imagepath", "imagename", "image"),
    *("frame", "imageid", "name", "id"),
)
ROW_HEADINGS = ("row", "index")
SKIPPED = -1


class Names:
    """Finds rows by any ending of their path that fits only one, since other tools write other machines' paths."""

    def __init__(self, entries: Entries) -> None:
        self._times = entries.columns["time"] if "seconds" in entries.columns else None
        self._rows: dict[str, list[int]] = defaultdict(list)
        named = [*enumerate(entries.columns[entries.key_fields[0]]), *((SKIPPED, name) for name in entries.skipped)]
        for row, name in named:
            for ending in {form for whole in endings(name) for form in (whole, whole.rpartition(".")[0])}:
                self._rows[ending].append(row)
        self._moments: dict[str, dict[int | None, list[int]]] = {}

    def row(self, name: str, time: str | None = None) -> int:
        """Raises `LookupError`, with the reason. `time` tells a video's samples apart."""
        ending = next((ending for ending in endings(name) if ending and ending in self._rows), None)
        if ending is None:
            raise LookupError(f"{name!r} is not in the set")
        rows = self._rows[ending]
        if self._times is not None and time and self._times[rows[0]] and rows[0] != SKIPPED:
            if ending not in self._moments:
                self._moments[ending] = defaultdict(list)
                for row in rows:
                    self._moments[ending][_moment(self._times[row])].append(row)
            if not (rows := self._moments[ending][_moment(time)]):
                raise LookupError(f"{name!r} has no sample at {time}. Was it sampled at another --interval?")
        if len(rows) > 1:
            raise LookupError(f"{name!r} fits {len(rows)} samples. Give its folder too or, for a video, a `time`")
        return rows[0]


def match_rows(sheet: Sheet, entries: Entries) -> tuple[Rows, list[str]]:
    """Each line's row (`SKIPPED` for an unreadable file), and the headings that said so."""
    if entries.pictures and (heading := sheet.find(FILE_HEADINGS)):
        names, rows = Names(entries), []
        timed = sheet.find(["time"]) if "time" in entries.key_fields else None
        for line, name in enumerate(sheet.columns[heading]):
            try:
                rows.append(names.row(name, sheet.columns[timed][line] if timed else None))
            except LookupError as error:
                raise sheet.problem(line, str(error).rstrip("?")) from None
        return np.array(rows), [heading, *filter(None, [timed])]
    if heading := sheet.find(ROW_HEADINGS):
        numbers = sheet.numbers(heading)
        if len(bad := np.flatnonzero(~np.isin(numbers, np.arange(len(entries))))):
            raise sheet.problem(bad[0], f"{heading} must be a whole number from 0 to {len(entries) - 1}")
        return numbers.astype(np.intp), [heading]
    if entries.pictures:
        raise EdgewatchError(f"{sheet.path} needs a column named `file`. It has: {', '.join(sheet.columns)}.")
    if len(sheet.lines) != len(entries):
        raise EdgewatchError(
            f"{sheet.path} has {len(sheet.lines)} rows of values, and the set has {len(entries)}. "
            "Give one for each, below a row of column names, or add a column `row` that counts from 0."
        )
    return np.arange(len(entries)), []


def _moment(time: str) -> int | None:
    try:
        return round(datetime.fromisoformat(time).timestamp() * 100)
    except ValueError:
        return None
