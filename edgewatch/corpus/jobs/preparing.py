"""Working out everything that the Explore page shows of a set."""

from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.jobs.mapping import make_map
from edgewatch.corpus.jobs.scoring import DUPLICATE_FIELDS, LEAK_FIELDS, has_splits, score
from edgewatch.errors import EdgewatchError

_QUICKER_THAN_UMAP = 5000
"""Up to this many samples, t-SNE is done before UMAP has compiled itself."""


def prepare(corpus: Corpus) -> list[str]:
    """Embeds, scores and maps the set, and checks its labels if it can. Gives a sentence for a check that it cannot.

    The map is kept for as long as the set stays the same, so that addresses with a lasso keep their meaning.
    """
    is_mapped = "map_x" in corpus.restore().table.columns and corpus.folder and corpus.folder.vectors_file.exists()
    fields = ["uniqueness", "representativeness", *DUPLICATE_FIELDS, *LEAK_FIELDS * has_splits(corpus)]
    method = "tsne" if len(corpus.vectors) <= _QUICKER_THAN_UMAP else None
    steps = [lambda: score(corpus, fields), *[lambda: make_map(corpus, method)] * (not is_mapped)]
    for step in corpus.progress(steps, "Scoring and mapping", len(steps)):
        step()
    try:
        check_labels(corpus)
    except EdgewatchError as error:
        return [f"The labels were not checked. {error}"]
    return []


def check_labels(corpus: Corpus) -> None:
    """Stores whatever the set's labels and predictions allow: its suspects, and how hard each sample is."""
    entries = corpus.entries
    has_predictions = entries.predicted_boxes is not None or entries.class_scores is not None
    can_judge = has_predictions if entries.boxes is not None else "label" in entries.columns
    for _ in corpus.progress([None], "Checking labels", 1) if has_predictions or can_judge else ():
        score(corpus, ["hardness"] * has_predictions + ["mistakenness"] * can_judge)
