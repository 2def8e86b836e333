"""64 cameras with full references on two cores, a quarter of them busy. The streams' server shares those cores."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cameras import BUSY, INTERVAL, QUIET, published
from benchmarks.daemon import Camera, metrics, scratch, watching
from benchmarks.readers import core_shares
from benchmarks.table import Row
from edgewatch.analysis.novelty.change import LONGEST_SKIP
from tests.support.broker import mosquitto

STREAMS, CAMERAS_A_STREAM = [BUSY] * 2 + [QUIET] * 6, 8
CAMERAS = len(STREAMS) * CAMERAS_A_STREAM
SECONDS = LONGEST_SKIP.total_seconds() + 2 * INTERVAL
RUNS = 3


def own_gigabytes(pid: int) -> float:
    """Resident, apart from mapped files."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e9


def measure() -> tuple[float, float, float]:
    """The share of samples that were on time, the cores in use, and the most memory in GB."""
    with scratch() as folder, mosquitto(folder) as broker, published(folder, [[kind] for kind in STREAMS]) as urls:
        cameras = [Camera(url, kind) for url, kind in zip(urls, STREAMS, strict=True)] * CAMERAS_A_STREAM
        with watching(cameras, broker) as running:
            before, started, gigabytes, shares = metrics(running), time.monotonic(), 0.0, []
            while time.monotonic() - started < SECONDS - INTERVAL / 2:
                shares += core_shares([], [running.process], INTERVAL)
                gigabytes = max(gigabytes, own_gigabytes(running.process.pid))
            seconds, done = time.monotonic() - started, metrics(running) - before
    due = max(CAMERAS * round(seconds / INTERVAL), done["samples_total"])
    on_time = done["stage_duration_seconds_bucket", str(INTERVAL), "total"] / due
    return on_time, sum(shares) / len(shares), gigabytes


def rows() -> Iterator[Row]:
    on_time, cores, gigabytes = zip(*(measure() for _ in range(RUNS)), strict=True)
    result = f"{', '.join(f'{share:.1%}' for share in on_time)}, using up to {max(cores):.2f} cores"
    yield Row(f"{CAMERAS} cameras on 2 cores: samples on time in {RUNS} runs", result, "99%", min(on_time) >= 0.99)
    yield Row("The same: memory apart from mapped files", f"{max(gigabytes):.2f} GB", "2 GB", max(gigabytes) <= 2)
