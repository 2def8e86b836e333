"""Scores beside FiftyOne Brain, then at ten times the rows: `python -m benchmarks.corpus_speed [ROWS]`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import corpus_sets
from benchmarks.corpus_peer_jobs import timed
from benchmarks.corpus_peers import fiftyone_database, run_peer
from benchmarks.corpus_sets import PlantedSet
from edgewatch.core.types import Floats
from edgewatch.corpus.api import corpus_of, score
from edgewatch.corpus.jobs.scoring import duplicate_distance
from edgewatch.corpus.methods.neighbours import nearest_others, search
from tests.support.needs import EDGEWATCH

JOBS = {"uniqueness": "Uniqueness", "representativeness": "Representativeness", "duplicate_of": "Near duplicates"}


def seconds(pair: Any) -> str:
    return f"{pair[0]:.1f} s ({pair[1]:.1f} CPU)"


def run_command(vectors_file: Path) -> tuple[Any, float]:
    """Wall and CPU seconds and peak gigabytes of the whole command, from starting Python to the written file."""
    scratch, start = vectors_file.parent, time.perf_counter()
    options = ["--fields", ",".join(JOBS), "--out", scratch / "out.csv", "--data-dir", vectors_file.with_suffix("")]
    with subprocess.Popen([EDGEWATCH, "corpus", "score", vectors_file, *options]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return np.array([time.perf_counter() - start, usage.ru_utime + usage.ru_stime]), usage.ru_maxrss * 1024 / 1e9


def quality(planted: PlantedSet, found: dict[str, Any]) -> list[str]:
    far = np.concatenate([planted.outliers, planted.lonely_twins.ravel()])

    def among_top(rows: Any, scores: Floats) -> str:
        return f"{np.isin(rows, np.argsort(-scores)[: len(far)]).sum()} of {rows.size}"

    marked = found["duplicate_of"]
    return [
        among_top(planted.outliers, found["uniqueness"]),
        among_top(planted.lonely_twins, found["uniqueness"]),
        among_top(far, -found["representativeness"]),
        among_top(far, found["representativeness"]),
        f"{(marked[planted.twins].sum(axis=1) == 1).sum()} of {len(planted.twins)}",
        str(marked.sum() - marked[planted.twins].sum()),
    ]


def beside_fiftyone(planted: PlantedSet, command_seconds: Any) -> None:
    distance = duplicate_distance(corpus_of(planted.vectors))
    with fiftyone_database() as environment:
        theirs = run_peer("fiftyone_scores", environment, vectors=planted.vectors, distance=distance)
    ours, rows = {}, []
    for field, job in JOBS.items():
        ours[field], taken = timed(lambda name=field: score(corpus_of(planted.vectors), [name])[name])
        rows.append((job, theirs[f"{field}_seconds"], taken))
    ours["duplicate_of"] = ours["duplicate_of"] >= 0
    their_total, our_total = (sum(row[side] for row in rows) for side in (1, 2))
    rows += [
        ("The three, one by one", their_total, our_total),
        ("The three, as one command", their_total, command_seconds),
    ]
    print(f"| {len(planted.vectors):,} x 384 | FiftyOne Brain | edgewatch | Faster by |\n|---|---|---|---|")
    for job, peer, own in rows:
        print(f"| {job} | {seconds(peer)} | {seconds(own)} | {peer[0] / own[0]:.1f}x ({peer[1] / own[1]:.1f}x CPU) |")

    checks = [
        "Outliers ranked most unique",
        "Lonely exact duplicates ranked most unique (wrong)",
        "Outliers ranked least representative",
        "Outliers ranked most representative (wrong)",
        "Duplicate pairs found",
        "Other rows called duplicates (wrong)",
    ]
    print("\n| Planted rows | FiftyOne Brain | edgewatch |\n|---|---|---|")
    for row in zip(checks, quality(planted, theirs), quality(planted, ours), strict=True):
        print(f"| {' | '.join(row)} |")


def recall(vectors: Floats, k: int = 5) -> tuple[float, Any]:
    """Against exact search, on rows other than those by which the index checks itself."""
    found, taken = timed(lambda: nearest_others(vectors, k))
    sample = np.random.default_rng(7).choice(len(vectors), 2000, replace=False)
    exact = search(vectors[sample], vectors, k + 1).rows[:, 1:]
    return float((found.rows[sample, :, None] == exact[:, None]).any(axis=2).mean()), taken


def main(rows: int = 50_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runs = {}
        for count in (rows, 10 * rows):
            # A child's peak memory starts from its parent's, so the set is made in a process of its own.
            subprocess.run(
                [sys.executable, "-m", corpus_sets.__name__, str(count), f"{scratch}/{count}.npy"], check=True
            )
            runs[count] = run_command(Path(scratch, f"{count}.npy"))
    beside_fiftyone(corpus_sets.planted(rows), runs[rows][0])

    print("\n| Rows | The three, as one command | Microseconds a row | Peak memory |\n|---|---|---|---|")
    for count, (taken, peak) in runs.items():
        print(f"| {count:,} | {seconds(taken)} | {1e6 * taken[0] / count:.0f} | {peak:.2f} GB |")

    print(f"\n| Neighbours of {rows:,} rows | Recall of the nearest 5 | Time |\n|---|---|---|")
    for make in (corpus_sets.clustered, corpus_sets.footage, corpus_sets.blobs, corpus_sets.structureless):
        share, taken = recall(make(rows))
        print(f"| {make.__name__} | {share:.3f} | {seconds(taken)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
