"""How soon a rule on a typed word alerts in the daemon, and how much memory goes when the word does. Linux only."""

import asyncio
import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.sources.simulator.demo import SimulatedSource
from tests.support.campus import campus_picture
from tests.support.daemon import daemon

INTERVAL = 2
ARRIVED = "van-arrived"


class Campus(SimulatedSource):
    """The campus, whose van is painted over until a file appears in the daemon's folder."""

    def __init__(self, signal):
        self._signal, self._with_van = signal, campus_picture(220)
        image = self._with_van.bgr().copy()
        image[30:110, 640:768] = image[170:250, 560:688]
        self._empty = ArrayPicture(image)

    async def next_sample(self):
        await asyncio.sleep(INTERVAL)
        return Sample(utc_now(), self._with_van if self._signal.exists() else self._empty, "campus")


def sources():
    return {"campus": Campus(Path(sys.argv[1]).with_name(ARRIVED))}


@dataclass(frozen=True)
class Result:
    seconds: float
    """From the van's arrival, so with up to one interval of waiting for a sample."""
    freed_megabytes: float


def measure(folder: Path, show_log: bool = False) -> Result:
    settings = {"cameras": {"campus": {"source": "rtsp://127.0.0.1/unused", "interval": INTERVAL}}}
    with daemon(folder, settings, sources="benchmarks.word_rule:sources", show_log=show_log) as site:

        def megabytes():
            return int(Path(f"/proc/{site.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6

        rule = (
            site.api.post("/api/cameras/campus/rules", json={"name": "Van", "label": "van"}).raise_for_status().json()
        )
        site.wait_for(lambda: site.metric("objects", camera="campus", **{"class": "van"}) == 0, "a count of no vans")
        (folder / ARRIVED).touch()
        arrived = time.monotonic()
        site.wait_for(lambda: site.items(reason="rule"), "the alert")
        seconds, loaded = time.monotonic() - arrived, megabytes()

        site.api.delete(f"/api/rules/{rule['id']}").raise_for_status()
        site.api.patch("/api/cameras/campus/settings", json={"look_for": []}).raise_for_status()
        site.wait_for(lambda: megabytes() < loaded - 300, "the model to leave memory")
        site.wait_for_samples("campus", 2)
        return Result(seconds, loaded - megabytes())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        result = measure(Path(scratch), show_log=True)
    print(f"Alert after {result.seconds:.1f} s. Removing the word freed {result.freed_megabytes:.0f} MB.")
