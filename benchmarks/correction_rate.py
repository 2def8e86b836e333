"""How rarely a steady model trips the drift test, and how soon a degraded one does.

A model is trained and its doubt and audit items are checked against the truth. Years of review are then simulated at
those shares, with the default budget.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice, product
from random import Random
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.campus_rule import FPS, read_truth
from edgewatch.analysis.doubt import DoubtParameters, RaisedDoubt, find_doubts, merit_of, still_raised
from edgewatch.analysis.tracking.tracker import Tracker
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Reason
from edgewatch.inference.detector import STOCK_DETECTOR, Detector, load_detector, open_detector
from edgewatch.review.budget import daily_shares
from edgewatch.review.corrections import fixed_classes
from edgewatch.review.examples import Example
from edgewatch.review.rate import SUSPECT_EVIDENCE, drift_evidence, share_of
from edgewatch.sources import read_samples
from edgewatch.sources.simulator import CarPark
from edgewatch.training.candidate import build_candidate
from tests.support import needs

SETTINGS = Settings(timezone=ZoneInfo("UTC"), inference={"detector_size": 320})
BUDGET = daily_shares(CameraSettings(source="").items_per_day, detecting=True)
A_DAY = {Reason.AUDIT: BUDGET[Reason.AUDIT], Reason.DOUBT: BUDGET[Reason.DOUBT], Reason.FAR: 1}
"""Far items seldom fill their share, and only some of them get their boxes checked."""
A_SUSPECT_DAY = A_DAY | {Reason.AUDIT: BUDGET[Reason.AUDIT] + BUDGET[Reason.FAR] - A_DAY[Reason.FAR]}
TRAINING_FRAMES, YEARS, DEGRADED_RUNS = 30, 500, 500
FAULT_SHARES = (0.5, 1.0)
STEADY_DAYS = (14, 60)
"""How long the version has been reviewed when the fault comes."""
Chances = dict[Reason, float]


def campus() -> tuple[list[Example], Iterator[Example], int]:
    """Frames to train on, later frames to watch, and how many of those stand for a day."""
    truth = read_truth(needs.footage("campus/boxes.xml"))
    samples = read_samples(str(needs.footage("campus/campus.mp4")), interval=1 / FPS, timezone=SETTINGS.timezone)
    frames = (
        Example(
            str(sample.time), ArrayPicture(sample.picture.bgr()), sample.time, "day", None, boxes, frozenset({"person"})
        )
        for sample, boxes in zip(samples, truth, strict=False)
    )
    half = len(truth) // 2
    return list(islice(frames, 0, half, half // TRAINING_FRAMES))[:TRAINING_FRAMES], frames, 40


def car_park() -> tuple[list[Example], Iterator[Example], int]:
    scene, start = CarPark(), datetime(2026, 3, 2, tzinfo=UTC)

    def frame(time: datetime) -> Example:
        picture, boxes = scene.render(time)
        return Example(str(time), picture, time, None, None, boxes, frozenset({"car"}))

    later = (frame(start + timedelta(days=7, minutes=31 * n)) for n in range(46 * 10))
    return [frame(start + timedelta(hours=3.7 * n)) for n in range(TRAINING_FRAMES)], later, 46


def trained_on(examples: Sequence[Example]) -> Detector:
    stock = load_detector(STOCK_DETECTOR, SETTINGS.inference)
    candidate = build_candidate(examples, stock, SETTINGS, stock=stock)
    return open_detector("taught", candidate.onnx, candidate.card, SETTINGS.inference)


def review(detector: Detector, frames: Iterable[Example], a_day: int) -> dict[Reason, list[bool]]:
    """Whether each item needs fixing: each day's best doubts, and every frame that an audit could draw."""
    tracker, raised, parameters = Tracker(), {}, DoubtParameters()
    corrected, doubted = {Reason.AUDIT: [], Reason.DOUBT: []}, []
    for number, frame in enumerate(frames, start=1):
        found = detector.detect(frame.picture)
        answer = frame.checked(found[found.confidence >= detector.confidence_threshold])
        wrong = bool(fixed_classes(answer, frame.truth, frame.picture.size_wh))
        doubts = find_doubts(
            tracker.update(frame.time, found, detector.confidence_threshold, keep=raised),
            detector.confidence_threshold,
            tracker.tracks,
            parameters,
        )
        raised = still_raised(raised, doubts, frame.time, tracker.tracks, parameters)
        if doubts := [doubt for doubt in doubts if doubt.track.id not in raised]:
            raised |= {doubt.track.id: RaisedDoubt(frame.id, frame.time) for doubt in doubts}
            doubted.append((merit_of(doubts), wrong))
        else:
            corrected[Reason.AUDIT].append(wrong)
        if number % a_day == 0:
            corrected[Reason.DOUBT] += [wrong for _, wrong in sorted(doubted, reverse=True)[: BUDGET[Reason.DOUBT]]]
            doubted = []
    return corrected


def days_to_trip(days: Iterable[Chances], random: Random) -> int | None:
    """The day, from 1, on which a new version first trips. The test is run after every correction."""
    learning, verdicts = SETTINGS.learning, []
    for day, chances in enumerate(days, start=1):
        # The daemon asks for more audits at once. Here they begin the next day.
        is_suspect = drift_evidence(verdicts, learning.correction_threshold) >= SUSPECT_EVIDENCE
        for reason in Counter(A_SUSPECT_DAY if is_suspect else A_DAY).elements():
            verdicts.append((reason, corrected := random.random() < chances[reason]))
            enough = len(verdicts) >= learning.min_verdicts
            if corrected and enough and drift_evidence(verdicts, learning.correction_threshold) >= 1:
                return day
    return None


def simulate(audit: float, doubt: float) -> list[str]:
    random, steady = Random(0), {Reason.AUDIT: audit, Reason.DOUBT: doubt, Reason.FAR: (audit + doubt) / 2}
    tripped = sum(days_to_trip([steady] * 365, random) is not None for _ in range(YEARS))
    cells = [f"{tripped} of {YEARS}"]
    for fault, before in product(FAULT_SHARES, STEADY_DAYS):
        degraded = {reason: chance + (1 - chance) * fault for reason, chance in steady.items()}
        runs = (days_to_trip([steady] * before + [degraded] * 90, random) or 999 for _ in range(DEGRADED_RUNS))
        days = np.array([day - before for day in runs if day > before])
        cells.append(f"{np.median(days):.0f} ({np.mean(days <= 14):.0%})")
    return cells


def main() -> None:
    faults = [f"{share:.0%} spoilt after {days} days" for share, days in product(FAULT_SHARES, STEADY_DAYS)]
    print(f"| Steady model | Audits corrected | Doubts corrected | Years with a trip | {' | '.join(faults)} |")
    print("|---" * (4 + len(faults)) + "|")
    for name, scene in (("Simulated car park", car_park), ("campus.mp4", campus)):
        examples, later, a_day = scene()
        audits, doubts = map(share_of, review(trained_on(examples), later, a_day).values())
        print("|", " | ".join([name, str(audits), str(doubts), *simulate(audits.value, doubts.value)]), "|", flush=True)


if __name__ == "__main__":
    main()
