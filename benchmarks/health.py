"""Camera health on real footage: the faults that it raises untouched, and those found once they are applied.

    python -m benchmarks.health FOOTAGE_FOLDER

The reference is the product's, but it takes every healthy sample and tells them apart by colour, so nothing is
embedded. A trial branches off the untouched run, changes the next four samples, and takes the first fault raised.
"""

import sys
from collections import Counter
from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from time import process_time
from zoneinfo import ZoneInfo

import cv2
import numpy as np

from benchmarks import camera_faults as made
from edgewatch.analysis.health.diagnosis import Diagnosis
from edgewatch.analysis.health.examiner import Examiner
from edgewatch.analysis.health.faults import Faults, durations_of
from edgewatch.analysis.health.freezing import Pulse
from edgewatch.analysis.health.look import GRID
from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid
from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.analysis.novelty.reference import Entry, Reference
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.pictures import ArrayPicture, fit_within
from edgewatch.core.types import WHOLE_FRAME, Reason, Sample
from edgewatch.sources import read_samples

CAMERA, SITE = CameraSettings(source=""), Settings(timezone=ZoneInfo("UTC"))
FOOTAGE = ("building-site", "car-park-empty", "harbour-year")
TRIALS, TRIAL_SAMPLES, SETTLING_SAMPLES = 20, 4, 24
NIGHT_BELOW = 60
LONGEST_STEP = timedelta(minutes=90)
"""Longer gaps between samples are not counted as watched."""
VIDEOS = ("campus/campus.mp4", "clips/left-bag.avi")
CHANGES: dict[Callable[[np.random.Generator], made.Change], Reason | None] = {
    made.covered: Reason.COVERED,
    made.partly_covered: Reason.COVERED,
    made.defocused: Reason.BLURRED,
    made.dirty: Reason.BLURRED,
    made.webbed: Reason.BLURRED,
    made.shifted: Reason.MOVED,
    made.turned: Reason.MOVED,
    made.dark: Reason.DARK,
    made.frozen: Reason.FROZEN,
    made.fog: None,
    made.infrared: None,
    made.headlights: None,
}
AT_NIGHT = (made.webbed, made.headlights)


class Watched:
    def __init__(self) -> None:
        self.reference = Reference([], Calendar(SITE, indoor=False), Grid(GRID[1], GRID[0], WHOLE_FRAME))
        self.examiner, self.faults = Examiner(CAMERA, SITE, Pulse(), lambda kept: kept.picture), Faults()

    def see(self, sample: Sample) -> Diagnosis | None:
        """The diagnosis, if it raises a fault."""
        found = self.examiner.examine(sample, self.reference.entries, self.faults.suspected)
        begun, _ = self.faults.advance(sample.time, found, durations_of(CAMERA))
        return found if begun else None

    def learn(self, sample: Sample) -> None:
        colours = sample.picture.bgr(GRID)
        self.reference.add(Entry(EmbeddedSample.of(sample.time, colours / np.float32(255), colours, sample.picture)))

    def branch(self) -> "Watched":
        other = copy(self)
        other.examiner, other.faults = copy(self.examiner), deepcopy(self.faults)
        other.examiner.freezing = deepcopy(self.examiner.freezing)
        other.examiner.look_again()
        return other


@dataclass
class Result:
    weeks: float = 0.0
    samples: int = 0
    held_back: int = 0
    seconds: float = 0.0
    real_moves: int = 0
    false: Counter[str] = field(default_factory=Counter)
    trials: dict[object, Counter[Reason | None]] = field(default_factory=lambda: {c: Counter() for c in CHANGES})


def has_really_moved(sample: Sample, entries: list[Entry]) -> bool:
    """A second opinion by another method: SIFT features, against the reference frames of the most similar colours."""
    colours, sift, moves = sample.picture.bgr(GRID).astype(int), cv2.SIFT.create(contrastThreshold=0.01), []
    points, features = sift.detectAndCompute(sample.picture.bgr(), None)
    for entry in sorted(entries, key=lambda entry: np.abs(entry.sample.colours - colours).mean())[:5]:
        assert entry.sample.picture
        earlier, theirs = sift.detectAndCompute(entry.sample.picture.bgr(), None)
        pairs = [a for a, b in cv2.BFMatcher().knnMatch(features, theirs, 2) if a.distance < 0.75 * b.distance]
        if len(pairs) >= 8:
            steps = [np.subtract(points[pair.queryIdx].pt, earlier[pair.trainIdx].pt) for pair in pairs]
            moves.append(np.median(np.linalg.norm(steps, axis=1)) / sample.picture.size_wh[0])
    return bool(moves and np.median(moves) >= 0.008)


