"""From a sample's packet to its far alert at the broker, while the pictures of 8 cameras all keep changing."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.cameras import CLIP_SECONDS, INTERVAL, QUIET, CameraKind, published
from benchmarks.daemon import Camera, alert_times, scratch, watching
from benchmarks.table import Row
from tests.support.broker import mosquitto

CAMERAS = 8
THINGS, THINGS_SECONDS = CameraKind("quiet-things"), 2 * CLIP_SECONDS
QUIET_CLIPS = 3
"""While the daemon starts."""


def row(title: str, *, second_look: bool) -> Row:
    with (
        scratch() as folder,
        mosquitto(folder) as broker,
        broker.subscribed() as inbox,
        published(folder, [[QUIET] * QUIET_CLIPS + [THINGS]] * CAMERAS) as began,
        watching([Camera(url, THINGS, {"items_per_day": 1000}) for url in began], broker, second_look=second_look),
    ):
        time.sleep(max(began.values()) + QUIET_CLIPS * CLIP_SECONDS + THINGS_SECONDS + INTERVAL - time.time())
        delays = [1000 * (heard - received) for _, received, heard in alert_times(inbox, "far")]
    median, p95 = np.percentile(delays, [50, 95])
    result = f"p95 {p95:.0f} ms, median {median:.0f} ms, of {len(delays)} alerts"
    return Row(title, result, "p95 500 ms", p95 <= 500)


def rows() -> Iterator[Row]:
    yield row(f"Packet received to far alert at the broker, {CAMERAS} cameras", second_look=True)
    yield row("The same with `second_look: false`", second_look=False)
