"""`edgewatch corpus`: the commands that need only images. Those that judge labels are in `corpus_labels`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgewatch.cli import corpus_curation, corpus_labels
from edgewatch.cli.corpus_shared import (
    Distance,
    Embedder,
    SetCamera,
    SetSource,
    TableOut,
    Where,
    on_a_corpus,
    tell,
    words,
    write_table,
)
from edgewatch.cli.options import Camera, ConfigFile, DataDir
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.corpus.corpus import Corpus

app = typer.Typer(help="Explore, clean and export a whole image set. Start with `open`.", no_args_is_help=True)

Top = Annotated[int, typer.Option(min=1, metavar="N", help="How many samples.")]
Lowest = Annotated[bool, typer.Option("--lowest", help="Put the lowest values first.")]


@app.command()
@on_a_corpus
def score(
    corpus: "Corpus",
    fields: Annotated[
        str,
        typer.Option(
            metavar="A,B",
            help="uniqueness, representativeness, duplicate_group, duplicate_of, exact_duplicate_group, leak, "
            "leak_group, map_x, map_y; with predictions hardness; with labels mistakenness, loss, "
            "proposed_label, ambiguous; for boxes missed, spurious, badly_placed, wrong_class.",
        ),
    ] = "uniqueness,representativeness",
    distance: Distance = None,
    out: TableOut = None,
) -> None:
    """Work out fields and store them. Writes one row a sample, in input order."""
    from edgewatch.corpus.jobs import scoring

    write_table(scoring.score(corpus, words(fields), distance=distance), out)


@app.command("list")
def list_fields(
    source: SetSource = None,
    camera: SetCamera = None,
    fields: Annotated[str | None, typer.Option(metavar="A,B", help="The columns. Default: all.")] = None,
    where: Where = None,
    sort: Annotated[str | None, typer.Option(metavar="FIELD", help="Highest first.")] = None,
    lowest: Lowest = False,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first rows.")] = None,
    out: TableOut = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Sort, filter and export the fields stored for a set, as its decisions leave them."""
    from edgewatch.config.loading import load_settings
    from edgewatch.corpus.curation.curated import CuratedSet
    from edgewatch.corpus.curation.selecting import passing
    from edgewatch.corpus.opening import set_folder

    folder = set_folder(source, camera, load_settings(config, data_dir=data_dir))
    curated = CuratedSet(stored := folder.load(), folder.decisions_file)
    table = curated.table.take(passing(curated, where or ()))
    table = (table.sort(sort, not lowest) if sort else table).take(slice(top))
    write_table(table.pick(stored.manifest.key_fields + words(fields)) if fields else table, out)


@app.command()
@on_a_corpus
def select(corpus: "Corpus", count: Top = 100, out: TableOut = None) -> None:
    """Choose diverse samples to label."""
    from edgewatch.corpus.jobs.scoring import select_diverse

    write_table(select_diverse(corpus, count), out)


@app.command()
@on_a_corpus
def duplicates(corpus: "Corpus", distance: Distance = None, out: TableOut = None) -> None:
    """List exact and near duplicates, group by group. Nothing is deleted."""
    from edgewatch.corpus.jobs import scoring

    table = scoring.duplicates(corpus, distance)
    write_table(table, out, "No duplicates.")
    repeats, groups = len(table.where("duplicate_of!=")), len(set(table["duplicate_group"]))
    tell(f"{repeats:,} of {len(corpus):,} samples repeat another. Groups: {groups:,}.")
    tell(f"The --distance was {scoring.duplicate_distance(corpus, distance):.3f}.")


@app.command()
@on_a_corpus
def leaks(corpus: "Corpus", distance: Distance = None, out: TableOut = None) -> None:
    """List every sample that has a duplicate in another split."""
    from edgewatch.corpus.jobs import scoring

    write_table(scoring.leaks(corpus, distance), out, "No leaks.")


