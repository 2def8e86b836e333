"""Matching by appearance: rules that have no class, on cut-outs pasted into real footage."""

from itertools import islice
from zoneinfo import ZoneInfo

import cv2
import numpy as np

from edgewatch.analysis.rules.appearance import MATCH, Appearance
from edgewatch.config import InferenceSettings
from edgewatch.core.geometry import intersections, to_fractions
from edgewatch.core.pictures import ArrayPicture
from edgewatch.inference.embedder import Embedder, load_embedder
from edgewatch.runtime.camera.setup import cells_of
from edgewatch.sources import read_samples
from tests.support import needs

SCENES = {"building-site": 25, "car-park": 1, "campus/campus.mp4": 1}
"""Every how-manyth sample of each is used."""
AREAS = (0.004, 0.01, 0.03)
RETURNS = 4


def pasted(image, cutout, area, rng):
    """The cut-out at a random place, lit like its surroundings, and its box."""
    height, width = image.shape[:2]
    scale = (area * height * width / (cutout[..., 3] > 127).sum()) ** 0.5
    scale = min(scale, 0.9 * height / cutout.shape[0])
    small = cv2.resize(cutout, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    (rows, columns), result = small.shape[:2], image.copy()
    x, y = rng.integers(width - columns), rng.integers(height - rows)
    place, alpha = result[y : y + rows, x : x + columns], small[..., 3:] / 255
    light = np.sqrt(place.mean() / small[..., :3].mean()).clip(0.4, 1.3)
    place[:] = (alpha * light * small[..., :3] + (1 - alpha) * place).clip(0, 255)
    return ArrayPicture(result), tuple(to_fractions([x, y, x + columns, y + rows], (width, height))[0])


def measure_rules(embedder: Embedder, scene: str, cutouts: list[np.ndarray]) -> str:
    samples = read_samples(str(needs.footage(scene)), interval=3, timezone=ZoneInfo("UTC"))
    images = [sample.picture.bgr() for sample in islice(samples, 0, 24 * SCENES[scene], SCENES[scene])]
    clean, rng, things = [cells_of(ArrayPicture(image), embedder) for image in images], np.random.default_rng(1), []
    for number, cutout in enumerate(cutouts):
        area, first = AREAS[number % len(AREAS)], rng.integers(len(images) - 1)
        picture, box = pasted(images[first], cutout, area, rng)
        appearance, returns = Appearance.of(cells_of(picture, embedder), box, clean[first + 1]), []
        for turn in range(RETURNS):
            turned = np.ascontiguousarray(cutout[:, ::-1]) if turn % 2 else cutout
            picture, box = pasted(images[rng.integers(len(images))], turned, area * rng.uniform(0.7, 1.4), rng)
            returns.append((cells_of(picture, embedder), box))
        things.append((appearance, returns))

    found, on_clean, on_others = [], [], []
    for appearance, returns in things:

        def matches(cells, appearance=appearance):
            return (boxes := appearance.find(cells)).xyxy[boxes.confidence >= MATCH]

        found += [intersections(matches(cells), box).any() for cells, box in returns]
        on_clean += [len(matches(cells)) > 0 for cells in clean]
        on_others += [len(matches(others[0][0])) > 0 for other, others in things if other is not appearance]
    return " | ".join(f"{sum(hits)} of {len(hits)}" for hits in (found, on_clean, on_others))


def main() -> None:
    embedder = load_embedder(InferenceSettings())
    paths = sorted(needs.footage("cutouts").glob("*.png"))
    print("| Footage | Returns found | Matches on clean frames | Matches on other cut-outs |\n|---|---|---|---|")
    for number, scene in enumerate(SCENES):
        cutouts = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in paths[3 + number :: 6]]
        print(f"| {scene} | {measure_rules(embedder, scene, cutouts)} |", flush=True)


if __name__ == "__main__":
    main()
