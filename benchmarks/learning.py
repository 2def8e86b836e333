"""A camera's own model against the stock detector, on campus.mp4: trained on the first half, scored on the second."""

import argparse
import time
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.campus_rule import FPS, read_truth
from edgewatch.config import Settings
from edgewatch.inference.detector import STOCK_DETECTOR, SharedPass, load_detector, open_detector
from edgewatch.inference.embedder import load_embedder
from edgewatch.review.examples import Example
from edgewatch.sources import read_samples
from edgewatch.training.candidate import build_candidate
from edgewatch.training.scores import mark, score
from tests.support import needs

SCORED_FRAMES = 50


def read_examples(frames):
    """`frames` from the first half of the clip, and some from the second, each evenly spread."""
    campus = needs.footage("campus")
    truth = read_truth(campus / "boxes.xml")
    half = len(truth) // 2
    halves = np.linspace(0, half - 1, frames).round(), np.linspace(half, len(truth) - 1, SCORED_FRAMES).round()
    samples = read_samples(str(campus / "campus.mp4"), interval=1 / FPS, timezone=ZoneInfo("UTC"))
    examples = {
        number: Example(str(number), sample.picture, sample.time, "day", None, boxes, frozenset({"person"}))
        for number, (sample, boxes) in enumerate(zip(samples, truth, strict=True))
        if number in halves[0] or number in halves[1]
    }
    return [[examples[number] for number in numbers] for numbers in halves]


def measure(detector, examples, shared_pass=lambda picture: None):
    marks, seconds = [], 0.0
    for example in examples:
        shared, started = shared_pass(example.picture), time.process_time()
        found = detector.detect(example.picture, shared)
        seconds += time.process_time() - started
        marks.append(mark(example, found, detector.confidence_threshold))
    return score(marks), seconds / len(examples)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=30, help="how many to train on")
    train, test = read_examples(parser.parse_args().frames)
    settings = Settings()
    stock, embedder = load_detector(STOCK_DETECTOR, settings.inference), load_embedder(settings.inference)

    started, cpu_started = time.monotonic(), time.process_time()
    candidate = build_candidate(train, stock, settings, stock=stock)
    seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu_started
    own = open_detector("own", candidate.onnx, candidate.card, settings.inference)

    def novelty_pass(picture):
        size = embedder.input_size(picture.size_wh)
        return SharedPass(embedder.checksum, size, embedder.embed([picture.bgr(size)])[0])

    rows = {
        "Stock detector": measure(stock, test),
        "Own model": measure(own, test),
        "Own model, given novelty's pass": measure(own, test, novelty_pass),
    }
    print("| Model | AP50 | Precision | Recall | CPU ms a frame | Of the stock detector's |\n" + "|---" * 6 + "|")
    for name, (scores, cost) in rows.items():
        shares = " | ".join(f"{share:.3f}" for share in (scores.ap, scores.precision, scores.recall))
        print(f"| {name} | {shares} | {1000 * cost:.0f} | {cost / rows['Stock detector'][1]:.0%} |")
    print(f"\nTraining and the gate on {len(train)} frames: {seconds:.0f} s, {cpu_seconds:.0f} CPU-seconds.")
    print(candidate.report.reason)


if __name__ == "__main__":
    main()
