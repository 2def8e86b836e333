"""How many of the look-alikes that one drawn box proposes are right, and how many of the other things they cover."""

from collections.abc import Iterator
from xml.etree import ElementTree

import cv2
import numpy as np

from benchmarks.campus_rule import read_truth
from edgewatch.config import InferenceSettings
from edgewatch.core.geometry import iou, to_fractions
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Floats
from edgewatch.inference.embedder import load_embedder
from edgewatch.training.look_alikes import find_look_alikes
from tests.support import needs
from tests.support.campus import CONES, campus_picture

Case = tuple[ArrayPicture, Floats, int]
"""A picture, all its things of one kind, and which of them is the example."""


def cones() -> Iterator[Case]:
    return ((campus_picture(0), CONES, example) for example in range(len(CONES)))


def people() -> Iterator[Case]:
    truth = read_truth(needs.footage("campus/boxes.xml"))
    return ((campus_picture(frame), truth[frame].xyxy, 0) for frame in range(50, len(truth), 100))


def cars() -> Iterator[Case]:
    for path in sorted(needs.footage("car-park").glob("*.jpg")):
        bays = [bay for bay in ElementTree.parse(path.with_suffix(".xml")).getroot() if bay.get("occupied") == "1"]
        corners = [np.array([(p.get("x"), p.get("y")) for p in bay.find("contour")], int) for bay in bays]
        if len(bays) >= 10:
            picture = ArrayPicture(cv2.imread(str(path)))
            boxes = [(*points.min(axis=0), *points.max(axis=0)) for points in corners]
            yield picture, to_fractions(boxes, picture.size_wh), len(boxes) // 3


def main() -> None:
    embedder = load_embedder(InferenceSettings())
    print("| Things | Examples | Other things | Proposed | Right | Right among the first five |\n" + "|---" * 6 + "|")
    for cases in (cones, people, cars):
        totals = np.zeros(5, int)
        for picture, things, example in cases():
            proposed = find_look_alikes(picture, tuple(things[example]), embedder)
            right = iou(proposed, np.delete(things, example, axis=0)) > 0.3
            totals += 1, len(things) - 1, len(proposed), right.any(axis=0).sum(), right[:5].any(axis=0).sum()
        print("|", " | ".join([cases.__name__, *map(str, totals)]), "|", flush=True)


if __name__ == "__main__":
    main()
