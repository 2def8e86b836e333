"""Comparing edits to a set's training rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from edgewatch.core.types import Floats, Pixels
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.embedding.encoder import Change
from edgewatch.corpus.jobs.classifying import classifier_named, held_out, in_split
from edgewatch.corpus.jobs.judging import class_labels
from edgewatch.corpus.jobs.scoring import JUDGED_FIELDS, score
from edgewatch.corpus.jobs.slicing import slice_names
from edgewatch.corpus.methods.classifiers import Labelled, assign_folds, fit_knn
from edgewatch.corpus.methods.graph import first_copies
from edgewatch.corpus.methods.improvement import Trial, compare_edits
from edgewatch.corpus.table import Table
from edgewatch.datasets import augment
from edgewatch.datasets.arrays import Rows
from edgewatch.errors import EdgewatchError

_FEWEST_ROWS = 20
_LOG = ("edit", "accuracy", "spread", "gain", "gain_spread", "rows_changed", "weak_slice", "invariance", "fails_when")


def _shifted(right: int, down: int) -> Change:
    def change(image: Pixels, _: np.random.Generator) -> Pixels:
        step = max(1, min(image.shape[:2]) // 16)
        return augment.shift(image, right * step, down * step)

    return change


_CHANGES: dict[str, list[Change]] = {
    "shift": [_shifted(1, 0), _shifted(-1, 0), _shifted(0, 1), _shifted(0, -1)],
    "flip": [lambda image, _: augment.flip(image)],
    "light": [augment.random_light, augment.random_light],
}


def improve(corpus: Corpus, classifier: str = "knn", *, by: str = "class", seeds: int = 20) -> Table:
    """The edit log: one row an edit, with its test accuracy over the seeds and what it assumes.

    The splits `test` and `pool` are used if the set has them. Otherwise each seed draws a quarter for each.
    """
    fit = partial(fit_knn, k=10) if classifier == "knn" else classifier_named(classifier)
    labels = class_labels(corpus, "Improving")
    names, groups = labels.names, None
    if by != "class":
        if by in JUDGED_FIELDS:
            raise EdgewatchError(f"{by} is worked out from every label, the test rows' too. Slice by another field.")
        names, groups = np.unique(slice_names(score(corpus, [by])[by][labels.rows]), return_inverse=True)
    every = Labelled.of(corpus.vectors[labels.rows], labels.numbers, len(labels.names))

    def trials() -> Iterator[Trial]:
        for seed in corpus.progress(range(seeds), "Seeds", seeds):
            training, pool, test = _divide(corpus, labels.rows, every, seed)
            twins = {name: partial(_twins, corpus, labels.rows[training], name) for name in _CHANGES}
            slices = None if groups is None else groups[training]
            yield Trial(every[training], every[pool], every[test], {**twins} if corpus.entries.pictures else {}, slices)

    log = [
        (
            *(r.edit, r.accuracy, r.spread, r.gain, r.gain_spread, r.rows_changed),
            "" if r.weak_slice is None else names[r.weak_slice],
            *((r.claim.invariance, r.claim.fails_when) if r.claim else ("", "")),
        )
        for r in compare_edits(trials(), fit)
    ]
    return Table.from_rows(log, _LOG)


def _divide(corpus: Corpus, rows: Rows, every: Labelled, seed: int) -> tuple[Rows, Rows, Rows]:
    test, pool, quarter = held_out(corpus, rows), in_split(corpus, rows, "pool"), assign_folds(every, 4, seed)
    test = test if test.any() else (quarter == 0) & ~pool
    pool = pool if pool.any() else (quarter == 1) & ~test
    # A copy of a test row would unlock the test set.
    copies = first_copies(every.vectors)
    free = ~np.isin(copies, copies[test])
    if not test.any() or (free & ~pool).sum() < _FEWEST_ROWS:
        raise EdgewatchError(f"Improving needs {_FEWEST_ROWS} labelled training rows besides the test and pool rows.")
    return np.flatnonzero(free & ~pool), np.flatnonzero(free & pool), np.flatnonzero(test)


def _twins(corpus: Corpus, training: Rows, name: str, rows: Rows) -> list[Floats]:
    encoders = (corpus.encoder.changed(f"{name} {number}", change) for number, change in enumerate(_CHANGES[name]))
    return [corpus.embed(training[rows].tolist(), encoder, quietly=True) for encoder in encoders]
