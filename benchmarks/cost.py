"""The CPU time of a camera in the running daemon, against the plain build on the same stream at the same time."""

from collections.abc import Iterator
from typing import Any

from benchmarks.cameras import BUSY, CLIP_SECONDS, OTHER_KINDS, QUIET, CameraKind, published
from benchmarks.daemon import Camera, scratch, watching
from benchmarks.readers import core_shares, module, reading
from benchmarks.settled import own_model
from benchmarks.table import Row
from edgewatch.analysis.novelty.change import LONGEST_SKIP
from tests.support.broker import mosquitto

CAMERAS = 4
"""In each daemon. They share its fixed cost."""


def measure(kind: CameraKind, settings: dict[str, Any], seconds: float) -> tuple[float, float]:
    """The shares of a core, for one camera, of edgewatch and of the baseline."""
    with (
        scratch() as folder,
        mosquitto(folder) as broker,
        published(folder, [[kind]] * CAMERAS) as urls,
        reading(module("plain", next(iter(urls)), "detection" if settings else "novelty")) as plain,
        watching([Camera(url, kind, settings) for url in urls], broker) as running,
    ):
        baseline, own = core_shares([plain], [running.process], seconds)
    return own / CAMERAS, baseline


def rows() -> Iterator[Row]:
    # An unchanged picture is still embedded now and then, and a fair stretch holds one such time.
    quiet, busy = LONGEST_SKIP.total_seconds(), 2 * CLIP_SECONDS
    own_detector = {"look_for": ["person"], "detector": own_model()}
    cases = [
        ("novelty only, quiet", QUIET, {}, quiet, 6),
        ("novelty only, busy", BUSY, {}, busy, 3),
        ("stock detector, quiet", QUIET, {"look_for": ["car"]}, quiet, 10),
        ("its own model, busy", BUSY, own_detector, busy, 4),
        *((f"novelty only, busy, {title}", kind, {}, CLIP_SECONDS, None) for title, kind in OTHER_KINDS.items()),
    ]
    for title, kind, settings, seconds, target in cases:
        own, baseline = measure(kind, settings, seconds)
        result = f"{own:.2%} of a core: {baseline / own:.1f}x less than the baseline's {baseline:.1%}"
        yield Row(f"CPU a camera, {title}", result, *((f"{target}x", baseline / own >= target) if target else ()))
