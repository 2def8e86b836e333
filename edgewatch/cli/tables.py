"""Rows as plain aligned columns."""

from collections.abc import Mapping, Sequence


def print_table(rows: Sequence[Mapping[str, object]], when_empty: str) -> None:
    """No cell is ever cut short or wrapped, so ids can be copied and lines piped."""
    if not rows:
        print(when_empty)
        return
    lines = [[name.replace("_", " ").upper() for name in rows[0]]]
    lines += [[",".join(cell) if isinstance(cell, list) else str(cell) for cell in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
