"""`edgewatch queue` and `edgewatch web`."""

import json
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

import typer

from edgewatch.cli.opening import open_store
from edgewatch.cli.options import AsJson, ConfigFile, DataDir, Host, Port

app = typer.Typer()
queue = typer.Typer(help="The items that wait for review.", no_args_is_help=True)
app.add_typer(queue, name="queue")


class ChangeKind(StrEnum):
    """The values of `core.types.Change`, which is not imported here because NumPy would slow every command's start."""

    APPEARED = "appeared"
    REMOVED = "removed"
    MOTION = "motion"
    SCENE = "scene"


def _day_option(words: str) -> Any:
    return typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=words)


@queue.command("list")
def list_queue(
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera's items.")] = None,
    weather: Annotated[bool, typer.Option("--weather", help="Those under Weather and light instead.")] = False,
    since: Annotated[datetime | None, _day_option("Only from this day on, in the site's time zone.")] = None,
    until: Annotated[datetime | None, _day_option("Only up to and including this day.")] = None,
    label: Annotated[str | None, typer.Option("--class", metavar="NAME", help="Only with a box of this class.")] = None,
    change: Annotated[ChangeKind | None, typer.Option(case_sensitive=False, help="Only this kind of change.")] = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """List all open items: the latest day first, and the highest priority first within a day."""
    from edgewatch.cli.tables import print_table
    from edgewatch.core.types import Change
    from edgewatch.review.listing import item_rows
    from edgewatch.storage.database.review import ItemFilter
    from edgewatch.storage.database.tables.watching import ItemState

    first, last = (day.date() if day else None for day in (since, until))
    state = ItemState.WEATHER if weather else ItemState.OPEN
    wanted = ItemFilter(state, camera, label=label, change=Change(change) if change else None, since=first, until=last)
    with open_store(config, data_dir)[0].reading() as session:
        rows = item_rows(session, wanted)
    if as_json:
        print(json.dumps(rows))
    else:
        for row in rows:
            row["regions"] = " ".join(",".join(map(str, region["xyxy"])) for region in row["regions"]) or None
        print_table(
            [{name: "-" if cell is None else cell for name, cell in row.items()} for row in rows], "Nothing to review."
        )


@app.command()
def web(host: Host = None, port: Port = None, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Serve the pages and the API without watching any camera, such as after a replay."""
    from edgewatch.config import load_settings
    from edgewatch.corpus.stored import SetFolder
    from edgewatch.storage.database.store import Store
    from edgewatch.web.serving import serve_alone

    settings = load_settings(config, data_dir=data_dir, web={"host": host, "port": port})
    # The corpus commands make no database, and logins need one.
    serve_alone(Store.open(settings, create=any(SetFolder.every(settings.data_dir))), settings)
