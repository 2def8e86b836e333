"""`edgewatch backup`, `restore` and `erase`."""

import sys
from contextlib import closing
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING, Annotated

import typer

from edgewatch.cli.opening import open_store
from edgewatch.cli.options import ConfigFile, DataDir
from edgewatch.cli.output import progress
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.storage.database.store import Store

app = typer.Typer()

_RUNNER_PATIENCE_SECONDS = 20


@app.command()
def backup(
    to: Annotated[
        Path, typer.Argument(metavar="FILE", help="The .zip to write, or a folder for one named by the time.")
    ] = Path(),
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Save the database, frames, models and references in one file. The daemon may be running."""
    from edgewatch.storage.backup.create import back_up

    with closing(open_store(config, data_dir)[0]) as store:
        done = back_up(store, to, lambda keys: progress(keys, "Saving"))
    if done.missing:
        print(f"The store lacks {len(done.missing)} of its files, such as {done.missing[0]}.", file=sys.stderr)
    print(f"Saved the database and {done.files} files in {done.path} ({done.path.stat().st_size / 1e6:.1f} MB).")


@app.command()
def restore(
    archive: Annotated[Path, typer.Argument(metavar="FILE", help="What `edgewatch backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="If the directory has data, move that into a folder of its own first.")
    ] = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Bring a backup back, into an empty data directory. The daemon and `edgewatch web` must be stopped."""
    from edgewatch.config import load_settings
    from edgewatch.storage.backup.restore import restore as bring_back
    from edgewatch.storage.runner_privacy import finish_erasures_here

    settings = load_settings(config, data_dir=data_dir)
    done = bring_back(settings, archive, replace=replace, progress=lambda keys: progress(keys, "Restoring"))
    with closing(open_store(config, data_dir)[0]) as store:
        finish_erasures_here(store)
    print(f"Restored the backup of {done.made_at.isoformat(timespec='seconds')} into {settings.data_dir}.")
    if done.erasures is None:
        print(
            "The replaced database is damaged. Repeat the erasures, and revoke the tokens, that came after the backup."
        )
    elif done.erasures:
        print(f"Erasures that came after the backup were repeated: {done.erasures}.")
    if done.set_aside:
        print(f"The earlier data is in {done.set_aside}. Delete that once you are sure.")


@app.command()
def erase(
    item: Annotated[str | None, typer.Option(metavar="ID", help="The item to erase.")] = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="The camera whose time range to erase.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-03-02T14:00, or a day.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="A day counts up to its end.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Erase an item or a camera's time range for good, labels included."""
    from edgewatch.history.questions import typed_time
    from edgewatch.storage import erasing
    from edgewatch.storage.runner_privacy import erase as erase_everywhere

    store, settings = open_store(config, data_dir)
    with closing(store):
        if item and not (camera or since or until):
            erasure, when = erasing.of_item(store, item), ""
        elif camera and since and until and not item:
            times = (
                typed_time(since, settings.timezone, is_end=False),
                typed_time(until, settings.timezone, is_end=True),
            )
            erasure = erasing.of_range(store, camera, *times, settings.timezone)
            when = " from {} until {}".format(*(end.isoformat(timespec="seconds") for end in erasure.spans[0]))
        else:
            raise EdgewatchError("Give either --item, or all of --camera, --since and --until.")
        what = f"{erasing.extent_of(store, erasure)} of {erasure.camera}{when}"
        if not yes:
            typer.confirm(
                f"Erase {what}, and the clips and reference samples of that time, for good?", abort=True, err=True
            )
        command_id = erase_everywhere(store, erasure, None)
        print(f"Erased {what}.", flush=True)
        if not _runner_follows(store, command_id):
            print("The camera's runner has not answered yet. It will erase its part as soon as it can.")


def _runner_follows(store: "Store", command_id: int) -> bool:
    from edgewatch.storage.database.tables.watching import CommandRow

    deadline = monotonic() + _RUNNER_PATIENCE_SECONDS
    while monotonic() < deadline:
        with store.reading() as session:
            if session.get_one(CommandRow, command_id).done_at:
                return True
        sleep(0.2)
    return False
