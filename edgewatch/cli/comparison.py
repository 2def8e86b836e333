"""A training's progress and the gate's comparison, in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from edgewatch.cli.tables import print_table

if TYPE_CHECKING:
    from edgewatch.training.gate import GateSlice
    from edgewatch.training.overview import Version

_STATES = {
    "live": "is live",
    "waiting": "waits for approval: `edgewatch models promote {number}`",
    "refused": "was refused, so the live model stays",
    "replaced": "was replaced",
    "rolled_back": "was rolled back",
    "failed": "failed, and was rolled back",
}


def model_name(number: int) -> str:
    return f"version {number}" if number else "the stock detector"


@contextmanager
def stage_bar() -> Iterator[Callable[[float, str], None]]:
    """A bar on a terminal, and a line for each stage in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console, said = Console(stderr=True), set()
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, disable=not console.is_terminal, transient=True) as bar:
        task = bar.add_task("", total=1)

        def show(done: float, stage: str) -> None:
            bar.update(task, completed=done, description=stage)
            if not console.is_terminal and stage not in said:
                said.add(stage)
                console.out(f"{done:4.0%} {stage}")

        yield show


def print_version(version: "Version", as_json: bool) -> None:
    if as_json:
        print(version.model_dump_json(indent=2))
        return
    report = version.report
    print(f"{model_name(version.compared_with).capitalize()} -> version {version.number}, {report.split}\n")
    print_table([_row(part) for part in report.slices], "Nothing could be compared.")
    print(f"\nVersion {version.number} {_STATES[version.state].format(number=version.number)}. {report.reason}")
    if report.unverified:
        print(f"Unverified, for lack of a second example to test on: {', '.join(report.unverified)}.")
    for advice in report.advice:
        print(f"- {advice}")


def _row(part: "GateSlice") -> dict[str, object]:
    def change(score: str) -> str:
        values = (getattr(scores, score) for scores in (part.live, part.candidate))
        return " -> ".join("-" if value is None else f"{value:.2f}" for value in values)

    name = {"overall": part.name, "earlier": f"{part.name}, in frames trained on"}.get(
        part.kind, f"{part.kind} {part.name}"
    )
    scores = {score: change(score) for score in ("ap", "precision", "recall", "count_error")}
    return {"slice": name, "frames": part.frames, "boxes": part.boxes, **scores, "": "worse" if part.worse else ""}
