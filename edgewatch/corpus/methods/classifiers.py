"""Classifiers on embeddings. Classes are numbers below `class_count`; a class with no rows gets probability 0."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC, LinearSVC

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.graph import first_copies
from edgewatch.corpus.methods.neighbours import EXACT_UP_TO, nearest
from edgewatch.corpus.methods.uncertainty import log_loss
from edgewatch.datasets.arrays import Rows, unit_rows

_NEIGHBOUR_COUNTS = (1, 3, 5, 7, 10, 15, 25)
_EXACT_KERNEL_UP_TO = 4000
_ROWS_TO_TUNE_ON = 2000


@dataclass(frozen=True, eq=False)
class Labelled:
    """Vectors with their classes and weights, to train or test on."""

    vectors: Floats
    classes: Rows
    weights: Floats
    class_count: int

    @classmethod
    def of(cls, vectors: Floats, classes: Rows, class_count: int) -> "Labelled":
        return cls(vectors, classes, np.ones(len(classes)), class_count)

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: Any) -> "Labelled":
        return Labelled(self.vectors[rows], self.classes[rows], self.weights[rows], self.class_count)

    def __add__(self, other: "Labelled") -> "Labelled":
        return Labelled(
            np.concatenate([self.vectors, other.vectors]),
            np.concatenate([self.classes, other.classes]),
            np.concatenate([self.weights, other.weights]),
            self.class_count,
        )


Predict = Callable[[Floats], Floats]
"""From (rows, dims) to (rows, classes) of probabilities."""
Fit = Callable[[Labelled], Predict]
Find = Callable[[Floats, int], Rows]


def fit_knn(training: Labelled, k: int | None = None) -> Predict:
    """Without `k`, it is chosen by leave-one-out cross-validation."""
    find = _finder(training.vectors)
    count = min(k or _best_k(training, find), len(training))
    return lambda vectors: votes(training, find(vectors, count))


def _finder(vectors: Floats) -> Find:
    """An exact search takes quadratic time, so a large set gets an approximate one, by cosine."""
    if len(vectors) <= EXACT_UP_TO:
        return partial(NearestNeighbors(algorithm="brute").fit(vectors).kneighbors, return_distance=False)
    unit = unit_rows(vectors)
    return lambda queries, count: nearest(unit_rows(queries), unit, count).rows


def votes(voters: Labelled, neighbours: Rows) -> Floats:
    """Each class's share of the (rows, k) neighbours. A tie goes to the class of the nearer ones."""
    tally = np.zeros((len(neighbours), voters.class_count))
    for rank, column in enumerate(neighbours.T):
        tally[np.arange(len(tally)), voters.classes[column]] += voters.weights[column] * (1 - 1e-6 * rank)
    return tally / tally.sum(axis=1, keepdims=True).clip(1e-12)


def _best_k(training: Labelled, find: Find) -> int:
    rows = np.random.default_rng(0).permutation(len(training))[:_ROWS_TO_TUNE_ON]
    reach = min(_NEIGHBOUR_COUNTS[-1] + 1, len(training))
    others = find(training.vectors[rows], reach)[:, 1:]
    return max(
        _NEIGHBOUR_COUNTS, key=lambda k: (votes(training, others[:, :k]).argmax(axis=1) == training.classes[rows]).sum()
    )


def fit_softmax(training: Labelled) -> Predict:
    return _tempered(training, fit_logits)


def fit_logits(training: Labelled, steps: int = 60) -> Predict:
    return _scorer(LogisticRegression(max_iter=steps, tol=1e-3), training)


def fit_linear_svm(training: Labelled) -> Predict:
    return _tempered(training, lambda part: _scorer(LinearSVC(C=0.3, tol=1e-2, random_state=0), part))


