"""Proposed changes to the labels. The labels themselves are never touched."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edgewatch.core.geometry import to_pixels
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.curation.curated import CuratedSet
from edgewatch.corpus.curation.decisions import Decision, SampleEdit
from edgewatch.corpus.curation.exporting import curated_set, labelled_images
from edgewatch.corpus.curation.suspects import proposals
from edgewatch.corpus.export import export, write_file
from edgewatch.corpus.inputs.entries import EDGES, PROPOSED_EDGES
from edgewatch.corpus.jobs.judging import in_rare_class
from edgewatch.corpus.jobs.scoring import score
from edgewatch.corpus.opening import folder_of
from edgewatch.corpus.table import Table, is_missing
from edgewatch.datasets.formats.writing import coco_text
from edgewatch.errors import EdgewatchError

_WORTH_A_LOOK = 0.9
"""In a set that is nearly clean, confident learning's bars are so high that a lone mistake may get no proposal."""
_LIKELY_WRONG_BOX = 0.5


def suspects(corpus: Corpus, *, prune: bool = False) -> Table:
    """The likeliest mistakes first: boxes or else samples to relabel, and with `prune` the ambiguous ones too.

    A box comes with the class and the edges that would mend it, in pixels.
    """
    score(corpus, ["mistakenness"])
    if corpus.entries.boxes is not None:
        found = corpus.restore().tables["suspects"].where(f"mistakenness>={_LIKELY_WRONG_BOX}")
        rows = found["row"].astype(np.intp)
        sizes = np.array(corpus.entries.sizes_wh, np.float32)[rows]
        for place, edge in enumerate((*EDGES, *PROPOSED_EDGES)):
            found.columns[edge] = (found[edge] * sizes[:, place % 2]).round(1)
        fields = ("mistake", "mistakenness", "label", *EDGES, "proposed_label", *PROPOSED_EDGES)
        return Table(corpus.with_keys([]).take(rows).columns | found.pick(fields).columns)
    table = corpus.with_keys(["label", "proposed_label", "mistakenness", *["ambiguous"] * prune])
    doubtful = ~is_missing(table["proposed_label"]) | (prune & (corpus.table["ambiguous"] == 1))
    doubtful |= (table["mistakenness"] >= _WORTH_A_LOOK) & ~in_rare_class(corpus)
    return table.take(doubtful).sort("mistakenness")


def cleaned_labels(corpus: Corpus, *, prune: bool = False) -> Table:
    """The labelled samples, or their boxes, to be saved and given as `labels`.

    The decisions made so far stand, the proposals for the rest are taken, and duplicates are left out.
    """
    curated = _with_proposals(corpus, prune)
    table = curated.table.pick([*corpus.entries.key_fields, *{"split"} & curated.table.columns.keys()])
    if corpus.entries.boxes is None:
        table.columns["label"] = curated.table["label"]
        return table.take(~is_missing(table["label"]) & ~curated.dropped)
    lines: list[tuple[object, ...]] = []
    for row in np.flatnonzero(~curated.dropped).tolist():
        if (boxes := curated.boxes(row)) is not None:
            own = [(row, box.label, *to_pixels(box.xyxy, curated.size_wh(row))[0].round(2)) for box in boxes]
            lines += own or [(row, "", *[np.nan] * 4)]
    by_box = Table.from_rows(lines, ["row", "label", *EDGES])
    return Table(table.take(by_box.columns.pop("row").astype(np.intp)).columns | by_box.columns)


def write_cleaned(corpus: Corpus, path: Path, *, prune: bool = False) -> None:
    """Writes `cleaned_labels` as a table or, for a name that ends in .json, as COCO."""
    if path.suffix.lower() != ".json":
        return export(cleaned_labels(corpus, prune=prune), path)
    if corpus.entries.boxes is None or not corpus.origin.source or "seconds" in corpus.entries.key_fields:
        raise EdgewatchError(f"COCO needs boxes on image files, and this set has none. Name a .csv file, not {path}.")
    if path.resolve().is_relative_to((folder := folder_of(Path(corpus.origin.source))).resolve()):
        raise EdgewatchError(f"In {folder}, {path.name} would become part of the set. Name a place outside it.")
    curated = _with_proposals(corpus, prune)
    rows = np.flatnonzero(~curated.dropped).tolist()
    images = [
        replace(image, path=Path(corpus.entries.keys[row]))
        for row, image in zip(rows, labelled_images(corpus, curated, rows), strict=True)
    ]
    return write_file(path, coco_text(images, curated.classes, Path()).encode())


def _with_proposals(corpus: Corpus, prune: bool) -> CuratedSet:
    if not corpus.has_judged("mistakenness"):
        score(corpus, ["mistakenness"])
    score(corpus, ["duplicate_of"])
    curated = curated_set(corpus)
    if corpus.entries.boxes is not None:
        curated.take(proposals(curated, "labels", _LIKELY_WRONG_BOX))
    else:
        undecided, proposed = ~(curated.is_fixed | curated.passed["labels"]), corpus.table["proposed_label"]
        edits = [
            SampleEdit(samples=curated.keys(np.flatnonzero(undecided & (proposed == label))), label=label)
            for label in set(proposed) - {""}
        ]
        ambiguous = np.flatnonzero(undecided & (corpus.table["ambiguous"] == 1) & prune)
        curated.take([Decision(edits=[*edits, SampleEdit(samples=curated.keys(ambiguous), dropped=True)])])
    curated.take(list(proposals(curated, "duplicates")))
    return curated
