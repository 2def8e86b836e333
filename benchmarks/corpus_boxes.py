"""Planted wrong boxes, found by edgewatch and by cleanlab's ObjectLab: `python -m benchmarks.corpus_boxes`.

The real set needs `coco-50` in $FOOTAGE_DIR. The stock detector's boxes for it are kept beside the peers.
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpus_classes import precision_at_top
from benchmarks.corpus_peer_jobs import timed
from benchmarks.corpus_peers import FOLDER, run_peer
from edgewatch.config import Settings
from edgewatch.core.types import Detections, Floats
from edgewatch.corpus.api import open_corpus
from edgewatch.datasets.box_mistakes import find_box_mistakes
from tests.support.needs import EDGEWATCH, ROOT

CLASSES = ["car", "person", "bicycle", "van", "dog"]
MISTAKES = {
    "all four kinds": ["missed", "spurious", "badly placed", "wrong class"],
    "the three that cleanlab looks for": ["missed", "badly placed", "wrong class"],
}


def random_boxes(count: int, rng: np.random.Generator) -> Floats:
    size = np.exp(rng.uniform(np.log(0.04), np.log(0.3), (count, 1))) * rng.uniform(0.7, 1.3, (count, 2))
    corner = rng.uniform(0, 1 - size)
    return np.hstack([corner, corner + size])


def jittered(xyxy: Floats, share: Floats | float, rng: np.random.Generator) -> Floats:
    return xyxy + rng.normal(0, share, xyxy.shape).clip(-0.4, 0.4) * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)


def simulated(fault_rate: float) -> tuple[list[Detections], list[Detections]]:
    """A detector that misses, misnames and invents boxes at about `fault_rate`, and is less sure of small ones."""
    rng, truths, guesses = np.random.default_rng(10), [], []
    for _ in range(500):
        xyxy = random_boxes(1 + rng.poisson(4), rng)
        names = rng.choice(CLASSES, len(xyxy))
        small = xyxy[:, 2] - xyxy[:, 0] < 0.07
        seen = rng.random(len(xyxy)) > fault_rate * np.where(small, 3, 0.3)
        misnamed, invented = rng.random(len(xyxy)) < fault_rate / 2, rng.poisson(3 * fault_rate)
        sure = np.where(misnamed, rng.beta(4, 3, len(xyxy)), rng.beta(np.where(small, 4, 12), 6 * fault_rate))
        said = np.where(misnamed, rng.choice(CLASSES, len(xyxy)), names)
        truths.append(Detections.from_labels(xyxy, names.tolist()))
        guesses.append(
            Detections.from_labels(
                np.vstack([jittered(xyxy, 0.03 + fault_rate / 4, rng)[seen], random_boxes(invented, rng)]),
                [*said[seen], *rng.choice(CLASSES, invented)],
                np.concatenate([sure[seen], rng.beta(3, 3, invented)]),
            )
        )
    return truths, guesses


def detection_sets() -> Iterator[tuple[str, list[Detections], list[Detections], int]]:
    """A name, true boxes, predictions, and how many seeds to plant errors with."""
    yield "500 simulated images, good detector", *simulated(0.03), 3
    yield "500 simulated images, weak detector", *simulated(0.12), 3
    if (coco := Path(os.environ.get("FOOTAGE_DIR", ROOT.parent / "shared" / "data"), "coco-50")).exists():
        if not (found := FOLDER / "coco-50.jsonl").exists():
            subprocess.run([EDGEWATCH, "detect", coco, "--out", found], check=True)
        with TemporaryDirectory() as scratch:
            entries = open_corpus(coco, predictions=found, settings=Settings(data_dir=scratch)).entries
        pairs = [pair for pair in zip(entries.boxes, entries.predicted_boxes, strict=True) if pair[0]]
        yield f"{len(pairs)} COCO images, stock detector", *map(list, zip(*pairs, strict=True)), 20


def with_mistake(truth: Detections, kind: str, classes: list[str], rng: np.random.Generator) -> Detections:
    xyxy, names, box = truth.xyxy.copy(), truth.labels, rng.integers(len(truth))
    if kind == "missed":
        return truth[np.arange(len(truth)) != box]
    if kind == "spurious":
        return Detections.from_labels(np.vstack([xyxy, random_boxes(1, rng)]), [*names, rng.choice(classes)])
    if kind == "wrong class":
        names[box] = rng.choice([name for name in classes if name != names[box]])
    else:
        xyxy[box] += np.tile(rng.choice([-1, 1], 2) * rng.uniform(0.1, 0.35, 2) * (xyxy[box, 2:] - xyxy[box, :2]), 2)
    return Detections.from_labels(xyxy, names)


def as_rows(images: list[Detections], classes: list[str]) -> Floats:
    """Image, class, edges in the pixels of a 640 square, and confidence."""
    return np.array(
        [
            (image, classes.index(name), *(640 * xyxy), confidence)
            for image, boxes in enumerate(images)
            for name, xyxy, confidence in zip(boxes.labels, boxes.xyxy, boxes.confidence, strict=True)
        ]
    )


def compare(truths: list[Detections], guesses: list[Detections], kinds: list[str], seeds: int) -> str:
    rng, classes = np.random.default_rng(11), sorted({name for boxes in truths + guesses for name in boxes.labels})
    wrong = np.array([rng.permutation(len(truths)) < len(truths) // 5 for _ in range(seeds)])
    planted = [
        [with_mistake(t, rng.choice(kinds), classes, rng) if bad else t for t, bad in zip(truths, marks, strict=True)]
        for marks in wrong
    ]
    labels = np.vstack([np.insert(as_rows(run, classes)[:, :-1], 0, seed, axis=1) for seed, run in enumerate(planted)])
    counts = seeds, len(truths), len(classes)
    theirs = run_peer("cleanlab_boxes", labels=labels, predictions=as_rows(guesses, classes), counts=counts)
    ours, taken = timed(
        lambda: np.array([[i.mistakenness for i in find_box_mistakes(run, guesses)] for run in planted])
    )
    faster = "{:.1f}x ({:.1f}x CPU)".format(*theirs["seconds"] / taken)
    return f"{precision_at_top(theirs['scores'], wrong):.3f} | {precision_at_top(ours, wrong):.3f} | {faster}"


def main() -> None:
    print("| Set | One mistake in a fifth of the images | cleanlab | edgewatch | Faster by |\n|---|---|---|---|---|")
    for name, truths, guesses, seeds in detection_sets():
        for words, kinds in MISTAKES.items():
            print(f"| {name} | {words} | {compare(truths, guesses, kinds, seeds)} |")


if __name__ == "__main__":
    main()
