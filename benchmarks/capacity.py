"""Many cameras with full references on two cores, a quarter of them busy. The streams' server shares those cores."""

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

STREAMS = [BUSY] * 2 + [QUIET] * 6
COUNTS = (64, 48, 40, 32)
"""The first is the target. Each is tried only if those before it were late."""
SECONDS = LONGEST_SKIP.total_seconds() + 2 * INTERVAL
RUNS, ON_TIME_SHARE = 3, 0.99


def own_gigabytes(pid: int) -> float:
    """Resident, apart from mapped files."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e9


def measure(count: int) -> tuple[float, float, float]:
    """The share of samples that were on time, the cores in use, and the most memory in GB."""
    with scratch() as folder, mosquitto(folder) as broker, published(folder, [[kind] for kind in STREAMS]) as urls:
        cameras = [Camera(url, kind) for url, kind in zip(urls, STREAMS, strict=True)] * (count // len(STREAMS))
        with watching(cameras, broker) as running:
            before, started, gigabytes, shares = metrics(running), time.monotonic(), 0.0, []
            while time.monotonic() - started < SECONDS - INTERVAL / 2:
                shares += core_shares([], [running.process], INTERVAL)
                gigabytes = max(gigabytes, own_gigabytes(running.process.pid))
            seconds, done = time.monotonic() - started, metrics(running) - before
    due = max(count * round(seconds / INTERVAL), done["samples_total"])
    on_time = done["stage_duration_seconds_bucket", str(INTERVAL), "total"] / due
    return on_time, sum(shares) / len(shares), gigabytes


def rows() -> Iterator[Row]:
    for count in COUNTS:
        runs = [measure(count)]
        while len(runs) < RUNS and runs[-1][0] >= ON_TIME_SHARE:
            runs.append(measure(count))
        on_time, cores, gigabytes = zip(*runs, strict=True)
        kept_up, most, has_target = min(on_time) >= ON_TIME_SHARE, max(gigabytes), count == COUNTS[0]
        result = f"{', '.join(f'{share:.1%}' for share in on_time)}, using up to {max(cores):.2f} cores"
        targets = [(f"{ON_TIME_SHARE:.0%} in {RUNS} runs", kept_up), ("2 GB", most <= 2)] if has_target else [(), ()]
        yield Row(f"{count} cameras on 2 cores: samples on time", result, *targets[0])
        yield Row("The same: memory apart from mapped files", f"{most:.2f} GB", *targets[1])
        if kept_up:
            return
