"""Does the second look keep real things listed, name them rightly, and file real weather away?

Run: python -m benchmarks.second_look
"""

import time
import xml.etree.ElementTree as ElementTree
from collections.abc import Iterator

import av
import cv2
import numpy as np

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.types import Box, Change, Pixels
from edgewatch.runtime.second_look import load_judge
from tests.support import needs

Case = tuple[Pixels, Pixels, Box]
"""A frame, an ordinary frame and a region."""

_BARELY_FAR = 1.2


def _widened(corners: np.ndarray, image: Pixels, margin: float) -> Box:
    fractions = corners / image.shape[1::-1]
    return tuple(np.clip([*(fractions.min(axis=0) - margin), *(fractions.max(axis=0) + margin)], 0, 1))


def people(rng: np.random.Generator) -> Iterator[Case]:
    """One labelled walker in every fortieth frame, against the empty campus."""
    with av.open(needs.footage("campus/campus.mp4")) as clip:
        frames = [frame.to_ndarray(format="bgr24") for n, frame in enumerate(clip.decode(video=0)) if n % 40 == 20]
    empty = np.median(frames, axis=0).astype(np.uint8)
    for image, labels in zip(
        frames, ElementTree.parse(needs.footage("campus/boxes.xml")).findall("frame")[20::40], strict=True
    ):
        boxes = labels.findall(".//box")
        x, y, width, height = (float(boxes[0].attrib[name]) for name in ("xc", "yc", "w", "h"))
        corners = np.array([[x - width / 2, y - height / 2], [x + width / 2, y + height / 2]])
        yield image, empty, _widened(corners, image, rng.uniform(0.02, 0.08))


def cars(rng: np.random.Generator) -> Iterator[Case]:
    """One taken bay a frame, against the empty car park in the nearest light."""
    empties = [cv2.imread(str(path)) for path in sorted(needs.footage("car-park-empty").glob("*.jpg"))]
    small = np.array([cv2.resize(image, (32, 18), interpolation=cv2.INTER_AREA) for image in empties], float)
    for path in sorted(needs.footage("car-park").glob("*.jpg")):
        image = cv2.imread(str(path))
        if bays := ElementTree.parse(path.with_suffix(".xml")).findall("space[@occupied='1']/contour"):
            corners = np.array(
                [[float(point.attrib[axis]) for axis in "xy"] for point in bays[rng.integers(len(bays))]]
            )
            nearest = (
                np.abs(small - cv2.resize(image, (32, 18), interpolation=cv2.INTER_AREA)).mean(axis=(1, 2, 3)).argmin()
            )
            yield image, empties[nearest], _widened(corners, image, rng.uniform(0.02, 0.08))


def skies(rng: np.random.Generator) -> Iterator[Case]:
    """A part of the harbour's sky at noon, against the same hour four days before."""
    images = [cv2.imread(str(path)) for path in sorted(needs.footage("harbour-year").glob("*120000.jpg"))]
    for before, image in zip(images[::3], images[1::3], strict=False):
        left = rng.uniform(0, 0.6)
        yield image, before, (left, 0.0, left + 0.4, 0.35)


def main() -> None:
    judge, rng = load_judge(InferenceSettings()), np.random.default_rng(0)
    print("| Regions | Listed | Named | Named rightly | CPU-s each |\n|---|---|---|---|---|")
    for cases, right in ((people, {"person"}), (cars, {"car", "vehicle"}), (skies, set())):
        chosen, started = list(cases(rng)), time.process_time()
        found = [judge.judge(image, ordinary, [box], _BARELY_FAR, Change.APPEARED) for image, ordinary, box in chosen]
        seconds, nouns = (time.process_time() - started) / len(found), [each.noun for each in found if each.noun]
        listed, correct = sum(not each.weather for each in found), sum(noun in right for noun in nouns)
        print(f"| {len(found)} of {cases.__name__} | {listed} | {len(nouns)} | {correct} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