def fit_kernel_svm(training: Labelled) -> Predict:
    """An exact kernel takes quadratic time, so a large set gets a low-rank one."""
    if len(training) <= _EXACT_KERNEL_UP_TO:
        return _tempered(training, lambda part: _scorer(SVC(C=3.0, gamma=0.25), part))
    scale = _scaler(training.vectors)
    kernel = Nystroem(gamma=0.25, n_components=512, random_state=0).fit(scale(training.vectors))
    lifted = Labelled(
        kernel.transform(scale(training.vectors)), training.classes, training.weights, training.class_count
    )
    predict = fit_linear_svm(lifted)
    return lambda vectors: predict(kernel.transform(scale(vectors)))


def fit_forest(training: Labelled) -> Predict:
    forest = RandomForestClassifier(100, max_samples=min(len(training), 20_000), random_state=0, n_jobs=-1)
    forest.fit(training.vectors, training.classes, training.weights)
    return lambda vectors: _widen(forest.predict_proba(vectors), forest.classes_, training.class_count, 0.0)


CLASSIFIERS: dict[str, Fit] = {
    "knn": fit_knn,
    "softmax": fit_softmax,
    "linear-svm": fit_linear_svm,
    "kernel-svm": fit_kernel_svm,
    "forest": fit_forest,
}


def assign_folds(rows: Labelled, folds: int, seed: int = 0) -> Rows:
    """Each class is dealt evenly over the folds. Copies stay together, or each would give away the other's label."""
    originals, copy_of = np.unique(first_copies(rows.vectors), return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(originals)), rows.classes[originals]))
    return (np.argsort(order) % folds)[copy_of]


def out_of_fold(fit: Fit, rows: Labelled, folds: int = 4, seed: int = 0) -> Floats:
    """Each row's answer from a model that never saw it."""
    fold_of_row = assign_folds(rows, folds, seed)
    probabilities = np.full((len(rows), rows.class_count), 1 / rows.class_count)
    for fold in np.unique(fold_of_row):
        if not (held := fold_of_row == fold).all():
            probabilities[held] = fit(rows[~held])(rows.vectors[held])
    return probabilities


def _scaler(vectors: Floats) -> Predict:
    """Centres the set and gives it a radius of 2, so that one strength of regularisation suits every embedder."""
    centre, radius = vectors.mean(axis=0), max(float(vectors.var(axis=0).sum()) ** 0.5, 1e-9)
    return lambda rows: (rows - centre) * (2 / radius)


def _scorer(model: Any, training: Labelled) -> Predict:
    """Fits a scikit-learn model, and gives its unscaled scores for every class."""
    seen, scale = np.unique(training.classes), _scaler(training.vectors)
    if len(seen) == 1:
        return lambda vectors: _widen(np.zeros((len(vectors), 1)), seen, training.class_count, -np.inf)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(scale(training.vectors), training.classes, training.weights)

    def score(vectors: Floats) -> Floats:
        margins = model.decision_function(scale(vectors))
        table = np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins
        return _widen(table, seen, training.class_count, -np.inf)

    return score


def fit_temperature(scores: Floats, classes: Rows) -> float:
    """What to divide held-out scores by, so that their softmax is as sure as it is right."""

    def cost(log_temperature: float) -> float:
        losses = log_loss(softmax(scores / np.exp(log_temperature), axis=1), classes)
        # A weak pull towards 1, since a few rows that are all right would drive it to zero.
        return float(losses.sum() + 0.1 * log_temperature**2)

    return float(np.exp(minimize_scalar(cost, bounds=(-4, 3), method="bounded", options={"xatol": 0.05}).x))


def _tempered(training: Labelled, fit_scores: Fit) -> Predict:
    """Scores become probabilities through a softmax whose temperature is fitted on held-out rows."""
    held, temperature = assign_folds(training, 4) == 0, 1.0
    if not held.all():
        temperature = fit_temperature(fit_scores(training[~held])(training.vectors[held]), training.classes[held])
    score = fit_scores(training)
    return lambda vectors: softmax(score(vectors) / temperature, axis=1)


def _widen(table: Floats, seen: Rows, class_count: int, fill: float) -> Floats:
    wide = np.full((len(table), class_count), fill)
    wide[:, seen] = table
    return wide
