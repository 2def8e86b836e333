"""Does `scan` rank a frame with a pasted object above the clean ones? `python -m benchmarks accuracy`"""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.cameras import cutouts, with_cutout
from benchmarks.campus_rule import read_truth
from benchmarks.table import Row
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.geometry import box_areas
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Sample
from edgewatch.inference.embedder import load_embedder
from edgewatch.runtime.scan import FixedReference
from edgewatch.sources import read_samples
from tests.support import needs

CAMERAS = {"building-site": ("2023-06-17", "2023-06-20"), "car-park-empty": ("2013-03-12", "2014")}
"""The reference ends at the first date, and the scored frames at the second."""
AREAS = (0.003, 0.01, 0.04)
REFERENCE_FRAMES, SCORED_FRAMES, WIDTH = 120, 90, 640
DRAWS = 5
"""Of cut-outs and places among the walkers. One draw of 100 is off by about 0.01 either way."""
SHARE_OF_BOX = 0.55
"""About how much of its box a walker fills."""

Planting = Callable[[np.ndarray], np.ndarray]


def evenly(samples: Sequence[Sample], count: int) -> list[Sample]:
    return [samples[index] for index in sorted({*np.linspace(0, len(samples) - 1, count).astype(int)})]


def redrawn(sample: Sample, draw: Planting) -> Sample:
    return Sample(sample.time, ArrayPicture(draw(sample.picture.bgr())), sample.source)


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def lit_like(cutout: np.ndarray, image: np.ndarray) -> np.ndarray:
    """A daylit cut-out would be too easy to find at night."""
    gain = np.sqrt(image[len(image) // 2 :].mean() / cutout[cutout[..., 3] > 127, :3].mean())
    return (cutout * [gain, gain, gain, 1]).clip(0, 255).astype(np.uint8)


def novelties(reference: list[Sample], groups: list[list[Sample]]) -> list[np.ndarray]:
    settings = Settings(timezone="UTC")
    fixed = FixedReference(reference, CameraSettings(source=""), settings, load_embedder(settings.inference))
    return [np.array([fixed.score(sample).novelty for sample in group]) for group in groups]


def figures_of(usual: np.ndarray, unusual: np.ndarray) -> np.ndarray:
    """AUROC, recall at 2% false alarms, and the shares of planted and of clean frames that are far."""
    auroc = roc_auc_score(np.repeat([False, True], [len(usual), len(unusual)]), np.r_[usual, unusual])
    return np.array([auroc, (unusual > np.quantile(usual, 0.98)).mean(), (unusual > 1).mean(), (usual > 1).mean()])


def outdoors(camera: str, rng: np.random.Generator) -> np.ndarray:
    split, end = CAMERAS[camera]
    samples, things = list(read_samples(str(needs.footage(camera)), interval=1, timezone=UTC)), cutouts()

    def between(first: str, last: str, count: int) -> list[Sample]:
        chosen = evenly([sample for sample in samples if first <= sample.time.isoformat() < last], count)
        width, height = chosen[0].picture.size_wh
        size_wh = WIDTH, round(height * WIDTH / width)
        return [Sample(sample.time, ArrayPicture(sample.picture.bgr(size_wh)), camera) for sample in chosen]

    def planting(area: float) -> Planting:
        thing, place = things[rng.integers(len(things))], (rng.random(), rng.uniform(0.45, 1))
        return lambda image: with_cutout(image, lit_like(thing, image), area, place)

    clean = between(split, end, SCORED_FRAMES)
    planted = [redrawn(sample, planting(area)) for sample in clean for area in AREAS]
    return figures_of(*novelties(between("", split, REFERENCE_FRAMES), [clean, planted]))


def among_walkers(paint: Planting, rng: np.random.Generator) -> list[float]:
    """The AUROC for cut-outs as long as a walker is tall, and for those that cover only as much as a walker does."""
    footage = read_samples(str(needs.footage("campus/campus.mp4")), interval=0.4, timezone=UTC)
    samples, things = [redrawn(sample, np.copy) for sample in footage], cutouts()
    walkers = np.vstack([boxes.xyxy for boxes in read_truth(needs.footage("campus/boxes.xml"))]).clip(0, 1)
    earlier, later = samples[: len(samples) // 2], samples[len(samples) // 2 :]
    width, height = samples[0].picture.size_wh

    def planted(sample: Sample, as_tall: bool) -> Sample:
        box, thing = rng.choice(walkers), things[rng.integers(len(things))]
        scale = (box[3] - box[1]) * height / max(thing.shape[:2])
        area = (
            scale**2 * (thing[..., 3] > 127).sum() / (width * height) if as_tall else SHARE_OF_BOX * box_areas([box])[0]
        )
        return redrawn(sample, lambda image: with_cutout(image, lit_like(thing, image), area, (box[:2] + box[2:]) / 2))

    groups = [earlier, later, *([planted(sample, as_tall) for sample in later] for as_tall in (True, False))]
    reference, *scored = ([redrawn(sample, paint) for sample in group] for group in groups)
    usual, *unusual = novelties(reference, scored)
    return [figures_of(usual, group)[0] for group in unusual]


def described(figures: np.ndarray) -> str:
    return "AUROC {:.3f}, recall {:.2f}; far: {:.0%} of planted, {:.1%} of clean".format(*figures)


def mean_and_range(aurocs: np.ndarray) -> str:
    return f"{aurocs.mean():.3f} ({aurocs.min():.3f} to {aurocs.max():.3f})"


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    with threadpool_limits(1, "blas"):
        results = {camera: outdoors(camera, rng) for camera in CAMERAS}
        for camera, figures in results.items():
            yield Row(f"Planted objects, {camera}", described(figures))
        auroc, recall, planted_far, clean_far = mean = np.mean(list(results.values()), axis=0)
        met = auroc >= 0.95 and recall >= 0.80 and planted_far >= 0.75 and clean_far <= 0.05
        yield Row("Planted objects, mean of both", described(mean), "≥ 0.95, ≥ 0.80; ≥ 75%, ≤ 5%", bool(met))
        draws = np.array([[among_walkers(paint, rng) for paint in (np.copy, grey)] for _ in range(DRAWS)])
        for size, (in_colour, in_grey) in zip(("a walker's height", "a walker's area"), draws.T, strict=True):
            result = f"AUROC {mean_and_range(in_colour)}; greyscale {mean_and_range(in_grey)}"
            met = bool(min(in_colour.mean(), in_grey.mean()) >= 0.95)
            yield Row(f"Among walkers, a thing of {size}", result, "≥ 0.95", met)
