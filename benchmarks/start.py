"""How long a user waits for `--help`, and for a camera's first score once the models are cached."""

import subprocess
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.cameras import BUSY, INTERVAL, published
from benchmarks.daemon import scratch
from benchmarks.settled import give_references
from benchmarks.table import Row
from tests.support import needs
from tests.support.daemon import daemon

STARTS = 3


def seconds_of(*words: object) -> float:
    started = time.monotonic()
    subprocess.run([needs.EDGEWATCH, *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


def first_scores() -> Iterator[float]:
    """The starts are spread over the gap between two key frames, since the first sample waits for one."""
    with scratch() as folder, published(folder, [[BUSY]]) as began:
        [(url, first_key_frame)] = began.items()
        give_references(folder / "data", {"camera": BUSY})
        for number in range(STARTS):
            time.sleep((first_key_frame + INTERVAL * number / STARTS - time.time()) % INTERVAL)
            started, settings = time.monotonic(), {"cameras": {"camera": {"source": url}}, "inference": {}}
            with daemon(folder, settings, show_log=False) as running:
                running.wait_for(lambda: running.metric("distance") is not None, "the first score")
                yield time.monotonic() - started


def rows() -> Iterator[Row]:
    starts, helping = list(first_scores()), median(seconds_of("--help") for _ in range(5))
    yield Row("Start to first score", f"{min(starts):.1f} to {max(starts):.1f} s", "5 s", max(starts) <= 5)
    yield Row("`--help`", f"{helping:.2f} s", "0.3 s", helping <= 0.3)
