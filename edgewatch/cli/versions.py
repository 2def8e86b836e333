"""The `models` commands for a camera's versions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgewatch.cli.comparison import model_name, print_version, stage_bar
from edgewatch.cli.opening import open_store
from edgewatch.cli.options import AsJson, Camera, ConfigFile, DataDir
from edgewatch.cli.tables import print_table
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.training.overview import Models, Version

app = typer.Typer()
Number = Annotated[int, typer.Argument(metavar="NUMBER", help="The version's number.")]


@app.command("list")
def list_command(
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera, with its history.")] = None,
    data_dir: DataDir = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show each camera's correction rate and model versions."""
    from pydantic import TypeAdapter

    from edgewatch.storage.database.registry import list_cameras
    from edgewatch.training.overview import Models, describe_models

    store, settings = open_store(config, data_dir)
    with store.reading() as session:
        names = [camera] if camera else [row.name for row in list_cameras(session)]
        cameras = [describe_models(session, store.pictures, settings, name) for name in names]
    if as_json:
        print(TypeAdapter(list[Models]).dump_json(cameras, indent=2).decode())
        return
    if not cameras:
        print("There are no cameras yet.")
    for models in cameras:
        _print_camera(models)
        for event in models.events if camera else ():
            print(f"{event.time:%Y-%m-%dT%H:%M:%SZ}  {event.message}{f' ({event.user})' if event.user else ''}")


def _print_camera(models: "Models") -> None:
    rate, training = models.rate, models.training
    print(f"{models.camera}: {model_name(models.live)} is live. Checked frames: {models.labels.frames}.")
    print(f"Correction rate: {rate.overall or f'unknown. {rate.why_unknown}'}")
    for reason, share in rate.by_reason.items():
        print(f"  {reason}: {share}")
    if rate.drifting:
        print("Drifting: its boxes need fixing clearly more often than they should.")
    if training and not training.ended_at:
        print(f"Training: {training.stage} ({training.progress:.0%})")
    print_table([_row(version) for version in models.versions], "No versions yet.")
    print()


def _row(version: "Version") -> dict[str, object]:
    ap = next((part.candidate.ap for part in version.report.slices if part.kind == "overall"), None)
    return {
        "version": version.number,
        "state": version.state,
        "made": f"{version.created_at:%Y-%m-%dT%H:%M:%SZ}",
        "origin": version.origin,
        "frames": version.frames,
        "ap": "-" if ap is None else f"{ap:.2f}",
        "id": version.id,
        "classes": version.classes,
    }


@app.command()
def show(
    number: Number, camera: Camera, data_dir: DataDir = None, config: ConfigFile = None, as_json: AsJson = False
) -> None:
    """Show how a version did at the gate."""
    from edgewatch.training.overview import describe_version
    from edgewatch.training.versions import get_version

    with open_store(config, data_dir)[0].reading() as session:
        print_version(describe_version(session, get_version(session, camera, number)), as_json)


@app.command()
def promote(
    number: Number,
    camera: Camera,
    force: Annotated[bool, typer.Option("--force", help="Even though it was refused.")] = False,
    data_dir: DataDir = None,
    config: ConfigFile = None,
) -> None:
    """Make a version live: one that waits for approval, or an earlier one."""
    from edgewatch.training import versions

    with open_store(config, data_dir)[0].writing() as session:
        versions.promote(session, versions.get_version(session, camera, number), force=force)
    print(f"Version {number} is live.")


@app.command()
def reject(number: Number, camera: Camera, data_dir: DataDir = None, config: ConfigFile = None) -> None:
    """Turn down a version that waits for approval."""
    from edgewatch.training import versions

    with open_store(config, data_dir)[0].writing() as session:
        versions.reject(session, versions.get_version(session, camera, number), None)
    print(f"Version {number} was rejected.")


@app.command()
def rollback(camera: Camera, data_dir: DataDir = None, config: ConfigFile = None) -> None:
    """Return to the version that was live before, or to the stock detector."""
    from edgewatch.training.versions import roll_back, title

    with open_store(config, data_dir)[0].writing() as session:
        earlier = roll_back(session, camera)
    print(f"Rolled back to {title(earlier)}.")


@app.command()
def register(
    path: Annotated[Path, typer.Argument(help="An ONNX file, or its model card.")],
    camera: Camera,
    layout: Annotated[str, typer.Option(help="For an ONNX file with no card: the layout of its outputs.")] = "yolov8",
    classes: Annotated[
        list[str] | None,
        typer.Option(
            "--class", metavar="NAME", help="Its classes in order, if the file does not name them. Repeat it."
        ),
    ] = None,
    data_dir: DataDir = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Put a detector that was trained elsewhere through the gate, and promote it if it beats the live one."""
    from edgewatch.training import retraining
    from edgewatch.training.overview import describe_version
    from edgewatch.training.own_models import card_of

    store, settings = open_store(config, data_dir)
    with stage_bar() as show_stage:
        version = retraining.register(store, settings, camera, card_of(path, layout, classes or ()), show_stage)
    with store.reading() as session:
        print_version(describe_version(session, version), as_json)


@app.command()
def export(
    number: Number,
    camera: Camera,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for model.onnx and card.yaml.")],
    data_dir: DataDir = None,
    config: ConfigFile = None,
) -> None:
    """Write a version's ONNX file and its card."""
    from edgewatch.inference.cards import DetectorCard, card_text
    from edgewatch.training.versions import get_version, read_model

    store, _ = open_store(config, data_dir)
    with store.reading() as session:
        version = get_version(session, camera, number)
    graph, card = read_model(store, version), DetectorCard.model_validate(version.card)
    if (out / "card.yaml").exists() or (out / card.model).exists():
        raise EdgewatchError(f"{out} already holds a model. Name another folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / card.model).write_bytes(graph)
        (out / "card.yaml").write_text(card_text(card), encoding="utf-8")
    except OSError as error:
        raise EdgewatchError(f"Cannot write to {out}: {error.strerror}.") from None
    print(f"Wrote {out / card.model} and {out / 'card.yaml'}.")
