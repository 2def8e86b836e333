"""Rule alerts while 12 cameras ask more of the stock detector than two cores can give."""

import time
from collections.abc import Iterator

from benchmarks.cameras import BUSY, CLIP_SECONDS, DOG_SECONDS, INTERVAL, CameraKind, published
from benchmarks.daemon import Camera, alert_times, metrics, scratch, watching
from benchmarks.table import Row
from tests.support.broker import mosquitto

CAMERAS_A_BUSY_STREAM = 5
VISITS = 3
"""To each camera that has a rule."""


def measure(scene: str) -> Row:
    """`scene` is what the cameras with a rule see between the visits."""
    dog = CameraKind(f"{scene}-dog")
    with (
        scratch() as folder,
        mosquitto(folder) as broker,
        broker.subscribed() as inbox,
        published(folder, [[dog], [dog], [BUSY], [BUSY]]) as began,
    ):
        urls = list(began)
        cameras = [Camera(url, dog, {"rules": [{"name": "dog", "label": "dog"}]}) for url in urls[:2]]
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
    scored = done["samples_total"] / (done["samples_total"] + done["samples_dropped_total"])
    return Row(
        f"{len(cameras)} cameras on the stock detector: arrival to rule alert on two {scene} ones",
        f"{len(delays)} of {2 * VISITS} alerted, the slowest in {slowest:.1f} s. {scored:.0%} of samples scored",
        f"All, in an interval and a detection: {limit:.1f} s",
        len(delays) == 2 * VISITS and slowest <= limit,
    )


def rows() -> Iterator[Row]:
    return map(measure, ("quiet", "busy"))
