"""Do the built-in models answer as their publishers' code does? Needs a second environment:

python -m venv publishers && publishers/bin/pip install torch torchvision timm transformers
python -m benchmarks.parity publishers/bin/python
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from edgewatch.config import InferenceSettings
from edgewatch.core.geometry import iou
from edgewatch.core.types import Detections
from edgewatch.inference.detector import STOCK_DETECTOR, load_detector
from edgewatch.inference.embedder import BUILT_IN_CARDS, load_embedder
from edgewatch.inference.merging import suppress_duplicates
from edgewatch.review.matching import match
from edgewatch.sources.images import find_images, read_image
from tests.support import needs
from tests.support.vision import RECORDED, pattern, thinned

EMBEDDED_PICTURES = 10
OUTPUTS = {"resnet18": ["stage1", "stage2", "stage3", "stage4", "vector"], "dinov2-small": ["patches", "vector"]}


def ask_publishers(python, pictures):
    with tempfile.TemporaryDirectory() as scratch:
        asked, answered = Path(scratch, "pictures.npz"), Path(scratch, "answers.npz")
        np.savez(asked, **pictures)
        subprocess.run([python, Path(__file__).with_name("publishers.py"), asked, answered], check=True)
        return dict(np.load(answered))


def compare_embedder(python, name, pictures):
    embedder = load_embedder(InferenceSettings(full_precision=True), name)
    images = {f"{name}/{n}": picture.bgr(embedder.input_size(picture.size_wh)) for n, picture in enumerate(pictures)}
    theirs, errors = ask_publishers(python, images), []
    for key, image in images.items():
        for output, ours in embedder.embed([image], OUTPUTS[name])[0].items():
            errors.append(np.abs(ours - theirs[f"{key}/{output}"]).max() / np.abs(ours).max())
    return f"{len(pictures)} | largest difference in any output: {max(errors):.0e} of its range"


def compare_detector(python, pictures):
    detector = load_detector(STOCK_DETECTOR, InferenceSettings(full_precision=True))
    images = {f"{STOCK_DETECTOR}/{n}": picture.bgr() for n, picture in enumerate(pictures)}
    answers = ask_publishers(python, images)
    boxes, repeats, ours_alone, overlaps, gaps = 0, 0, 0, [], []
    for key, picture in zip(images, pictures, strict=True):
        xyxy, labels, confidence = (answers[f"{key}/{part}"] for part in ("boxes", "labels", "scores"))
        theirs, ours = Detections.from_labels(xyxy.clip(0, 1), labels.tolist(), confidence), detector.detect(picture)
        ours_alone += (
            iou(ours[ours.confidence >= detector.confidence_threshold].xyxy, theirs.xyxy).max(axis=1, initial=0) < 0.7
        ).sum()
        confident = theirs[theirs.confidence >= detector.confidence_threshold]
        # The publisher leaves a second box on the same object in, which would be counted twice.
        theirs = suppress_duplicates(confident, detector.confidence_threshold, 0.7)
        repeats += len(confident) - len(theirs)
        boxes += len(theirs)
        for row, claimed in enumerate(match(theirs, ours, 0.7)):
            if claimed >= 0:
                overlaps.append(iou(theirs.xyxy[row], ours.xyxy[claimed]).item())
                gaps.append(abs(theirs.confidence[row] - ours.confidence[claimed]))
    return (
        f"{len(pictures)} | {len(overlaps)} of its {boxes} confident boxes found and {ours_alone} added, "
        f"once {repeats} second boxes on one object are merged; "
        f"mean IoU {np.mean(overlaps):.3f}, mean confidence gap {np.mean(gaps):.3f}"
    )


def record(python):
    answers = ask_publishers(python, {f"{name}/pattern": pattern() for name in (*BUILT_IN_CARDS, STOCK_DETECTOR)})
    np.savez_compressed(RECORDED, **{key: v if STOCK_DETECTOR in key else thinned(v) for key, v in answers.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", help="an interpreter that has the publishers' libraries")
    parser.add_argument("--record", action="store_true", help="rewrite the answers that the tests compare with")
    arguments = parser.parse_args()
    if arguments.record:
        record(arguments.python)
        return
    pictures = [read_image(path) for path in find_images(needs.footage("coco-50"))]
    print("| Model | Pictures | Against the publisher's code |\n|---|---|---|")
    for name in BUILT_IN_CARDS:
        print(f"| {name} | {compare_embedder(arguments.python, name, pictures[:EMBEDDED_PICTURES])} |", flush=True)
    print(f"| {STOCK_DETECTOR} | {compare_detector(arguments.python, pictures)} |")


if __name__ == "__main__":
    main()
