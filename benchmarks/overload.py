"""Rule alerts while 12 busy cameras ask more of the stock detector than two cores can give."""

import time
from collections.abc import Iterator

from benchmarks.cameras import BUSY, CLIP_SECONDS, DOG_SECONDS, INTERVAL, CameraKind, published
from benchmarks.daemon import Camera, alert_times, metrics, scratch, watching
from benchmarks.table import Row
from tests.support.broker import mosquitto

DOG = CameraKind("dog")
STREAMS, CAMERAS_A_BUSY_STREAM = [DOG, DOG, BUSY, BUSY], 5
VISITS = 4
"""To each camera that has a rule."""


def rows() -> Iterator[Row]:
    with (
        scratch() as folder,
        mosquitto(folder) as broker,
        broker.subscribed() as inbox,
        published(folder, [[kind] for kind in STREAMS]) as began,
    ):
        urls = list(began)
        cameras = [Camera(url, DOG, {"rules": [{"name": "dog", "label": "dog"}]}) for url in urls[:2]]
        cameras += [Camera(url, BUSY, {"look_for": ["person"]}) for url in urls[2:]] * CAMERAS_A_BUSY_STREAM
        with watching(cameras, broker) as running:
            before, started = metrics(running), time.time()
            time.sleep((VISITS + 0.5) * CLIP_SECONDS)
            done, alerts = metrics(running) - before, list(alert_times(inbox, "rule"))

    delays = []
    for number, url in enumerate(urls[:2]):
        first = started + (began[url] + DOG_SECONDS[0] - started) % CLIP_SECONDS
        heard = [heard for camera, _, heard in alerts if camera == f"camera-{number}"]
        for came in (first + visit * CLIP_SECONDS for visit in range(VISITS)):
            delays += [moment - came for moment in heard if 0 < moment - came < CLIP_SECONDS][:1]
    detection = done["stage_duration_seconds_sum", "detect"] / done["stage_duration_seconds_count", "detect"]
    limit, slowest = INTERVAL + detection, max(delays, default=float("inf"))
    yield Row(
        f"{len(cameras)} busy cameras on the stock detector, two with rules: from arrival to alert",
        f"{len(delays)} of {2 * VISITS} alerted, the slowest in {slowest:.1f} s",
        f"All, within an interval and a detection: {limit:.1f} s",
        len(delays) == 2 * VISITS and slowest <= limit,
    )
    scored = done["samples_total"] / (done["samples_total"] + done["samples_dropped_total"])
    yield Row("The same: samples scored for novelty", f"{scored:.0%}")
