"""Typed words beside the same OWL-ViT in transformers, on every second picture of two labelled sets.

python -m venv publishers && publishers/bin/pip install torch transformers pillow scipy
python -m benchmarks.words publishers/bin/python
"""

import argparse
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from edgewatch.config import InferenceSettings
from edgewatch.core.types import Detections
from edgewatch.datasets.formats.reading import read_labels
from edgewatch.inference.joined import narrowed, together
from edgewatch.inference.layouts import CENTRE_TO_CORNERS, sigmoid
from edgewatch.inference.merging import suppress_duplicates
from edgewatch.inference.words import word_detector
from edgewatch.review.matching import match
from edgewatch.sources.images import read_image
from tests.support import needs

ABSENT = ["snowplough", "kayak", "wheelie bin"]
PUBLISHERS_THRESHOLD = 0.1


def ours(pictures, words):
    detector = word_detector(InferenceSettings(threads=1), words)
    started = time.process_time()
    return (
        [detector.detect(picture) for picture in pictures],
        time.process_time() - started,
        detector.confidence_threshold,
    )


def theirs(python, pictures, words):
    """The publisher leaves second boxes on one object in. They are merged here as ours are, which only helps it."""
    with tempfile.TemporaryDirectory() as scratch:
        asked, answered = Path(scratch, "asked.npz"), Path(scratch, "answers.npz")
        np.savez(asked, words=words, **{str(number): picture.bgr() for number, picture in enumerate(pictures)})
        subprocess.run([python, Path(__file__).with_name("words_peer.py"), asked, answered], check=True)
        answers = dict(np.load(answered))
    found = []
    for number in range(len(pictures)):
        xyxy, scores = answers[f"{number}/boxes"] @ CENTRE_TO_CORNERS, sigmoid(answers[f"{number}/logits"])
        by_word = (Detections(xyxy, scores[:, [column]], (word,)) for column, word in enumerate(words))
        found.append(together(*(suppress_duplicates(boxes, 0.01, 0.4) for boxes in by_word)))
    return found, float(answers["seconds"]), PUBLISHERS_THRESHOLD


def accuracy(found, truths, word, threshold):
    """AP50, and F1 at the threshold."""
    confidence, right, total = [], [], 0
    for boxes, truth in zip(found, truths, strict=True):
        boxes, truth = narrowed(boxes, [word], 1e-3), narrowed(truth, [word], 0.5)
        confidence += boxes.confidence.tolist()
        right += (match(boxes, truth) >= 0).tolist()
        total += len(truth)
    counted, ranked = np.array(confidence) >= threshold, np.array(right, bool)[np.argsort(confidence)[::-1]]
    precision = np.maximum.accumulate((np.cumsum(ranked) / np.arange(1, len(ranked) + 1))[::-1])[::-1]
    return precision[ranked].sum() / total, 2 * np.array(right, bool)[counted].sum() / (total + counted.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has torch and transformers")
    python = parser.parse_args().python
    print("| Set | By | AP50 | F1 | Pictures with an absent word | CPU-s a picture |\n|---|---|---|---|---|---|")
    for name, most_words in (("forklifts", 1), ("coco-50", 10)):
        images = read_labels(needs.footage(name)).images[::2]
        pictures, truths = [read_image(image.path) for image in images], [image.boxes for image in images]
        common = Counter(label for truth in truths for label in set(truth.labels) - {"person"})
        words = sorted(common, key=lambda word: (-common[word], word))[:most_words]
        runs = {"edgewatch": ours(pictures, words + ABSENT), "transformers": theirs(python, pictures, words + ABSENT)}
        for who, (found, seconds, threshold) in runs.items():
            ap, f1 = np.mean([accuracy(found, truths, word, threshold) for word in words], axis=0)
            imagined = sum((narrowed(boxes, ABSENT, threshold).confidence >= threshold).any() for boxes in found)
            cells = f"{ap:.2f} | {f1:.2f} | {imagined} of {len(found)} | {seconds / len(found):.2f}"
            print(f"| {name}, {len(words)} + {len(ABSENT)} words | {who} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
