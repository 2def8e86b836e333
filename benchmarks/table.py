"""Writes figures into docs/results.md.

A benchmark with a function `rows()` that gives `Row`s has them in the speed table. Any other prints Markdown, which
replaces what lies between `<!-- NAME -->` and `<!-- /NAME -->`.
"""

import importlib
import re
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
HEADER = "| Part | Measure | Result | Target | Met |\n|---|---|---|---|---|\n"


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    met: bool | None = None
    """None where there is no target."""

    def markdown(self, part: str) -> str:
        met = "" if self.met is None else "yes" if self.met else "**no**"
        return f"| `{part}` | {self.measure} | {self.result} | {self.target} | {met} |\n"


def rows_of(part: str) -> list[Row]:
    with redirect_stdout(sys.stderr):
        return list(importlib.import_module(f"benchmarks.{part}").rows())


def write_part(part: str, rows: Iterable[Row], order: Iterable[str]) -> None:
    """Replaces one part's rows in the page, and keeps those of the others."""
    before, after = PAGE.read_text("utf-8").split(HEADER)
    table = re.match(r"(\|.*\n)*", after)[0]
    lines = {name: re.findall(rf"\| `{name}` \|.*\n", table) for name in order}
    lines[part] = [row.markdown(part) for row in rows]
    PAGE.write_text(before + HEADER + "".join(map("".join, lines.values())) + after.removeprefix(table), "utf-8")


def sections() -> list[str]:
    return re.findall(r"^<!-- (\w+) -->$", PAGE.read_text("utf-8"), re.MULTILINE)


def write_section(name: str, printed: str) -> None:
    """Replaces one section's figures with what its benchmark printed, and keeps the method around them."""
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->\n"
    before, rest = PAGE.read_text("utf-8").split(start)
    # Markdown needs a blank line around a table, and would run the other lines together without one.
    blocks = re.findall(r"(?:\|.*\n)+|.+\n", printed.strip() + "\n")
    PAGE.write_text("\n".join([before + start, *blocks, end + rest.split(end)[1]]), "utf-8")
