"""Proposed changes to the labels. The labels themselves are never touched."""

import numpy as np

from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.jobs.judging import in_rare_class, suspect_boxes
from edgewatch.corpus.jobs.scoring import score
from edgewatch.corpus.table import Table, is_missing

_WORTH_A_LOOK = 0.9
"""In a set that is nearly clean, confident learning's bars are so high that a lone mistake may get no proposal."""


def suspects(corpus: Corpus, *, prune: bool = False) -> Table:
    """The likeliest mistakes first: boxes or else samples to relabel, and with `prune` the ambiguous ones too."""
    score(corpus, ["mistakenness"])
    if corpus.entries.boxes is not None:
        return suspect_boxes(corpus)
    table = corpus.with_keys(["label", "proposed_label", "mistakenness", *["ambiguous"] * prune])
    doubtful = ~is_missing(table["proposed_label"]) | (prune & (corpus.table["ambiguous"] == 1))
    doubtful |= (table["mistakenness"] >= _WORTH_A_LOOK) & ~in_rare_class(corpus)
    return table.take(doubtful).sort("mistakenness")


def cleaned_labels(corpus: Corpus, *, prune: bool = False) -> Table:
    """Every labelled sample with the proposals taken, to be saved and given as `labels`."""
    if not corpus.has_judged("proposed_label"):
        score(corpus, ["proposed_label"])
    labels, proposed = corpus.table["label"], corpus.table["proposed_label"]
    table = corpus.with_keys(["split"] if "split" in corpus.table.columns else [])
    table.columns["label"] = np.where(is_missing(proposed), labels, proposed)
    return table.take(~is_missing(labels) & ~(prune & (corpus.table["ambiguous"] == 1)))
