"""How soon a rule on a typed word alerts in the daemon. It also waits for the model to go when the word does."""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.inference import word_model
from edgewatch.sources.simulator.demo import SimulatedSource
from tests.support.campus import campus_picture
from tests.support.daemon import daemon

INTERVAL = 2
ARRIVED, MODELS_IN_MEMORY = "van-arrived", "word-models"


class Campus(SimulatedSource):
    """The campus, whose van is painted over until a file appears in the daemon's folder."""

    def __init__(self, signal):
        self._signal, self._with_van = signal, campus_picture(220)
        image = self._with_van.bgr().copy()
        image[30:110, 640:768] = image[170:250, 560:688]
        self._empty = ArrayPicture(image)

    async def next_sample(self):
        await asyncio.sleep(INTERVAL)
        self._signal.with_name(MODELS_IN_MEMORY).write_text(str(len(word_model._in_use)))
        return Sample(utc_now(), self._with_van if self._signal.exists() else self._empty, "campus")


def sources():
    return {"campus": Campus(Path(sys.argv[1]).with_name(ARRIVED))}


def seconds_to_alert(folder: Path, show_log: bool = False) -> float:
    """From the van's arrival, so with up to one interval of waiting for a sample."""
    settings = {"cameras": {"campus": {"source": "rtsp://127.0.0.1/unused", "interval": INTERVAL}}}
    with daemon(folder, settings, sources="benchmarks.word_rule:sources", show_log=show_log) as site:
        rule = (
            site.api.post("/api/cameras/campus/rules", json={"name": "Van", "label": "van"}).raise_for_status().json()
        )
        site.wait_for(lambda: site.metric("objects", camera="campus", **{"class": "van"}) == 0, "a count of no vans")
        assert not site.items(reason="rule"), "it alerted with no van"
        (folder / ARRIVED).touch()
        arrived = time.monotonic()
        site.wait_for(lambda: site.items(reason="rule"), "the alert")
        seconds = time.monotonic() - arrived

        site.api.delete(f"/api/rules/{rule['id']}").raise_for_status()
        site.api.patch("/api/cameras/campus/settings", json={"look_for": []}).raise_for_status()
        site.wait_for(lambda: (folder / MODELS_IN_MEMORY).read_text() == "0", "the model to leave memory", 60)
        return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(f"Alert after {seconds_to_alert(Path(scratch)):.1f} s.")
