"""How much watching fits on this machine."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic, process_time

import numpy as np

from edgewatch.config import InferenceSettings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.inference.detector import STOCK_DETECTOR, load_detector
from edgewatch.inference.embedder import load_embedder

INTERVALS = (2, 3, 5, 10, 15, 30, 60)
DETECTOR_SIZES = (800, 480)

_SAMPLE_OVER_EMBEDDING = 3.0
"""Decoding, the change test and scoring cost two or three times as much as the embedder's pass on a CPU."""
_LEAST_SAMPLE_SECONDS = 0.1
"""They stay on the CPU when the embedder does not."""
_DETECTOR_OVER_EMBEDDING = 8.0
"""On a CPU the detector costs at least this many passes, so a small machine need not download it to find out."""
_SLOWEST_DETECTION_INTERVAL = 5
_BUSIEST_ACCELERATOR = 0.8


@dataclass(frozen=True)
class Cost:
    """Seconds for one changed sample."""

    cpu: float
    accelerator: float = 0.0


@dataclass(frozen=True)
class Plan:
    """The settings with which the cameras fit this machine."""

    interval: int
    detecting: int = 0
    """How many cameras get the detector."""
    detector_size: int | None = None
    overloaded: bool = False


def plan(cameras: int, wanting: int, cores: float, embedding: Cost, detection: Callable[[int], Cost]) -> Plan:
    """For the worst case, in which every sample changes. `detection` times the detector at a size."""
    sample = Cost(max(_SAMPLE_OVER_EMBEDDING * embedding.cpu, _LEAST_SAMPLE_SECONDS), embedding.accelerator)

    def fits(interval: int, detecting: int = 0, detector: Cost = sample) -> bool:
        cpu = cameras * sample.cpu + detecting * detector.cpu
        accelerator = cameras * sample.accelerator + detecting * detector.accelerator
        return cpu <= cores * interval and accelerator <= _BUSIEST_ACCELERATOR * interval

    best = next((Plan(one) for one in INTERVALS if fits(one)), Plan(INTERVALS[-1], overloaded=True))
    at_least = Cost(0 if embedding.accelerator else _DETECTOR_OVER_EMBEDDING * embedding.cpu)
    if not fits(_SLOWEST_DETECTION_INTERVAL, 1, at_least):
        return best
    for size in DETECTOR_SIZES:
        if best.detecting == wanting:
            break
        detector = detection(size)
        for interval in (one for one in INTERVALS if one <= _SLOWEST_DETECTION_INTERVAL):
            detecting = sum(fits(interval, count, detector) for count in range(1, wanting + 1))
            if detecting > best.detecting:
                best = Plan(interval, detecting, size)
    return best


def time_embedder(settings: InferenceSettings) -> tuple[Cost, str]:
    """With the device that it runs on."""
    embedder = load_embedder(settings)
    images = [_picture().bgr(embedder.input_size(_picture().size_wh))]
    embedder.embed(images)
    return _cheapest(lambda: embedder.embed(images), embedder.device, runs=3), embedder.device


def time_detector(settings: InferenceSettings, size: int) -> Cost:
    detector, picture = load_detector(STOCK_DETECTOR, settings.model_copy(update={"detector_size": size})), _picture()
    return _cheapest(lambda: detector.detect(picture), detector.device, runs=2)


def _picture() -> ArrayPicture:
    return ArrayPicture(np.full((1080, 1920, 3), 128, np.uint8))


def _cheapest(work: Callable[[], object], device: str, runs: int) -> Cost:
    """In CPU time, which the recorder's own load does not stretch."""
    timings = []
    for _ in range(runs):
        cpu, wall = process_time(), monotonic()
        work()
        timings.append((process_time() - cpu, monotonic() - wall))
    cpu, wall = np.min(timings, axis=0).tolist()
    return Cost(cpu, 0.0 if device == "cpu" else wall)
