"""What the corpus commands share: the options that name a set, and where their tables go."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgewatch.cli.options import ConfigFile, DataDir, Ray
from edgewatch.cli.output import progress
from edgewatch.cli.tables import print_table
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.corpus.corpus import Corpus
    from edgewatch.corpus.table import Table

_SET = "The set"
_INPUT_FILES = ("labels", "predictions", "coordinates")
SetSource = Annotated[
    str | None,
    typer.Argument(
        metavar="SOURCE",
        help="A folder of images (plain, class sub-folders, COCO or YOLO) or videos, a video, or a .npy of embeddings.",
    ),
]
SetCamera = Annotated[
    str | None, typer.Option("--camera", metavar="NAME", help="That camera's stored frames.", rich_help_panel=_SET)
]
Labels = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="CSV, .npy, COCO or YOLO. Default: the folder's own.", rich_help_panel=_SET),
]
Predictions = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="CSV, .npy, COCO or YOLO results, or what `edgewatch detect` wrote.", rich_help_panel=_SET
    ),
]
Embedder = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="dinov2-small, resnet18, a model card, hog, fourier or bovw.", rich_help_panel=_SET
    ),
]
Interval = Annotated[
    float, typer.Option(metavar="SECONDS", help="Between the samples of a video.", rich_help_panel=_SET)
]
TableOut = Annotated[
    Path | None,
    typer.Option("--out", metavar="FILE", help="A .csv, .jsonl or .parquet file. Default: standard output."),
]
CleanedOut = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write a new label file with the proposals taken.")
]
Distance = Annotated[
    float | None, typer.Option(help="The cosine distance of near duplicates. Default: 0.02 to 0.15, to suit the set.")
]


def _open(
    source: SetSource = None,
    camera: SetCamera = None,
    labels: Labels = None,
    predictions: Predictions = None,
    embedder: Embedder = "dinov2-small",
    interval: Interval = 2.0,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    ray: Ray = None,
) -> "Corpus":
    from edgewatch.config.loading import load_settings
    from edgewatch.corpus.opening import open_corpus

    return open_corpus(
        source,
        camera=camera,
        labels=labels,
        predictions=predictions,
        embedder=embedder,
        interval=interval,
        settings=load_settings(config, data_dir=data_dir, inference={"ray_address": ray}),
        progress=progress,
    )


def on_a_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces a command's first parameter, the open corpus, with the options that name one."""
    shared = inspect.signature(_open).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def run(**options: Any) -> None:
        for parameter in own:
            if parameter.annotation in (TableOut, CleanedOut) and options[parameter.name]:
                _check_out(options[parameter.name], [options.get(name) for name in _INPUT_FILES])
        command(_open(**{name: options.pop(name) for name in shared}), **options)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    return run


def _check_out(out: Path, inputs: list[Path | None]) -> None:
    from edgewatch.corpus.export import check_format

    check_format(out)
    if any(path and path.resolve() == out.resolve() for path in inputs):
        raise EdgewatchError(f"{out} is one of the inputs, and would be lost. Name another file.")


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def tell(text: str) -> None:
    print(text, file=sys.stderr)


def write_table(table: "Table", out: Path | None, when_empty: str = "No rows.") -> None:
    """A terminal gets aligned columns, and a pipe gets CSV."""
    from edgewatch.corpus.export import as_csv, export

    if out:
        export(table, out)
        tell(f"Wrote {len(table):,} rows to {out}.")
    elif sys.stdout.isatty():
        show(table, when_empty)
    else:
        sys.stdout.buffer.write(as_csv(table))


def show(table: "Table", when_empty: str = "No rows.") -> None:
    def cell(value: object) -> object:
        return "" if value is None else f"{value:.4g}" if isinstance(value, float) else value

    print_table([{name: cell(value) for name, value in row.items()} for row in table.records()], when_empty)
