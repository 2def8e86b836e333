"""Each corpus job on a set and on one ten times as large: `python -m benchmarks.corpus_growth [ROWS [JOB...]]`."""

import sys
from typing import Any

import numpy as np

from benchmarks.corpus_peer_jobs import timed
from benchmarks.corpus_sets import clustered
from edgewatch.corpus import api
from edgewatch.corpus.export import as_csv

JOBS = {
    "leaks": lambda every, _: api.leaks(every),
    "select": lambda _, half: api.select_diverse(half, 100),
    "clean": lambda every, _: api.suspects(every),
    "slices": lambda every, _: api.slices(every),
    "classify with knn": lambda every, _: api.classify(every, ["knn"]),
    "classify with softmax": lambda every, _: api.classify(every, ["softmax"]),
    "improve, one seed": lambda every, _: api.improve(every, seeds=1),
    "map by PCA, as CSV": lambda every, _: as_csv(api.make_map(every, "pca")),
}


def cpu_seconds(rows: int, jobs: list[str]) -> list[Any]:
    """Ten classes, with a fifth of the rows for testing. For `select`, half of the rows have a label."""
    vectors, chance = clustered(rows), np.random.default_rng(1).random((2, rows))
    labels = (vectors @ vectors[:10].T).argmax(axis=1).astype(str)
    splits, some = np.where(chance[0] < 0.2, "test", "train"), np.where(chance[1] < 0.5, labels, "")

    def seconds(job: str) -> float:
        every, half = api.corpus_of(vectors, labels=labels, splits=splits), api.corpus_of(vectors, labels=some)
        return timed(lambda: JOBS[job](every, half))[1][1]

    return [seconds(job) for job in jobs]


def main(rows: int = 10_000, jobs: list[str] | None = None) -> None:
    jobs = jobs or list(JOBS)
    cpu_seconds(200, jobs)  # Imports are not timed.
    print(f"| CPU seconds | {rows:,} x 384 | {10 * rows:,} x 384 | Growth |\n|---|---|---|---|")
    for job, small, large in zip(jobs, cpu_seconds(rows, jobs), cpu_seconds(10 * rows, jobs), strict=True):
        print(f"| {job} | {small:.1f} | {large:.1f} | {large / small:.0f}x |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), jobs=sys.argv[2:])
