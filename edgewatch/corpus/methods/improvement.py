"""Scoring edits to the data over many seeds, with the model held fixed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edgewatch.corpus.methods.classifiers import Fit, Labelled
from edgewatch.corpus.methods.edits import Twins, propose_edits
from edgewatch.datasets.arrays import Rows
from edgewatch.datasets.augment import Assumption


@dataclass(frozen=True, eq=False)
class Trial:
    """One seed's division of a set."""

    training: Labelled
    pool: Labelled
    test: Labelled
    twins: dict[str, Twins]
    slices: Rows | None = None


@dataclass(frozen=True)
class EditResult:
    """Means over the seeds. A spread is a standard deviation."""

    edit: str
    accuracy: float
    spread: float
    gain: float
    """Over the same seed's baseline."""
    gain_spread: float
    rows_changed: float
    weak_slice: int | None
    """The slice most often found weakest, for the edits that aim at one."""
    claim: Assumption | None


def compare_edits(trials: Iterable[Trial], fit: Fit) -> list[EditResult]:
    figures: dict[str, list[tuple[float, float, int]]] = defaultdict(list)
    aims: dict[str, Counter[int | None]] = defaultdict(Counter)
    claims = {}
    for seed, trial in enumerate(trials):
        baseline = None
        for edit in propose_edits(trial.training, trial.pool, fit, trial.twins, trial.slices, seed):
            accuracy = float((fit(edit.training)(trial.test.vectors).argmax(axis=1) == trial.test.classes).mean())
            baseline = accuracy if baseline is None else baseline
            figures[edit.name].append((accuracy, accuracy - baseline, edit.changed))
            aims[edit.name][edit.weak_slice] += 1
            claims[edit.name] = edit.claim
    results = []
    for name, rows in figures.items():
        mean, spread = np.mean(rows, axis=0).tolist(), np.std(rows, axis=0, ddof=len(rows) > 1).tolist()
        aim = aims[name].most_common(1)[0][0]
        results.append(EditResult(name, mean[0], spread[0], mean[1], spread[1], mean[2], aim, claims[name]))
    return results
