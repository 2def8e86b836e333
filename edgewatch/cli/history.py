"""`edgewatch history`: the timeline, changes, counts and search."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from edgewatch.cli.opening import open_store
from edgewatch.cli.options import AsJson, Camera, ConfigFile, DataDir, Out
from edgewatch.cli.output import progress, results
from edgewatch.cli.tables import print_table
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.config import Settings
    from edgewatch.storage.database.store import Store

app = typer.Typer(help="Look back at what a camera saw.", no_args_is_help=True)

Since = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-03-02T14:00, or a day.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="A day counts up to its end.")]
Limit = Annotated[int, typer.Option(metavar="N", min=1, max=100, help="How many to list.")]
_BOX = typer.Option(metavar="L,T,R,B", help="Left, top, right and bottom, in the camera's pixels.")


@app.command()
def timeline(
    camera: Camera,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """List a camera's kept pictures, items, faults and gaps."""
    from edgewatch.history.questions import time_range
    from edgewatch.history.timeline import timeline as read_timeline

    with _opened(config, data_dir, camera) as (store, settings), store.reading() as session:
        found = read_timeline(session, camera, *time_range(since, until, settings.timezone))
    rows = [(picture.time, picture.time, "picture", picture.picture_id) for picture in found.pictures]
    rows += [(m.since, m.until, m.title or ", ".join(m.reasons), m.item_id) for m in found.items + found.faults]
    rows += [(*gap, "gap", "") for gap in found.gaps]
    names = ("since", "until", "what", "id")
    _show(found, [dict(zip(names, row, strict=True)) for row in sorted(rows)], settings, as_json, "Nothing is kept.")


@app.command()
def picture(
    picture_id: Annotated[str, typer.Argument(metavar="ID", help="As the other history commands list it.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JPEG to write.")],
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Save one picture of history."""
    from edgewatch.storage.database.history import picture_key

    with _opened(config, data_dir) as (store, _):
        try:
            jpeg = store.pictures.get(picture_key(picture_id))
        except (FileNotFoundError, ValueError):
            raise EdgewatchError("That picture is not in the store.") from None
    try:
        out.write_bytes(jpeg)
    except OSError as error:
        raise EdgewatchError(f"Cannot write {out}: {error.strerror}.") from None


@app.command()
def changes(
    camera: Camera,
    box: Annotated[str, _BOX],
    since: Since = None,
    until: Until = None,
    limit: Limit = 10,
    as_json: AsJson = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """List the moments at which an area changed, the strongest first."""
    from edgewatch.history.changes import area_changes
    from edgewatch.history.questions import picture_size, time_range, typed_box

    with _opened(config, data_dir, camera) as (store, settings):
        with store.reading() as session:
            xyxy = typed_box(box, picture_size(session, camera))
        found = area_changes(store, camera, xyxy, *time_range(since, until, settings.timezone), count=limit)
    rows = [
        {"before": c.before.time, "after": c.after.time, "pictures": [c.before.picture_id, c.after.picture_id]}
        for c in found
    ]
    _show(found, rows, settings, as_json, "That area does not change in the pictures that are kept.")


@app.command()
def counts(
    camera: Camera,
    by: Annotated[Literal["hour", "day"], typer.Option(help="The time that one row stands for.")] = "hour",
    since: Since = None,
    until: Until = None,
    out: Out = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Write the counts of each class and zone as CSV. Unknown is an empty cell."""
    from edgewatch.history.counts import counts_over_time, write_csv
    from edgewatch.history.questions import time_range

    with _opened(config, data_dir, camera) as (store, settings), store.reading() as session:
        found = counts_over_time(session, camera, settings.timezone, by, *time_range(since, until, settings.timezone))
    with results(out) as file:
        write_csv(found, file)
    if not found:
        print("Nothing was counted then. A camera counts the classes in its `look_for`.", file=sys.stderr)


@app.command()
def search(
    words: Annotated[str | None, typer.Argument(help="What to find, such as 'white van'.")] = None,
    like: Annotated[
        str | None, typer.Option(metavar="ID", help="A picture or frame that shows it, with --box.")
    ] = None,
    box: Annotated[str | None, _BOX] = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Default: all cameras.")] = None,
    label: Annotated[str | None, typer.Option("--class", metavar="NAME", help="Only this class's boxes.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 10,
    wait: Annotated[bool, typer.Option(help="First index the pictures that are still waiting.")] = True,
    as_json: AsJson = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Find things by words or by a boxed example, the best match first."""
    from edgewatch.history import search as searching
    from edgewatch.history.questions import boxed_example, time_range
    from edgewatch.inference.text_image import load_siglip
    from edgewatch.storage.vectors.regions import RegionFilter

    if bool(words) == bool(like and box):
        raise EdgewatchError("Give either words, or --like and --box.")
    with _opened(config, data_dir, camera) as (store, settings):
        among = RegionFilter(camera, *time_range(since, until, settings.timezone), label)
        example, model = boxed_example(store, like, box) if like and box else None, load_siglip(settings.inference)
        query = searching.example_vector(model, *example) if example else searching.words_vector(model, words or "")
        _index(store, settings, wait=wait)
        visits = searching.search(store, query, among, limit)
    rows = [
        {"camera": visit.camera, "since": visit.since, "until": visit.until, "picture": visit.matches[0].picture_id}
        | {"box": [f"{edge:.0f}" for edge in visit.matches[0].xyxy], "score": f"{visit.matches[0].score:.3f}"}
        for visit in visits
    ]
    _show(visits, rows, settings, as_json, "No picture of that time and class is indexed.")


@app.command()
def index(config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Index all waiting pictures for search now. The daemon does so in its idle time."""
    with _opened(config, data_dir) as (store, settings):
        _index(store, settings, wait=True)
    print("All pictures are indexed.")


@contextmanager
def _opened(
    config: Path | None, data_dir: Path | None, camera: str | None = None
) -> Iterator[tuple["Store", "Settings"]]:
    from edgewatch.storage.database.cameras import get_camera

    store, settings = open_store(config, data_dir)
    with closing(store):
        if camera is not None:
            with store.reading() as session:
                get_camera(session, camera)
        yield store, settings


def _index(store: "Store", settings: "Settings", *, wait: bool) -> None:
    from edgewatch.history.indexing import Indexer, index_progress

    with store.reading() as session:
        done = index_progress(session)
    if done.waiting:
        print(f"{done.pictures - done.waiting:,} of {done.pictures:,} pictures are indexed.", file=sys.stderr)
    if wait:
        for _ in progress(iter(Indexer(store, settings).index_next, False), "Indexing", done.waiting):
            pass


def _show(found: Any, rows: list[dict[str, Any]], settings: "Settings", as_json: bool, when_empty: str) -> None:
    from pydantic_core import to_jsonable_python

    def cell(value: Any) -> Any:
        return (
            value.astimezone(settings.timezone).isoformat(timespec="seconds") if isinstance(value, datetime) else value
        )

    if as_json:
        print(json.dumps(to_jsonable_python(found)))
    else:
        print_table([{name: cell(value) for name, value in row.items()} for row in rows], when_empty)
