"""Results to a file or standard output, progress to standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, TypeVar
from zoneinfo import ZoneInfo

from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.core.types import Sample

T = TypeVar("T")


@contextmanager
def results(out: Path | None) -> Iterator[TextIO]:
    """Where results go. An earlier file of that name is replaced only once there is something to replace it with."""
    if out is None or (out.exists() and not out.is_file() and not out.is_dir()):
        with open(out or sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=bool(out)) as stream:
            yield stream
        return
    if out.is_dir():
        raise EdgewatchError(f"--out {out} is a folder; name a file.")
    partial = out.with_name(f"{out.name}.partial")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise EdgewatchError(f"Cannot write {out}: {error.strerror}.") from None
    try:
        with file:
            yield file
    except KeyboardInterrupt:
        # Ctrl-C is how a live stream's scan ends.
        partial.replace(out)
        raise
    else:
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


def progress(things: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bar:
        yield from bar.track(things, total=total, description=description)


def samples_with_progress(source: str, interval: float, timezone: ZoneInfo, description: str) -> Iterator["Sample"]:
    """A source's samples. Files that cannot be read are named on standard error and skipped."""
    from edgewatch.sources import count_samples, read_samples

    def report(file: str, why: str) -> None:
        print(f"Skipped {file}: {why}", file=sys.stderr)

    samples = read_samples(source, interval=interval, timezone=timezone, on_skip=report)
    return progress(samples, description, count_samples(source, interval=interval, timezone=timezone))
