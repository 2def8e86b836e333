"""Edits to a training set. Nothing here is ever given a test row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.classifiers import Fit, Labelled, out_of_fold
from edgewatch.corpus.methods.confident import propose_labels
from edgewatch.datasets.arrays import Rows
from edgewatch.datasets.augment import CLAIMS, Assumption
from edgewatch.datasets.weights import thin_group_weights

FOLDS = 4
Twins = Callable[[Rows], list[Floats]]
"""For rows of the training set, one (rows, dims) array of vectors for each transformed copy of their images."""

_RELABEL = Assumption(
    "Rows that look alike have the same class.", "Wrong labels outnumber right ones in a region, and so outvote them."
)
_PRUNE = Assumption(
    "A doubtful row teaches less than it misleads.", "The doubtful rows are the true border between classes."
)
_WEIGH = Assumption(
    "Every group matters as much as any other.", "The thin group is thin in use too, or badly labelled."
)
_COLLECT = Assumption("The pool is like the data met in use.", "The pool repeats the training set's wrong labels.")


@dataclass(frozen=True, eq=False)
class Edit:
    """A training set after one way of changing it."""

    name: str
    training: Labelled
    changed: int
    """Rows relabelled, dropped, reweighted or added by the edit's last step."""
    claim: Assumption | None = None
    weak_slice: int | None = None


def propose_edits(
    training: Labelled, pool: Labelled, fit: Fit, twins: dict[str, Twins], slices: Rows | None = None, seed: int = 0
) -> Iterator[Edit]:
    """`slices` numbers each training row's slice; the default is its class."""
    yield Edit("baseline", training, 0)
    probabilities = out_of_fold(fit, training, FOLDS, seed)
    proposals = propose_labels(probabilities, training.classes)
    suspect, clean = proposals.classes != training.classes, replace(training, classes=proposals.classes)
    yield Edit("relabel", clean, int(suspect.sum()), _RELABEL)
    if not (doubtful := suspect | proposals.ambiguous).all():
        yield Edit("prune", training[~doubtful], int(doubtful.sum()), _PRUNE)
        yield Edit("relabel, prune", clean[~proposals.ambiguous], int(proposals.ambiguous.sum()), _PRUNE)

    # Cleaning comes first: weighting or copying a wrong label only makes it louder.
    groups = clean.classes if slices is None else slices
    right = out_of_fold(fit, clean, FOLDS, seed).argmax(axis=1) == clean.classes
    weakest = int(min(np.unique(groups), key=lambda group: right[groups == group].mean()))
    weak = np.flatnonzero(groups == weakest)
    weights = thin_group_weights(groups) * np.where(groups == weakest, 2, 1)
    yield Edit("relabel, up-weight", replace(clean, weights=weights / weights.mean()), len(weak), _WEIGH, weakest)
    additions = {name: [replace(clean[weak], vectors=copy) for copy in make(weak)] for name, make in twins.items()}
    additions["mixup"] = _mixup(clean, weak, np.random.default_rng(seed))
    for name, parts in additions.items():
        yield Edit(f"relabel, {name}", sum(parts, clean), sum(map(len, parts)), CLAIMS[name], weakest)

    if len(pool):
        both = training + pool
        yield Edit("collect", both, len(pool), _COLLECT)
        classes = propose_labels(out_of_fold(fit, both, FOLDS, seed), both.classes).classes
        yield Edit("collect, relabel", replace(both, classes=classes), int((classes != both.classes).sum()), _RELABEL)


def _mixup(training: Labelled, rows: Rows, rng: np.random.Generator) -> list[Labelled]:
    """Blends vectors. A blend enters twice, with each parent's label weighted by its share: a blended label."""
    first, second = training[rows], training[rng.integers(len(training), size=len(rows))]
    share = rng.uniform(0.5, 1, len(rows)).astype(np.float32)
    blend = share[:, None] * first.vectors + (1 - share[:, None]) * second.vectors
    return [replace(first, vectors=blend, weights=share), replace(second, vectors=blend, weights=1 - share)]