def trial(
    watched: Watched, samples: list[Sample], change: made.Change, rng: np.random.Generator | None
) -> Reason | None:
    for sample in samples:
        image = change(sample.picture.bgr())
        picture = ArrayPicture(made.filmed(image, rng) if rng else image.astype(np.uint8))
        if found := watched.see(Sample(sample.time, picture, "")):
            return found.fault
    return None


def measure(folder: Path, seed: int, trials: int = TRIALS) -> Result:
    samples = [
        Sample(sample.time, ArrayPicture(sample.picture.bgr(fit_within(sample.picture.size_wh, 640))), sample.source)
        for sample in read_samples(str(folder), interval=1, timezone=SITE.timezone)
    ]
    rng, watched, result = np.random.default_rng(seed), Watched(), Result(samples=len(samples))
    steps = (after.time - before.time for before, after in pairwise(samples))
    result.weeks = sum(step / timedelta(weeks=1) for step in steps if step <= LONGEST_STEP)
    starts = np.arange(SETTLING_SAMPLES, len(samples) - TRIAL_SAMPLES)
    nights = [start for start in starts if np.median(samples[start].picture.luma(GRID)) < NIGHT_BELOW]
    plan = {c: set(rng.permutation(nights if c in AT_NIGHT else starts)[:trials].tolist()) for c in CHANGES}
    for index, sample in enumerate(samples):
        is_ready = len(watched.reference.entries) >= SETTLING_SAMPLES and not watched.faults.current
        for maker in (maker for maker in CHANGES if is_ready and index in plan[maker]):
            following, noise = samples[index : index + TRIAL_SAMPLES], None if maker is made.frozen else rng
            result.trials[maker][trial(watched.branch(), following, maker(rng), noise)] += 1
        started = process_time()
        found = watched.see(sample)
        result.seconds += process_time() - started
        if found and found.fault is Reason.MOVED and has_really_moved(sample, watched.reference.entries):
            # As a person would: accept the new view.
            result.real_moves += 1
            watched.reference.entries.clear()
            watched.faults = Faults()
            watched.examiner.look_again()
        elif found:
            result.false[str(found.fault)] += 1
        if watched.faults.suspected:
            result.held_back += 1
        else:
            watched.learn(sample)
    return result


def milliseconds_on_video(path: Path) -> float:
    """A live camera's case: one sample is much like the last, so the frames to compare with are at hand."""
    samples, watched = list(read_samples(str(path), interval=0.5, timezone=SITE.timezone)), Watched()
    for sample in samples[:30:5]:
        watched.learn(sample)
    started = process_time()
    for sample in samples:
        watched.see(sample)
    return 1000 * (process_time() - started) / len(samples)


def main(footage: Path, seed: int) -> None:
    cv2.setNumThreads(1)
    results = [measure(footage / name, seed) for name in FOOTAGE]
    print(f"| Applied | Right answer | {' | '.join(FOOTAGE)} | All |\n{'|---' * (len(FOOTAGE) + 3)}|")
    rows = [
        (maker.__name__.replace("_", " "), f"`{due}`" if due else "no fault", [maker]) for maker, due in CHANGES.items()
    ]
    for name, answer, makers in [*rows, ("all faults", "", [maker for maker, due in CHANGES.items() if due])]:
        counts = np.array(
            [np.sum([(r.trials[m][CHANGES[m]], r.trials[m].total()) for m in makers], 0) for r in results]
        )
        right, tried = counts.sum(axis=0)
        print(f"| {name} | {answer} | {' | '.join(f'{a} of {b}' for a, b in counts)} | {right / tried:.1%} |")
    print("\n| Untouched | Camera-weeks | False faults | Real moves | Samples held back | CPU ms a sample |")
    print("|---" * 6 + "|")
    for name, r in zip(FOOTAGE, results, strict=True):
        false = ", ".join(f"{count} `{fault}`" for fault, count in r.false.items()) or 0
        held_back, milliseconds = r.held_back / r.samples, 1000 * r.seconds / r.samples
        print(f"| {name} | {r.weeks:.1f} | {false} | {r.real_moves} | {held_back:.1%} | {milliseconds:.1f} |")
    print("\n| Video | CPU ms a sample |\n|---|---|")
    for name in VIDEOS:
        print(f"| {name} | {milliseconds_on_video(footage / name):.1f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0)
