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
_INPUT_FILES = ("source", "labels", "predictions", "coordinates")
Command = Callable[..., None]
SetSource = Annotated[
    str | None,
    typer.Argument(
        metavar="SOURCE",
        help="A folder of images (plain, by class, COCO, YOLO or VOC) or videos, a video, or a .npy of embeddings.",
    ),
]
SetCamera = Annotated[
    str | None, typer.Option("--camera", metavar="NAME", help="That camera's stored frames.", rich_help_panel=_SET)
]
Labels = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="CSV, .npy, COCO, YOLO or VOC. Default: the folder's own.", rich_help_panel=_SET),
]
Predictions = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="CSV, .npy, COCO or YOLO results, or what `edgewatch detect` wrote.", rich_help_panel=_SET
    ),
]
LookFor = Annotated[
    str | None, typer.Option(metavar="A,B", help="Make predictions: boxes for these words.", rich_help_panel=_SET)
]
DetectorName = Annotated[
    str | None,
    typer.Option(metavar="CARD", help="Make predictions with `stock`, or your own detector.", rich_help_panel=_SET),
]
ModelOf = Annotated[
    str | None, typer.Option(metavar="CAMERA", help="Make predictions with a camera's model.", rich_help_panel=_SET)
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="CONDITION", help="Such as 'uniqueness>0.5', 'class=cat' or 'tag=night'. Repeatable."),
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
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Also write new labels, with the proposals taken and no duplicates: .csv, or .json for COCO.",
    ),
]
Distance = Annotated[
    float | None, typer.Option(help="The cosine distance of near duplicates. Default: 0.02 to 0.15, to suit the set.")
]


def _open(
    as_before: bool,
    source: SetSource = None,
    camera: SetCamera = None,
    labels: Labels = None,
    predictions: Predictions = None,
    look_for: LookFor = None,
    detector: DetectorName = None,
    model_of: ModelOf = None,
    embedder: Embedder = "dinov2-small",
    interval: Interval = 2.0,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    ray: Ray = None,
) -> "Corpus":
    from edgewatch.config.loading import load_settings
    from edgewatch.corpus.opening import absolute, open_as_before, open_corpus
    from edgewatch.corpus.stored import DetectorChoice, Origin

    if sum(option is not None for option in (predictions, look_for, detector, model_of)) > 1:
        raise EdgewatchError("Give only one of --predictions, --look-for, --detector and --model-of.")
    if look_for is not None and not words(look_for):
        raise EdgewatchError("--look-for needs at least one word, such as --look-for 'forklift,person'.")
    settings = load_settings(config, data_dir=data_dir, inference={"ray_address": ray})
    card = None if detector == "stock" else absolute(detector)
    choice = DetectorChoice(words=words(look_for or ""), camera=model_of, card=card)
    given: dict[str, Any] = {"source": source, "camera": camera, "embedder": embedder, "interval": interval}
    given |= {"labels": labels and str(labels), "predictions": predictions and str(predictions)}
    wanted = choice if look_for or detector or model_of else None
    if as_before:
        return open_as_before(Origin(**given, detector=wanted), settings, progress)
    corpus = open_corpus(**given, settings=settings, progress=progress)
    corpus.origin.detector = wanted
    return corpus


def on_a_corpus(command: Command, *, as_before: bool = False, with_predictions: bool = True) -> Command:
    """Replaces a command's first parameter, the open corpus, with the options that name one.

    With `as_before`, an option that is not given is as it was when the set was last opened.
    """
    unwanted = {"as_before", *([] if with_predictions else ["predictions", "look_for", "detector", "model_of"])}
    shared = {name: option for name, option in inspect.signature(_open).parameters.items() if name not in unwanted}
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def run(**options: Any) -> None:
        for parameter in own:
            if parameter.annotation in (TableOut, CleanedOut) and (out := options[parameter.name]):
                inputs = [Path(options[name]) for name in _INPUT_FILES if options.get(name)]
                _check_out(out, inputs, is_table=parameter.annotation == TableOut or out.suffix.lower() != ".json")
        corpus = _open(as_before, **{name: options.pop(name) for name in shared})
        if with_predictions and corpus.origin.detector:
            from edgewatch.corpus.jobs.predicting import predict
            from edgewatch.web.explore_sets import camera_detector

            predict(corpus, corpus.origin.detector, functools.partial(camera_detector, corpus.settings))
        command(corpus, **options)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    return run


def _check_out(out: Path, inputs: list[Path], *, is_table: bool) -> None:
    from edgewatch.corpus.export import check_format

    if is_table:
        check_format(out)
    if any(path.resolve() == out.resolve() for path in inputs):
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
