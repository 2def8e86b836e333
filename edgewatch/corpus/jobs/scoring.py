"""Fields by name, duplicates, leaks, and choosing what to label."""

from collections.abc import Sequence

import numpy as np

from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.jobs.judging import BOX_MISTAKES, hardness_fields, judge, spread
from edgewatch.corpus.methods.diversity import choose_diverse
from edgewatch.corpus.methods.duplicates import find_duplicates, find_leaks, linked_parts, number_groups, usual_distance
from edgewatch.corpus.methods.typicality import representativeness, uniqueness
from edgewatch.corpus.table import Column, Table, is_missing
from edgewatch.errors import EdgewatchError

DUPLICATE_FIELDS = ("duplicate_group", "duplicate_of", "exact_duplicate_group")
LEAK_FIELDS = ("leak", "leak_group")
CLASS_FIELDS = ("prediction", "confidence", "correct", "proposed_label", "ambiguous")
JUDGED_FIELDS = ("mistakenness", "loss", *CLASS_FIELDS, *BOX_MISTAKES)
MAP_FIELDS = ("map_x", "map_y")
FIELDS = ("uniqueness", "representativeness", *DUPLICATE_FIELDS, *LEAK_FIELDS, "hardness", *JUDGED_FIELDS, *MAP_FIELDS)


def score(corpus: Corpus, fields: Sequence[str], *, distance: float | None = None) -> Table:
    """One row a sample, in input order. `distance` is the cosine distance within which two are near duplicates."""
    if unknown := [name for name in fields if name not in FIELDS and name not in corpus.table.columns]:
        raise EdgewatchError(f"There is no field {unknown[0]!r}. Choose from: {', '.join(FIELDS)}.")
    if distance is not None and not 0 <= distance <= 1:
        raise EdgewatchError("The distance of near duplicates must be from 0 to 1, such as 0.05.")
    wanted = set(fields)
    judged: dict[str, Column] = {}
    found: dict[str, Column] = {}
    suspects = None
    # Those that may lack an input come first, so that nobody waits for embeddings only to hear so.
    if wanted.intersection(LEAK_FIELDS) and not has_splits(corpus):
        raise EdgewatchError(
            "Leaks need two splits: folders such as train/ and test/, or a `split` column in --labels."
        )
    if "hardness" in wanted:
        judged |= hardness_fields(corpus)
    if asked := [name for name in fields if name in JUDGED_FIELDS]:
        judgement = judge(corpus, asked[0])
        judged, suspects = judged | judgement.fields, judgement.suspects
        if lacking := [name for name in asked if name not in judged]:
            kind = "boxes" if lacking[0] in BOX_MISTAKES else "one class an image"
            raise EdgewatchError(f"{lacking[0]} needs labels that are {kind}, and this set's are not.")
    if "uniqueness" in wanted:
        found["uniqueness"] = uniqueness(corpus.graph)
    if "representativeness" in wanted:
        found["representativeness"] = representativeness(corpus.vectors, corpus.graph)
    if wanted.intersection(DUPLICATE_FIELDS):
        found |= _duplicate_fields(corpus, duplicate_distance(corpus, distance))
    if wanted.intersection(LEAK_FIELDS):
        found |= _leak_fields(corpus, duplicate_distance(corpus, distance))
    if wanted.intersection(MAP_FIELDS):
        from edgewatch.corpus.jobs.mapping import make_map

        make_map(corpus)
    if judged:
        corpus.keep(judged, judged=True, suspects=suspects)
    corpus.keep(found)
    return corpus.with_keys(fields)


def has_splits(corpus: Corpus) -> bool:
    return len(set(corpus.table.columns.get("split", ())) - {""}) > 1


def duplicate_distance(corpus: Corpus, given: float | None = None) -> float:
    """`given`, or else a distance that suits how tightly this set is packed."""
    return usual_distance(corpus.graph) if given is None else given


def recall(corpus: Corpus, field: str) -> None:
    """Makes sure that `corpus.table` has `field`: the stored one if it still holds, and else a new one."""
    corpus.restore()
    if field not in corpus.table.columns:
        score(corpus, [field])


def duplicates(corpus: Corpus, distance: float | None = None) -> Table:
    """The samples that have duplicates, group by group. Those with no `duplicate_of` are the ones to keep."""
    table = score(corpus, DUPLICATE_FIELDS, distance=distance)
    return table.where("duplicate_group!=").sort("duplicate_group", descending=False)


def leaks(corpus: Corpus, distance: float | None = None) -> Table:
    """Every sample that has a duplicate in another split, and in `leak` the nearest such."""
    score(corpus, ["leak"], distance=distance)
    return corpus.with_keys(["split", "leak"]).where("leak!=")


def select_diverse(corpus: Corpus, count: int) -> Table:
    """Samples to label, the most useful first. If only some have labels, these are the others least like them."""
    entries, labelled = corpus.entries, np.zeros(len(corpus), bool)
    if entries.boxes is not None:
        labelled = np.array([boxes is not None for boxes in entries.boxes])
    elif "label" in entries.columns:
        labelled = ~is_missing(entries.columns["label"])
    if labelled.all() or not labelled.any():
        chosen = choose_diverse(corpus.vectors, count)
    else:
        chosen = np.flatnonzero(~labelled)[choose_diverse(corpus.vectors[~labelled], count, corpus.vectors[labelled])]
    corpus.keep({"diversity": spread(corpus, chosen, 1 - np.arange(len(chosen)) / max(1, len(chosen)))})
    return corpus.with_keys(["diversity"]).take(chosen)


def _leak_fields(corpus: Corpus, distance: float) -> dict[str, Column]:
    splits = corpus.table["split"]
    numbers = np.where(is_missing(splits), -1, np.unique(splits, return_inverse=True)[1])
    leak = find_leaks(corpus.vectors, numbers, distance)
    parts = linked_parts(len(corpus), np.flatnonzero(leak >= 0), leak[leak >= 0])
    return {"leak": corpus.names_of(leak), "leak_group": number_groups(parts)}


def _duplicate_fields(corpus: Corpus, distance: float) -> dict[str, Column]:
    found = find_duplicates(corpus.graph, distance)
    digests = corpus.entries.digests
    same = np.unique(digests, return_inverse=True)[1] if digests else corpus.graph.node_of_row
    return {
        "duplicate_group": found.group,
        "duplicate_of": corpus.names_of(found.original),
        "exact_duplicate_group": number_groups(same),
    }
