"""The table of docs/benchmarks.md. A benchmark adds to it with a function `rows()` that gives `Row`s."""

import importlib
import re
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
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
    before, after = PAGE.read_text().split(HEADER)
    table = re.match(r"(\|.*\n)*", after)[0]
    lines = {name: re.findall(rf"\| `{name}` \|.*\n", table) for name in order}
    lines[part] = [row.markdown(part) for row in rows]
    PAGE.write_text(before + HEADER + "".join(map("".join, lines.values())) + after.removeprefix(table))
