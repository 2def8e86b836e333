"""`retrain`, `labels import` and `labels export`."""

import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgewatch.cli.comparison import print_version, stage_bar
from edgewatch.cli.opening import open_store
from edgewatch.cli.options import AsJson, Camera, ConfigFile, DataDir
from edgewatch.cli.output import progress
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.config import Settings
    from edgewatch.storage.database.store import Store
    from edgewatch.storage.database.tables.learning import TrainingRow

app = typer.Typer()
labels = typer.Typer(help="Import and export a camera's checked labels as COCO or YOLO.", no_args_is_help=True)
app.add_typer(labels, name="labels")


class LabelFormat(StrEnum):
    COCO = "coco"
    YOLO = "yolo"


@app.command()
def retrain(camera: Camera, data_dir: DataDir = None, config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Train a camera's model on its checked labels, and promote it if it beats the live one."""
    from edgewatch.training.overview import describe_version
    from edgewatch.training.versions import version_by_id

    store, settings = open_store(config, data_dir)
    training = _train(store, settings, camera)
    with store.reading() as session:
        if (version := version_by_id(session, training.version_id)) is None:
            raise EdgewatchError(training.error)
        print_version(describe_version(session, version), as_json)
    if training.rechecks:
        typer.echo(f"Frames with suspect labels, sent back to review: {training.rechecks}.", err=as_json)


def _train(store: "Store", settings: "Settings", camera: str) -> "TrainingRow":
    """Runs the camera's training, or follows it where another process already does."""
    import signal

    from edgewatch.storage.database.tables.learning import TrainingRow, Trigger
    from edgewatch.training.trainer import Trainer
    from edgewatch.training.trainings import cancel_training, request_training

    with store.writing() as session:
        training = request_training(session, camera, Trigger.PERSON)
    if following := training.claim is not None:
        typer.echo(f"{camera} is already being retrained. Waiting for that.", err=True)
    trainer = Trainer(store, settings, [camera])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with stage_bar() as show:
            while training.ended_at is None:
                trainer.tick()
                time.sleep(0.25)
                with store.reading() as session:
                    training = session.get_one(TrainingRow, training.id)
                show(training.progress, training.stage + " (slowly: the machine is busy)" * training.starved)
    except KeyboardInterrupt:
        if not following:
            with store.writing() as session:
                cancel_training(session, camera)
        raise
    finally:
        trainer.stop()
    return training


@labels.command("import")
def import_command(
    path: Annotated[Path, typer.Argument(help="A COCO .json file, a YOLO data.yaml, or a folder or .zip of either.")],
    camera: Camera,
    data_dir: DataDir = None,
    config: ConfigFile = None,
) -> None:
    """Add checked labels to a camera, creating it if needed. Their classes join what it looks for."""
    from edgewatch.review.importing import import_labels

    store, settings = open_store(config, data_dir, create=True)
    print(import_labels(store, settings, camera, path, lambda rows: progress(rows, "Reading", len(rows))).message)


@labels.command("export")
def export_command(
    camera: Camera,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new folder, or a .zip file.")],
    form: Annotated[LabelFormat, typer.Option("--format", case_sensitive=False)] = LabelFormat.COCO,
    classes: Annotated[
        list[str] | None, typer.Option("--class", metavar="NAME", help="Only this class. May be repeated.")
    ] = None,
    data_dir: DataDir = None,
    config: ConfigFile = None,
) -> None:
    """Write a camera's checked frames and labels. Areas that nobody checked are painted grey."""
    from edgewatch.review.exporting import export_labels
    from edgewatch.review.wording import counted

    store, _ = open_store(config, data_dir)
    sets = export_labels(
        store, camera, out, form.value, classes or (), lambda rows: progress(rows, "Writing", len(rows))
    )
    for written in sets:
        print(f"{out / written.folder}: {counted(written.frames, 'frame')} checked for {', '.join(written.classes)}")
    if len(sets) > 1:
        print(
            "Frames that were checked for other classes are separate sets. To get one set, name classes with --class."
        )
