"""Tables as CSV, JSON Lines or Parquet."""

import csv
import io
import json
import re
from importlib.util import find_spec
from pathlib import Path

from edgewatch.corpus.table import Table, is_missing, is_text, plain_values
from edgewatch.errors import EdgewatchError, missing_extra
from edgewatch.storage.media.files import write_atomically

FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r\n])")
"""Text that a spreadsheet would run. It is written after an apostrophe, which reading takes off again."""


def as_csv(table: Table) -> bytes:
    def harmless(text: str | None) -> str | None:
        return f"'{text}" if text and FORMULA.match(text) else text

    cells = (map(harmless, plain_values(c)) if is_text(c) else plain_values(c) for c in table.columns.values())
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(harmless, table.columns))
    writer.writerows(zip(*cells, strict=True))
    return text.getvalue().encode()


def as_json_lines(table: Table) -> bytes:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in table.records()).encode()


def as_parquet(table: Table) -> bytes:
    import pyarrow.parquet

    arrays = {name: pyarrow.array(column, mask=is_missing(column)) for name, column in table.columns.items()}
    pyarrow.parquet.write_table(pyarrow.table(arrays), file := io.BytesIO())
    return file.getvalue()


_FORMATS = {".csv": as_csv, ".jsonl": as_json_lines, ".parquet": as_parquet}


def check_format(path: Path) -> None:
    """For callers that would rather fail before a long job than after it."""
    if path.suffix.lower() not in _FORMATS:
        raise EdgewatchError(f"Cannot tell which format {path} should have. End its name in {', '.join(_FORMATS)}.")
    if path.suffix.lower() == ".parquet" and not find_spec("pyarrow"):
        raise missing_extra("Parquet", "parquet")


def export(table: Table, path: Path | str) -> None:
    """The name's ending chooses the format."""
    check_format(path := Path(path))
    write_file(path, _FORMATS[path.suffix.lower()](table))


def write_file(path: Path, data: bytes) -> None:
    try:
        write_atomically(path, data)
    except OSError as error:
        raise EdgewatchError(f"Cannot write {path}: {error.strerror}.") from None
