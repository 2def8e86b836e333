"""The CPU time of a camera in the running daemon, against the plain build on the same stream at the same time."""

from collections.abc import Iterator
from typing import Any

from benchmarks.cameras import BUSY, OTHER_KINDS, QUIET, CameraKind, published
from benchmarks.daemon import Camera, metrics, scratch, watching
from benchmarks.readers import core_shares, module, reading
from benchmarks.recall import plain_recall, stock_recall
from benchmarks.settled import own_model
from benchmarks.table import Row
from edgewatch.analysis.novelty.change import LONGEST_SKIP
from tests.support.broker import mosquitto

CAMERAS = 4
"""In each daemon. They share its fixed cost."""
SECONDS = LONGEST_SKIP.total_seconds()
"""An unchanged picture is still embedded now and then, and a fair stretch holds one such time."""
_STOCK = {"look_for": ["person"]}
_DETECTOR_SIZES = (320, 384, 448, 512, 640, 800)


def measure(kind: CameraKind, settings: dict[str, Any], **inference: Any) -> tuple[float, float]:
    """The shares of a core, for one camera, of edgewatch and of the baseline."""
    # Two cores cannot run the stock detector on every sample of four busy cameras beside the baseline.
    cameras = 2 if kind == BUSY and settings == _STOCK else CAMERAS
    with (
        scratch() as folder,
        mosquitto(folder) as broker,
        published(folder, [[kind]] * cameras) as urls,
        reading(module("plain", next(iter(urls)), "detection" if settings else "novelty")) as plain,
        watching([Camera(url, kind, settings) for url in urls], broker, **inference) as running,
    ):
        before = metrics(running)
        baseline, own = core_shares([plain], [running.process], SECONDS)
        dropped = (metrics(running) - before)["detector_dropped_total"]
        assert dropped <= 1, f"The detector passed over {dropped} samples, which would flatter the figure."
    return own / cameras, baseline


def rows() -> Iterator[Row]:
    wanted = plain_recall()
    size, recall = next((size, found) for size in _DETECTOR_SIZES if (found := stock_recall(size)) >= wanted)
    at_equal_recall = f"at a size of {size}, which finds {recall:.1%} of the people to the baseline's {wanted:.1%}"
    at_default = f"at its default size, which finds {stock_recall(_DETECTOR_SIZES[-1]):.1%}"
    cases = [
        ("1080p, quiet", QUIET, {}, {}, 10),
        ("1080p, busy", BUSY, {}, {}, 6),
        *((f"{title}, busy", kind, {}, {}, 2.5 if kind.height == 360 else None) for title, kind in OTHER_KINDS.items()),
        (f"busy, stock detector {at_equal_recall}", BUSY, _STOCK, {"detector_size": size}, 3),
        (f"busy, stock detector {at_default}", BUSY, _STOCK, {}, None),
        ("quiet, stock detector", QUIET, {"look_for": ["car"]}, {}, 10),
        ("busy, its own model", BUSY, _STOCK | {"detector": own_model()}, {}, 4),
    ]
    for title, kind, settings, inference, target in cases:
        own, baseline = measure(kind, settings, **inference)
        result = f"{own:.2%} of a core: {baseline / own:.1f}x less than the baseline's {baseline:.1%}"
        yield Row(f"CPU a camera, {title}", result, *((f"{target}x", baseline / own >= target) if target else ()))
