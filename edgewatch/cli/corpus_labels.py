"""The `edgewatch corpus` commands that need labels."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgewatch.cli.corpus_shared import CleanedOut, TableOut, on_a_corpus, show, tell, words, write_table

if TYPE_CHECKING:
    from edgewatch.corpus.corpus import Corpus

app = typer.Typer()

_MOST_SHEETS = 100
_MOST_CLASSES_SHOWN = 30


@app.command()
@on_a_corpus
def clean(
    corpus: "Corpus",
    prune: Annotated[bool, typer.Option("--prune", help="Also propose dropping the ambiguous samples.")] = False,
    cleaned: CleanedOut = None,
    out: TableOut = None,
) -> None:
    """List the labels and boxes that are likely wrong. No label is changed."""
    from edgewatch.corpus.jobs.cleaning import suspects, write_cleaned

    table = suspects(corpus, prune=prune)
    if cleaned:
        write_cleaned(corpus, cleaned, prune=prune)
        tell(f"Wrote the cleaned labels to {cleaned}.")
    write_table(table, out, "No label looks wrong.")


@app.command()
@on_a_corpus
def slices(
    corpus: "Corpus",
    by: Annotated[str, typer.Option(metavar="A,B", help="Any fields. Default: class, camera, light and split.")] = "",
    discover: Annotated[bool, typer.Option(help="Also cluster the samples with the highest loss.")] = True,
    sheets: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the contact sheets. Default: in the data directory.")
    ] = None,
    out: TableOut = None,
) -> None:
    """Show where a model does worst, with a contact sheet for each slice."""
    from edgewatch.corpus.drawing import write_contact_sheet
    from edgewatch.corpus.jobs import slicing
    from edgewatch.corpus.table import Table

    assert corpus.folder
    found, rows = slicing.slices(corpus, words(by), discover=discover), []
    drawn = sorted(found, key=lambda part: part.score)[:_MOST_SHEETS] if corpus.entries.pictures else []
    for number, part in enumerate(found, start=1):
        title = f"{part.field} {part.value}"
        path = (
            sheets or corpus.folder.file.with_name("sheets")
        ) / f"{number}-{re.sub(r'[^a-zA-Z0-9]+', '-', title)[:60]}.jpg"
        if part in drawn:
            write_contact_sheet(corpus, part.rows.tolist(), f"{title}: {len(part.rows)} samples. {part.note}", path)
        rows.append(
            (part.field, part.value, len(part.rows), part.score, part.loss, part.note, str(path) * (part in drawn))
        )
    quality = "accuracy" if corpus.entries.boxes is None else "f1"
    write_table(
        Table.from_rows(rows, ["field", "value", "samples", quality, "loss", "commonest_mistake", "sheet"]), out
    )


@app.command()
@on_a_corpus
def classify(
    corpus: "Corpus",
    classifiers: Annotated[str, typer.Option(metavar="A,B")] = "knn,softmax,linear-svm,kernel-svm,forest",
    out: TableOut = None,
) -> None:
    """Train classifiers on the embeddings and report how well they do. --out gets a row for each class."""
    from edgewatch.corpus.jobs import classifying
    from edgewatch.corpus.table import Table

    reports = classifying.classify(corpus, words(classifiers) or ["knn"])
    tell(f"Scored on {reports[0].scored_on}.")
    show(Table.from_rows([report.summary() for report in reports], classifying.SUMMARY))
    best = max(reports, key=lambda report: report.evaluation.accuracy)
    if len(best.classes) <= _MOST_CLASSES_SHOWN:
        print(f"\n{best.classifier} by class, with the confusion matrix:")
        show(Table(dict(list(classifying.by_class([best]).columns.items())[3:])))
    if out:
        write_table(classifying.by_class(reports), out)


@app.command()
@on_a_corpus
def improve(
    corpus: "Corpus",
    classifier: Annotated[str, typer.Option(metavar="NAME", help="The model that is held fixed.")] = "knn",
    by: Annotated[str, typer.Option(metavar="FIELD", help="The field whose weakest slice is aimed at.")] = "class",
    seeds: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    out: TableOut = None,
) -> None:
    """Compare edits to the data, with the model fixed and the test set locked away. --out gets the edit log."""
    from edgewatch.corpus.jobs import improving

    log = improving.improve(corpus, classifier, by=by, seeds=seeds)
    show(log.pick(name for name in log.columns if name not in ("invariance", "fails_when")))
    print(f"\nMeans and standard deviations over {seeds} seeds. What each edit assumes:")
    for row in log.where("invariance!=").records():
        print(f"  {row['edit']}: {row['invariance']} Fails when: {row['fails_when']}")
    if out:
        write_table(log, out)