@app.command()
@on_a_corpus
def search(
    corpus: "Corpus",
    image: Annotated[Path | None, typer.Option(metavar="FILE", help="Find samples like this image.")] = None,
    row: Annotated[int | None, typer.Option(metavar="N", help="Find samples like this one, counting from 0.")] = None,
    region: Annotated[
        str | None, typer.Option(metavar="X1,Y1,X2,Y2", help="Look only for what is in this box of it, in pixels.")
    ] = None,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="Find samples that these words describe.")] = None,
    clip: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="For --text: a folder or a Hugging Face repository. Default: siglip-base."),
    ] = None,
    top: Top = 20,
    out: TableOut = None,
) -> None:
    """Find the samples most like an image, a region of one, or a phrase."""
    from edgewatch.corpus.jobs import searching

    like = row if image is None else image
    if text is not None and like is None and not region:
        table = searching.search_text(corpus, text, top, clip)
    elif like is None or text is not None or (image and row is not None):
        raise EdgewatchError("Give one of --image, --row and --text. --region goes with the first two.")
    elif region:
        try:
            left, upper, right, lower = map(float, words(region))
        except ValueError:
            raise EdgewatchError("--region takes four numbers of pixels, such as 100,50,300,200.") from None
        table = searching.search_region(corpus, like, (left, upper, right, lower), top)
    else:
        table = searching.search_image(corpus, like, top)
    write_table(table, out)


@app.command("map")
@on_a_corpus
def map_set(
    corpus: "Corpus",
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="umap, tsne or pca. Default: umap if installed, else tsne.")
    ] = None,
    coordinates: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own x and y: CSV or .npy.")] = None,
    picture: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw it, as .png or .jpg.")] = None,
    colour: Annotated[
        str | None, typer.Option("--colour", "--color", metavar="FIELD", help="Colours the picture. Default: label.")
    ] = None,
    out: TableOut = None,
) -> None:
    """Lay the set out in two dimensions, for the Explore page or as a picture."""
    from edgewatch.corpus.drawing import check_picture_name, write_map
    from edgewatch.corpus.jobs.mapping import make_map
    from edgewatch.corpus.jobs.scoring import recall

    if picture:
        check_picture_name(picture)
    if colour:
        recall(corpus, colour)
    table = make_map(corpus, method, coordinates=coordinates)
    if picture:
        write_map(corpus.table, picture, colour or ("label" if "label" in corpus.table.columns else None))
    if out:
        write_table(table, out)
    tell(f"Mapped {len(corpus):,} samples. To explore them: edgewatch web --data-dir {corpus.settings.data_dir}")


@app.command()
@on_a_corpus
def adapt(
    corpus: "Corpus",
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the embedder.")],
    images: Annotated[int, typer.Option(min=1, metavar="N", help="Use at most this many.")] = 2000,
) -> None:
    """Fit the embedder to this set, without labels, and save it as a new one."""
    from edgewatch.corpus.jobs import adapting

    result = adapting.adapt(corpus, out, images=images)
    print(f"Trained on {result.trained_on:,} images; held out {result.held_out:,}.")
    print(f"Held-out twins that find their own image: {result.before:.1%} before, {result.after:.1%} after.")
    print(f"Use it with --embedder {result.card}" if result.after > result.before else "That is no gain on this set.")


@app.command()
def send(
    camera: Camera,
    by: Annotated[str, typer.Option(metavar="FIELD", help="Send the frames that are highest in it.")] = "uniqueness",
    top: Top = 20,
    lowest: Lowest = False,
    where: Where = None,
    embedder: Embedder = "dinov2-small",
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Put a camera's top frames in its review queue."""
    from edgewatch.cli.output import progress
    from edgewatch.config.loading import load_settings
    from edgewatch.corpus.curation.exporting import curated_set
    from edgewatch.corpus.curation.selecting import passing
    from edgewatch.corpus.jobs.scoring import recall
    from edgewatch.corpus.jobs.sending import send_to_review
    from edgewatch.corpus.opening import open_corpus

    settings = load_settings(config, data_dir=data_dir)
    corpus = open_corpus(camera=camera, embedder=embedder, settings=settings, progress=progress)
    recall(corpus, by)
    chosen = passing(curated := curated_set(corpus), [f"{by}!=", *(where or ())])
    frames = curated.table.take(chosen).sort(by, not lowest).take(slice(top))
    items = send_to_review(settings, frames, f"Among this camera's {'lowest' if lowest else 'highest'} in {by}.")
    print(f"Sent {len(items)} frames to the review queue; {len(frames) - len(items)} were there already.")


app.add_typer(corpus_curation.app)
app.add_typer(corpus_labels.app)
