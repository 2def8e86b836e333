"""`edgewatch cameras`: the cameras that are kept in the store, as the pages keep them."""

import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from edgewatch.cli.opening import open_store
from edgewatch.cli.options import AsJson, ConfigFile, DataDir, Interval
from edgewatch.cli.tables import print_table
from edgewatch.errors import EdgewatchError

app = typer.Typer(help="Add, change, rename, pause and remove cameras. A running daemon follows.", no_args_is_help=True)

CameraName = Annotated[str, typer.Argument(metavar="NAME", help="The camera's name.")]
Address = Annotated[str, typer.Argument(metavar="SOURCE", help="A URL, a video file or a folder.")]
Username = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The camera's user. Its password is asked for, or read from standard input."),
]
ItemsPerDay = Annotated[int | None, typer.Option(metavar="NUMBER", help="The most items a day. Default: 10.")]
Indoor = Annotated[bool | None, typer.Option("--indoor/--outdoor", help="Whether working hours set its light.")]
Ptz = Annotated[bool | None, typer.Option("--ptz/--fixed", help="Whether it pans, tilts or zooms.")]
History = Annotated[bool | None, typer.Option(help="Whether to keep small pictures of ordinary life. Default: yes.")]
Clips = Annotated[bool | None, typer.Option(help="Whether to keep a short video with each item. Default: yes.")]
Follow = Annotated[bool | None, typer.Option(help="Whether SOURCE is a folder that a recorder is writing to.")]
Crop = Annotated[str | None, typer.Option(metavar="L,T,R,B", help="Watch only this part, in fractions of the frame.")]
_SETTINGS = ("interval", "items_per_day", "indoor", "ptz", "clips", "history", "follow")


def _password(username: str | None) -> str:
    if not username:
        return ""
    return typer.prompt("Password", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")


def _source(typed: str, username: str | None) -> str:
    from edgewatch.cameras.editing import checked_source, with_login

    return checked_source(with_login(typed, username, _password(username)), None)


def _chosen(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's options that were given and are settings of the camera."""
    crop = options.get("crop")
    values = {key: options.get(key) for key in _SETTINGS} | {"crop": crop.split(",") if crop else None}
    return {key: value for key, value in values.items() if value is not None}


def _try(source: str, interval: float | None) -> None:
    import asyncio

    from pydantic import SecretStr

    from edgewatch.cameras.trial import try_source
    from edgewatch.config import CameraSettings

    print(asyncio.run(try_source(CameraSettings(source=SecretStr(source), **_chosen({"interval": interval})))))


@app.command("list")
def list_cameras(as_json: AsJson = False, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """List the cameras, without their passwords."""
    import json

    from edgewatch.cameras.editing import config_keys
    from edgewatch.storage.database import registry

    store, settings = open_store(config, data_dir)
    with store.reading() as session:
        rows = [
            {
                "name": camera.name,
                "paused": camera.paused,
                "source": camera.shown_source or ("none" if config_keys(camera, settings) is None else "in the config"),
            }
            for camera in registry.list_cameras(session)
        ]
    if as_json:
        print(json.dumps(rows, indent=2))
    else:
        print_table(rows, "No cameras yet.")


@app.command()
def find() -> None:
    """Look for ONVIF cameras on this machine's networks."""
    from edgewatch.cameras.discovery import find_cameras

    print_table([vars(camera) for camera in find_cameras()], "No camera answered. Add it by its address or URL.")


@app.command("try")
def try_source(source: Address, username: Username = None, interval: Interval = None) -> None:
    """Say what a source gives, what it will cost and what is wrong with it."""
    _try(_source(source, username), interval)


@app.command()
def add(
    context: typer.Context,
    name: CameraName,
    source: Address,
    username: Username = None,
    onvif: Annotated[bool, typer.Option("--onvif", help="SOURCE is a host: take the stream that suits best.")] = False,
    check: Annotated[bool, typer.Option(help="Try the source first.")] = True,
    interval: Interval = None,
    items_per_day: ItemsPerDay = None,
    indoor: Indoor = None,
    ptz: Ptz = None,
    clips: Clips = None,
    history: History = None,
    follow: Follow = None,
    crop: Crop = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Add a camera. Its source is stored encrypted."""
    from edgewatch.cameras.editing import add_camera

    source = _recommended(source, username) if onvif else _source(source, username)
    if check:
        _try(source, interval)
    store, settings = open_store(config, data_dir, create=True)
    with store.writing() as session:
        print(f"Added {add_camera(session, settings, name, source, _chosen(context.params)).name}.")


def _recommended(address: str, username: str | None) -> str:
    import asyncio

    from edgewatch.cameras.onvif import list_streams
    from edgewatch.sources import redact

    streams = asyncio.run(list_streams(address, username or "", _password(username)))
    best = [stream for stream in streams if stream.recommended]
    if len(best) > 1:
        urls = "".join(f"\n  {stream.name}: {redact(stream.source).replace('***@', '')}" for stream in best)
        raise EdgewatchError(f"It has several cameras. Add each by its URL, with --username:{urls}")
    print(f"Chose the stream {best[0].name}, of {len(streams)}.")
    return best[0].source


@app.command()
def change(
    context: typer.Context,
    name: CameraName,
    source: Annotated[str | None, typer.Option(metavar="URL", help="A new source.")] = None,
    username: Username = None,
    interval: Interval = None,
    items_per_day: ItemsPerDay = None,
    indoor: Indoor = None,
    ptz: Ptz = None,
    clips: Clips = None,
    history: History = None,
    follow: Follow = None,
    crop: Crop = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Change a camera's source or settings, except those that the config file sets."""
    from edgewatch.cameras.editing import change_camera
    from edgewatch.storage.database.cameras import get_camera

    if username and not source:
        raise EdgewatchError("Give --source too: a login is stored only with the address that it is for.")
    source = source and _source(source, username)
    store, settings = open_store(config, data_dir)
    with store.writing() as session:
        change_camera(session, settings, get_camera(session, name), _chosen(context.params), source)


@app.command()
def rename(
    name: CameraName,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Rename a camera. It keeps its masks, rules, reference, models and history."""
    from edgewatch.cameras.editing import rename_camera

    store, settings = open_store(config, data_dir)
    with store.writing() as session:
        rename_camera(session, settings, name, new_name)


@app.command(help="Stop watching a camera until it is resumed.")
@app.command("resume", help="Watch a paused camera again.")
def pause(context: typer.Context, name: CameraName, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    from edgewatch.storage.database.cameras import get_camera

    with open_store(config, data_dir)[0].writing() as session:
        get_camera(session, name).paused = context.info_name == "pause"


@app.command()
def remove(
    name: CameraName,
    keep_data: Annotated[
        bool,
        typer.Option(
            "--keep-data/--erase-data", prompt="Keep its items, labels and models?", help="What becomes of its data."
        ),
    ] = True,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Remove a camera, and forget its password."""
    from edgewatch.cameras.editing import remove_camera

    remove_camera(*open_store(config, data_dir), name, None, keep_data=keep_data)
