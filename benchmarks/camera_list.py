"""A daemon with 200 cameras: how long the Cameras API, `/metrics` and a stop take.

The cameras are new, have default settings, and read eight streams of 360p, of which two are busy.
"""

import statistics
import time
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.cameras import OTHER_KINDS, CameraKind, published
from benchmarks.daemon import metrics, scratch
from benchmarks.readers import core_shares
from benchmarks.table import Row
from tests.support.broker import mosquitto
from tests.support.daemon import Daemon, daemon


class SubStream(CameraKind):
    """The rate that Frigate recommends for the stream that it detects in."""

    fps = 5


CAMERAS, REQUESTS = 200, 40
KINDS = [SubStream(width=640, height=360, bit_rate=200_000), OTHER_KINDS["360p H.264"]]
ROUTES = {"the Cameras API": "/api/cameras", "`/metrics`": "/metrics"}
ANSWER_SECONDS, STOP_SECONDS = 0.2, 2.0
_SAMPLES_TO_SETTLE = 3


def answer_seconds(running: Daemon, route: str) -> float:
    time.sleep(0.23)  # Out of step with the daemon's own beat.
    started = time.perf_counter()
    running.api.get(route).raise_for_status()
    return time.perf_counter() - started


def has_settled(running: Daemon, names: list[str]) -> bool:
    time.sleep(1)
    now = metrics(running)
    return all(now["samples_total", name] >= _SAMPLES_TO_SETTLE for name in names)


def rows() -> Iterator[Row]:
    for busy in KINDS:
        yield from rows_with(busy)


def rows_with(busy: CameraKind) -> Iterator[Row]:
    streams = [[busy]] * 2 + [[replace(busy, scene="quiet")]] * 6
    with scratch() as folder, mosquitto(folder) as broker, published(folder, streams) as urls:
        cameras = {f"camera-{n}": {"source": list(urls)[n % len(urls)]} for n in range(CAMERAS)}
        with daemon(folder, {"cameras": cameras, "inference": {}, "mqtt": broker.settings}, show_log=False) as running:
            running.wait_for(lambda: has_settled(running, list(cameras)), "the first samples", 600)
            (cores,) = core_shares([], [running.process], 4)
            yield Row(f"{CAMERAS} cameras of 360p at {busy.fps} fps: CPU of the daemon", f"{cores:.2f} cores")
            for name, route in ROUTES.items():
                took = [answer_seconds(running, route) for _ in range(REQUESTS)]
                p95 = statistics.quantiles(took, n=20, method="inclusive")[-1]
                result = f"p95 {p95:.2f} s, median {statistics.median(took):.2f} s, slowest {max(took):.2f} s"
                yield Row(f"The same: {name}", result, f"p95 {ANSWER_SECONDS} s", p95 <= ANSWER_SECONDS)
            started = time.perf_counter()
            running.process.terminate()
            running.process.wait()
            took_to_stop = time.perf_counter() - started
            is_clean = "Stopped." in running.log and "Traceback" not in running.log
    result = f"{took_to_stop:.1f} s" + ("" if is_clean else ", cut short")
    yield Row("The same: a stop", result, f"{STOP_SECONDS:.0f} s", is_clean and took_to_stop <= STOP_SECONDS)


if __name__ == "__main__":
    for row in rows():
        print(row.markdown("camera_list"), end="", flush=True)
