"""What a journal in memory has that its file lacks, as a zip that fits the reserve."""

import io
import json
import logging
import sqlite3
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

logger = logging.getLogger(__name__)

_INDEX = "index.json"
_BYTES_A_MEMBER = 200
"""More than a zip, or its index, spends on a record besides its content."""
# A record changes only by being set aside or by losing its picture.
_RECORD_STATES = "SELECT number, queue, data IS NULL FROM records"
_RECORD = "SELECT number, queue, kind, body, data FROM records WHERE number = ?"


class Row(NamedTuple):
    number: int
    queue: str
    kind: str
    body: str
    data: bytes | None

    @property
    def size(self) -> int:
        return len(self.body) + len(self.data or b"") + _BYTES_A_MEMBER


Essentials = Callable[[Row], Row | None]


def pack_difference(memory: sqlite3.Connection, disk: sqlite3.Connection, room: int, essentials: Essentials) -> bytes:
    """Packs the difference into `room` bytes.

    What does not fit is left out: first distances, then the newest pictures, and last the oldest records.
    """

    def only_in(one: sqlite3.Connection, other: sqlite3.Connection, query: str) -> list[Any]:
        return sorted(set(one.execute(query)).difference(other.execute(query)))

    rows = [Row(*memory.execute(_RECORD, [new[0]]).fetchone()) for new in only_in(memory, disk, _RECORD_STATES)]
    rest = {
        "removed": [old[:1] for old in only_in(disk, memory, _RECORD_STATES)],
        "state": memory.execute("SELECT * FROM state ORDER BY rowid").fetchall(),
        "replayed": only_in(memory, disk, "SELECT * FROM replayed"),
    }
    if sum(row.size for row in rows) <= room and len(whole := _packed(rows, rest)) <= room:
        return whole
    least = {row.number: kept for row in rows if (kept := essentials(row))}
    while (spare := room - len(_packed(list(least.values()), rest))) < 0 and least:
        logger.error("The reserve is too small, and %d of the oldest unsent records are lost.", len(least) // 4 + 1)
        least = dict(list(least.items())[len(least) // 4 + 1 :])
    chosen = []
    for row in rows:
        if row.data or least.get(row.number, row) != row:
            # A picture comes before the row that names it, so from any point on both can be left out.
            spare -= row.size
            chosen.append(row if spare >= 0 else least.get(row.number))
        else:
            chosen.append(least.get(row.number))
    logger.warning("The reserve is too small for all that waited, so distances and the newest pictures are left out.")
    return _packed(list(filter(None, chosen)), rest)


def apply_difference(db: sqlite3.Connection, packed: bytes) -> None:
    """Puts a packed difference into a journal. Doing it twice does no harm."""
    try:
        with ZipFile(io.BytesIO(packed)) as archive:
            index = json.loads(archive.read(_INDEX))
            data = {int(name): archive.read(name) for name in archive.namelist() if name != _INDEX}
    except (BadZipFile, zlib.error, KeyError, ValueError, EOFError) as error:
        logger.error("What the last stop wrote to the reserve is damaged, and is lost: %s", error)
        return
    # REPLACE would not tell the triggers what it deletes.
    db.executemany("DELETE FROM records WHERE number = ?", index["removed"] + [row[:1] for row in index["records"]])
    db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", [(*row, data.get(row[0])) for row in index["records"]])
    db.execute("DELETE FROM state")
    db.executemany("INSERT INTO state VALUES (?, ?, ?)", index["state"])
    db.executemany("REPLACE INTO replayed VALUES (?, ?, ?)", index["replayed"])


def _packed(rows: list[Row], rest: dict[str, Any]) -> bytes:
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(ZipInfo(_INDEX), json.dumps(rest | {"records": [row[:-1] for row in rows]}), ZIP_DEFLATED, 1)
        for row in rows:
            if row.data is not None:
                archive.writestr(ZipInfo(str(row.number)), row.data)
    return packed.getvalue()
