"""Planted wrong classes, found by edgewatch and by cleanlab: `python -m benchmarks.corpus_classes`."""

from collections.abc import Iterator

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks.corpus_peer_jobs import timed
from benchmarks.corpus_peers import run_peer
from benchmarks.corpus_sets import clustered
from edgewatch.core.types import Floats
from edgewatch.corpus.api import corpus_of, score
from edgewatch.datasets.arrays import Mask, Rows, unit_rows

SEEDS = 5
NOISES = {"at random": None, "to look-alikes": 2, "to one look-alike": 1}


def precision_at_top(scores: Floats, wrong: Mask) -> float:
    """Of as many top-ranked rows as there are planted errors, the share that are errors; the mean over seeds."""
    return float(
        np.mean([w[np.argsort(-s, kind="stable")[: w.sum()]].mean() for s, w in zip(scores, wrong, strict=True)])
    )


def labelled_sets() -> Iterator[tuple[str, Floats, Rows]]:
    pixels, digits = load_digits(return_X_y=True)
    yield "digits", unit_rows(pixels), digits
    # Twenty classes that cut across the clusters and overlap, so that some right labels look wrong.
    rng, vectors = np.random.default_rng(0), clustered(4000)
    logits = scale(vectors.astype(float) @ vectors[rng.choice(len(vectors), 20, replace=False)].T)
    yield "overlapping embeddings", vectors, (6 * logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def mislabel(vectors: Floats, classes: Rows, look_alikes: int | None, seed: int) -> Rows:
    """A tenth of the rows get one of the classes whose mean is nearest their own class's, or else any other."""
    rng, count = np.random.default_rng(seed), classes.max() + 1
    means = unit_rows([vectors[classes == number].mean(axis=0) for number in range(count)])
    others = np.argsort(-means @ means.T, axis=1)[:, 1:][:, :look_alikes]
    swapped = others[classes, rng.integers(others.shape[1], size=len(classes))]
    return np.where(rng.random(len(classes)) < 0.1, swapped, classes)


def mistakenness(vectors: Floats, labels: Rows, probabilities: Floats | None = None) -> Floats:
    return score(corpus_of(vectors, labels=labels, predictions=probabilities), ["mistakenness"])["mistakenness"]


def main() -> None:
    print("| Set | Labels swapped | From | cleanlab, self-confidence | cleanlab, margin | edgewatch | Faster by |")
    print("|---|---|---|---|---|---|---|")
    for name, vectors, classes in labelled_sets():
        labels = np.array([mislabel(vectors, classes, kind, seed) for kind in NOISES.values() for seed in range(SEEDS)])
        model = LogisticRegression(C=4 / vectors.shape[1], max_iter=200)
        # NumPy's and SciPy's thread pools spin against each other, which takes minutes on a busy machine.
        with threadpool_limits(1):
            scaled = scale(vectors.astype(float))
            given = np.array([cross_val_predict(model, scaled, y, method="predict_proba") for y in labels])
        theirs = run_peer("cleanlab_classes", vectors=vectors, labels=labels, probabilities=given)
        ours = {"given": np.array([mistakenness(vectors, y, table) for y, table in zip(labels, given, strict=True)])}
        ours["own"], taken = timed(lambda x=vectors, ys=labels: np.array([mistakenness(x, y) for y in ys]))
        faster = "{:.1f}x ({:.1f}x CPU)".format(*theirs["seconds"] / taken)
        for start, noise in zip(range(0, len(labels), SEEDS), NOISES, strict=True):
            runs = slice(start, start + SEEDS)
            for source, words in (("given", "the same probabilities"), ("own", "embeddings")):
                rankings = theirs[f"{source} self_confidence"], theirs[f"{source} normalized_margin"], ours[source]
                cells = " | ".join(f"{precision_at_top(r[runs], labels[runs] != classes):.3f}" for r in rankings)
                print(f"| {name} | {noise} | {words} | {cells} | {faster * (source == 'own')} |")


if __name__ == "__main__":
    main()
