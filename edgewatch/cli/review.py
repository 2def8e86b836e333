"""`edgewatch queue` and `edgewatch web`."""

import json
from typing import Annotated

import typer

from edgewatch.cli.opening import open_store
from edgewatch.cli.options import AsJson, ConfigFile, DataDir, Host, Port

app = typer.Typer()
queue = typer.Typer(help="The items that wait for review.", no_args_is_help=True)
app.add_typer(queue, name="queue")


@queue.command("list")
def list_queue(
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera's items.")] = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """List all open items: the latest day first, and the most novel first within a day."""
    from edgewatch.cli.tables import print_table
    from edgewatch.storage.database.cameras import get_camera
    from edgewatch.storage.database.review import ItemFilter, list_items

    with open_store(config, data_dir)[0].reading() as session:
        if camera is not None:
            get_camera(session, camera)
        items = list_items(session, ItemFilter(camera=camera))
    rows = [
        {
            "id": item.id,
            "camera": item.camera,
            "time": item.time.isoformat(),
            "last_seen": item.last_seen.isoformat(),
            "reasons": item.reasons,
            "novelty": round(item.novelty, 4),
        }
        for item in items
    ]
    if as_json:
        print(json.dumps(rows))
    else:
        print_table(rows, "Nothing to review.")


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
