"""Burnt-in clocks on real scenes: whether they are found, cause items, cost inference, or hide what is near them."""

import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from zoneinfo import ZoneInfo

import cv2
import numpy as np

from benchmarks.cameras import with_cutout
from edgewatch.analysis.overlays.clock import ClockFinder
from edgewatch.config import InferenceSettings, Settings
from edgewatch.core.geometry import box_outline, to_fractions, to_pixels
from edgewatch.core.pictures import ArrayPicture, decode_image, encode_jpeg
from edgewatch.core.types import Reason, Sample
from edgewatch.inference.embedder import Embedder, load_embedder
from edgewatch.sources import read_samples
from tests.support import needs
from tests.support.clocks import CLOCKS, Clock, show, watching

SCENES = ("building-site", "harbour-year", "car-park-empty", "campus/campus.mp4")
SIZE = (1280, 720)
START = datetime(2026, 9, 29, 11, 2, 10, tzinfo=UTC)
STEP, LEARNT, LATER = timedelta(seconds=7), 40, 10
JUMPS = (timedelta(hours=12, minutes=52, seconds=30), timedelta(days=1, hours=21), timedelta(days=93, hours=12.9))
"""Of the clock alone: over midnight to a longer day's name, to a new month, and to a new year."""
THING_AREA = 0.004

rng = np.random.default_rng(0)
NOISE = rng.normal(0, 2, (SIZE[1] + 64, SIZE[0] + 64, 1)).astype(np.int8).repeat(3, 2)


def filmed(image: np.ndarray) -> np.ndarray:
    x, y = rng.integers(64, size=2)
    return decode_image(encode_jpeg(cv2.add(image, NOISE[y : y + SIZE[1], x : x + SIZE[0]], dtype=cv2.CV_8U), 75))


def frames(source: Path, count: int) -> list[np.ndarray]:
    samples = read_samples(str(source), interval=1, timezone=ZoneInfo("UTC"))
    return [sample.picture.bgr(SIZE) for sample in islice(samples, count)]


def is_found(images: list[np.ndarray], clock: Clock | None) -> bool:
    """In one try. With a clock, 98% of its ink must be covered."""
    has_seconds = clock is None or any("%S" in form for _, _, form in clock.lines)
    finder, covered = ClockFinder(), np.zeros(SIZE[::-1], bool)
    for number, image in enumerate(images if has_seconds else images[:4]):
        time = START + timedelta(seconds=(2 if has_seconds else 60) * number)
        drawn, letters = clock.drawn(image, time) if clock else (image, None)
        for box in finder.look(time, ArrayPicture(filmed(drawn))):
            left, top, right, bottom = to_pixels(box, SIZE)[0].round().astype(int)
            covered[top:bottom, left:right] = True
    return covered[letters].mean() >= 0.98 if clock else covered.any()


def play(
    embedder: Embedder, scene: np.ndarray, clock: Clock, *, drawn: bool = True, **camera
) -> tuple[int, float, int]:
    """Items that the clock caused, the share of samples embedded, and whether a dog that touches it became an item."""
    rows, columns = np.nonzero(clock.drawn(scene, START)[1][:, : SIZE[0] // (2 if len(clock.lines) > 1 else 1)])
    dog = cv2.imread(str(needs.footage("cutouts/49.png")), cv2.IMREAD_UNCHANGED)
    place = columns.mean() / SIZE[0], np.clip(rows.mean() / SIZE[1], 0.02, 0.98)
    if camera.pop("masked", False):
        box = to_fractions([columns.min(), rows.min(), columns.max(), rows.max()], SIZE)[0]
        camera["ignore"] = [box_outline(box.tolist())]
    steps = [(timedelta(0), scene)] * LEARNT + [(jump, scene) for jump in JUMPS for _ in range(LATER)]
    steps += [(JUMPS[-1], with_cutout(scene, dog, THING_AREA, place))] * LATER
    settings = Settings(timezone="UTC", cameras={"yard": {"source": "", **camera}})
    with tempfile.TemporaryDirectory() as folder, watching(Path(folder), settings, embedder) as pipeline:
        embedded, items = [], []
        for number, (jump, image) in enumerate(steps):
            time = START + number * STEP
            picture = ArrayPicture(filmed(clock.drawn(image, time + jump)[0] if drawn else image))
            embedded.append(show(pipeline, Sample(time, picture, "yard")))
            items.append(pipeline.tally.items.copy())
    before = items[-LATER - 1]
    return sum(before.values()), np.mean(embedded[LEARNT:-LATER]), items[-1][Reason.FAR] > before[Reason.FAR]


def print_finding() -> None:
    sources = (*map(needs.footage, SCENES), *sorted(needs.footage("clips").glob("*.[am][vp][i4]")))
    tries = [run[at : at + 10] for run in (frames(one, 20) for one in sources) for at in range(0, len(run) - 9, 10)]
    print("| Clock | Tries that find it |\n|---|---|")
    for name, clock in {"None": None, **CLOCKS}.items():
        print(f"| {name} | {sum(is_found(images, clock) for images in tries)} of {len(tries)} |")


def print_playing() -> None:
    embedder, site = load_embedder(InferenceSettings(threads=1)), frames(needs.footage("building-site"), 48)
    scenes = {"day": max(site, key=np.mean), "night": min(site, key=np.mean)}
    print("| | Items from the clock | Samples embedded | Dog found |\n|---|---|---|---|")
    cases = {
        "No clock": {"drawn": False},
        "`ignore_clock: false`": {"ignore_clock": False},
        "Default": {},
        "With a motion mask on the clock": {"masked": True},
    }
    for title, options in cases.items():
        results = []
        for (name, clock), light in zip(CLOCKS.items(), cycle(scenes)):
            results.append(play(embedder, scenes[light], clock, **options))
            print(title, name, light, results[-1], file=sys.stderr)
        items, embedded, found = np.sum(results, axis=0)
        print(f"| {title} | {items:.0f} | {embedded / len(results):.0%} | {found:.0f} of {len(results)} |")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print_finding()
    print()
    print_playing()
