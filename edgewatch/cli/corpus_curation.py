"""The `edgewatch corpus` commands that begin and end a clean-up: `open` and `export`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from edgewatch.cli.corpus_shared import Where, on_a_corpus, tell
from edgewatch.cli.options import Host, Port

if TYPE_CHECKING:
    from edgewatch.corpus.corpus import Corpus

app = typer.Typer()


@app.command("open")
@partial(on_a_corpus, as_before=True)
def open_set(
    corpus: "Corpus",
    browser: Annotated[bool, typer.Option(help="Also open the page in this machine's browser.")] = True,
    serve: Annotated[
        bool, typer.Option(help="Serve the page. Not needed where edgewatch runs on this data directory.")
    ] = True,
    host: Host = None,
    port: Port = None,
) -> None:
    """Embed, score and map a set, and open it on the Explore page to review and clean it."""
    from edgewatch.corpus.curation.exporting import curated_set
    from edgewatch.corpus.curation.suspects import open_numbers
    from edgewatch.corpus.jobs.preparing import prepare
    from edgewatch.storage.database.store import Store
    from edgewatch.web.serving import serve_alone

    assert corpus.folder
    for note in prepare(corpus):
        tell(note)
    curated = curated_set(corpus)
    found = [f"groups of duplicates: {len(open_numbers(curated, 'duplicates')):,}"]
    found += [f"leaks: {len(open_numbers(curated, 'leaks')):,}"] * ("leak_group" in curated.table.columns)
    found += [f"suspect labels: {len(open_numbers(curated, 'labels')):,}"] * ("suspects" in curated.stored.tables)
    tell(f"Opened {len(corpus):,} samples. To decide, {'; '.join(found)}.")
    if serve:
        given = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
        web = corpus.settings.web.model_validate(corpus.settings.web.model_dump() | given)
        settings = corpus.settings.model_copy(update={"web": web})
        store, page = Store.open(settings, create=True), f"explore?set={corpus.folder.id}"
        serve_alone(store, settings, page, browser=browser, any_port=port is None)


@app.command("export")
@partial(on_a_corpus, as_before=True, with_predictions=False)
def export_set(
    corpus: "Corpus",
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or a .zip file.")],
    form: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="NAME", help="coco, yolo, folders or list. Default: the nearest to the source's."
        ),
    ] = None,
    where: Where = None,
    splits: Annotated[
        str | None,
        typer.Option(metavar="80,10,10", help="Make new train, val and test splits that no duplicate or day spans."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export at --out.")] = False,
) -> None:
    """Write the set as the decisions on the Explore page leave it, with a log of every change."""
    from edgewatch.corpus.curation import exporting

    chosen = cast(exporting.ExportFormat | None, form and form.lower())
    plan = exporting.export_set(corpus, out, chosen, where=where or (), splits=splits, overwrite=overwrite)
    by_split = ", ".join(f"{name} {count:,}" for name, count in plan.splits.items())
    print(f"Wrote {plan.samples:,} samples to {out}{f' ({by_split})' * bool(by_split)}.")
    print(f"Changes: {plan.changes:,}, listed in changes.csv.", *plan.notes, sep="\n")
