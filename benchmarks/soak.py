"""Two hours of the real daemon with reconnects, viewers, reviews, searches and retraining. Linux only.

`python -m benchmarks.soak` exits with 1 if memory, threads or descriptors grew between the second quarter of the run
and the last.
"""

import argparse
import asyncio
import itertools
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, redirect_stdout, suppress
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError

from benchmarks.cameras import cpu_seconds
from edgewatch.sources.simulator import CarPark
from tests.support.broker import mosquitto
from tests.support.cable import Cable, cable_to
from tests.support.daemon import Daemon, daemon
from tests.support.learning import fixed_detector
from tests.support.receivers import SECRET, webhook
from tests.support.streams import mediamtx, write_clip
from tests.support.teaching import PARK, SITE, daytimes, edgewatch, labelled_frames, write_config

SIZE_WH, FPS = (480, 272), 2
QUARTERS = 4
ALLOWED_GROWTH = {"Memory, MB": 1.05, "Threads": 1.1, "Descriptors": 1.1}
STALL_SECONDS = 12
"""Longer than the daemon waits for a silent camera."""


def car_park(busy: bool) -> Iterator[np.ndarray]:
    """A minute with sensor noise. In the busy one, other cars stand there every ten seconds."""
    scene, rng = CarPark(), np.random.default_rng(0)
    times = daytimes([0]) if busy else daytimes([0], [12]) * 6
    for image in (scene.render(moment)[0].bgr(SIZE_WH) for moment in times):
        for _ in range(10 * FPS):
            yield cv2.add(image, rng.normal(0, 2, image.shape).astype(np.int8), dtype=cv2.CV_8U)


def usage(pid: int) -> dict[str, float]:
    """Memory leaves out mapped files, which the kernel can take back."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {
        "Memory, MB": int(status["RssAnon"].split()[0]) / 1024,
        "Threads": int(status["Threads"]),
        "Descriptors": len(list(Path(f"/proc/{pid}/fd").iterdir())),
    }


class Soak:
    def __init__(self, running: Daemon, cables: dict[str, Cable]) -> None:
        self.running, self.cables = running, cables
        self.done: Counter[str] = Counter()
        self.readings: list[dict[str, float]] = []
        self._random, self._cut_order = random.Random(0), itertools.cycle(cables.values())

    async def run(self, seconds: float, reconnects: int) -> None:
        async def spread(step: Callable[[int], Awaitable[None]], times: int, start: float = 0.0) -> None:
            for number in range(times):
                await asyncio.sleep(began + (number + start) * seconds / times - time.monotonic())
                tasks.create_task(step(number))

        began = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(spread(self.read_usage, round(seconds / 5)))
            tasks.create_task(spread(self.cut_a_cable, reconnects))
            tasks.create_task(spread(self.watch, round(seconds / 15)))
            tasks.create_task(spread(self.review, round(seconds / 20)))
            tasks.create_task(spread(self.look_back, round(seconds / 90)))
            tasks.create_task(spread(self.retrain, 2, start=0.02))

    async def ask(self, method: str, path: str, **options: Any) -> Any:
        answer = await asyncio.to_thread(self.running.api.request, method, path, **options)
        if answer.status_code in (404, 409):  # A camera has no picture, or another review came first.
            return None
        return answer.raise_for_status().json() if "json" in answer.headers["content-type"] else answer.content

    async def read_usage(self, number: int) -> None:
        self.readings.append(usage(self.running.process.pid))
        if number % 12 == 0:
            print(f"minute {number // 12}: {self.readings[-1]} {dict(self.done)}", file=sys.stderr, flush=True)
        if number % 3 == 0:
            await self.ask("GET", "/metrics")

    async def cut_a_cable(self, number: int) -> None:
        cable, stalls = next(self._cut_order), number % 11 == 0
        cable.fault = "silent" if stalls else "closed"
        await asyncio.sleep(STALL_SECONDS if stalls else 0.7)
        cable.fault = None

    async def watch(self, _: int) -> None:
        camera = f"/api/cameras/{self._random.choice(list(self.cables))}"
        connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        receiver, frames = connection.addTransceiver("video", "recvonly").receiver, 0
        await connection.setLocalDescription(await connection.createOffer())
        answer = await self.ask("POST", f"{camera}/webrtc", json={"sdp": connection.localDescription.sdp})
        await connection.setRemoteDescription(RTCSessionDescription(answer["sdp"], "answer"))
        with suppress(TimeoutError, MediaStreamError):
            async with asyncio.timeout(self._random.uniform(5, 40)):
                while await receiver.track.recv():
                    if (frames := frames + 1) % (4 * FPS) == 0:
                        await self.ask("GET", f"{camera}/live")
                        await self.ask("GET", f"{camera}/picture")
        await connection.close()
        self.done["viewers"] += 1
        self.done["viewers who got video"] += frames > 0

    async def review(self, number: int) -> None:
        await self.ask("POST", f"/api/cameras/{self._random.choice(list(self.cables)[1:])}/capture")
        for item in (await self.ask("GET", "/api/items", params={"limit": 3}))["items"]:
            await self.ask("GET", f"/api/items/{item['id']}")
            self.done["clips"] += bool(await self.ask("GET", f"/api/items/{item['id']}/clip"))
            if item["frame_id"]:
                await self.ask("GET", f"/api/frames/{item['frame_id']}/image")
            kind = self._random.choice(["nothing", "normal"])
            if verdict := await self.ask("POST", f"/api/items/{item['id']}/verdict", json={"kind": kind}):
                self.done["verdicts"] += 1
                if number % 5 == 0:
                    await self.ask("POST", f"/api/verdicts/{verdict['id']}/undo")

    async def look_back(self, _: int) -> None:
        await self.ask("GET", "/api/history/timeline", params={"camera": self._random.choice(list(self.cables))})
        await self.ask("GET", "/api/digest")
        self.done["searches"] += bool(await self.ask("GET", "/api/history/search", params={"words": "red car"}))

    async def retrain(self, _: int) -> None:
        training = await self.ask("POST", "/api/cameras/yard/training")
        while not training["ended_at"]:
            await asyncio.sleep(5)
            training = await self.ask("GET", "/api/cameras/yard/training")
        assert not training["error"], training["error"]
        self.done["retrainings"] += 1


def report(soak: Soak) -> bool:
    """Returns whether all was flat."""
    parts = np.array_split(np.array(soak.readings), QUARTERS)
    print("| Median | First quarter | Second | Third | Last | Most at any time |\n|---|---|---|---|---|---|")
    flat = True
    for name, allowed in ALLOWED_GROWTH.items():
        medians = [median(reading[name] for reading in part) for part in parts]
        most = max(reading[name] for reading in soak.readings)
        print(f"| {name} |", " | ".join(f"{value:.0f}" for value in [*medians, most]), "|")
        flat &= medians[-1] <= allowed * medians[1]
    return flat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=120)
    parser.add_argument("--cameras", type=int, default=16)
    parser.add_argument("--reconnects", type=int, default=1024)
    options = parser.parse_args()
    with redirect_stdout(sys.stderr), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="soak-")))
        fixed_detector(folder / "stock", car=(0, 0, 0.1, 0.1))
        write_config(folder, **PARK)
        labels = labelled_frames(folder, CarPark(), daytimes(range(-7, -2), (9, 14)), ["car"])
        edgewatch(folder, "labels", "import", labels)

        server, broker = stack.enter_context(mediamtx(folder)), stack.enter_context(mosquitto(folder))
        urls = {}
        for name in ("quiet", "busy"):
            clip = write_clip(folder / f"{name}.mp4", car_park(name == "busy"), fps=FPS, gop=2 * FPS)
            urls[name] = stack.enter_context(server.publish(clip, name))
        names = ["yard", *(f"camera-{number}" for number in range(1, options.cameras))]
        cables = {
            name: stack.enter_context(cable_to(urls["quiet" if number % 4 else "busy"]))
            for number, name in enumerate(names)
        }
        cameras: dict[str, dict[str, Any]] = {name: {"source": cable.url} for name, cable in cables.items()}
        cameras["yard"] = PARK | cameras["yard"] | {"rules": [{"name": "Nearly full", "label": "car", "count": 6}]}
        settings = SITE | {"cameras": cameras, "mqtt": broker.settings | {"home_assistant": True}}
        hook = stack.enter_context(webhook())
        settings["notifications"] = {"hook": {"webhook": hook.url, "secret": SECRET}}
        running = stack.enter_context(daemon(folder, settings))
        for name in names:
            running.wait_for_samples(name, 1)

        soak, used, began = Soak(running, cables), cpu_seconds(running.process.pid), time.monotonic()
        asyncio.run(soak.run(60 * options.minutes, options.reconnects))
        share = (cpu_seconds(running.process.pid) - used) / (time.monotonic() - began)
        for name in names:
            running.wait_for_samples(name, 1)
        soak.done["samples"] = round(sum(running.metric("samples_total", camera=name) for name in names))
        log, soak.done["notifications"] = running.log, len(hook.messages)
    soak.done["reconnects"] = log.count("receiving pictures") - len(names)
    soak.done["tracebacks in the log"] = log.count("Traceback")
    if "Traceback" in log:
        print(log[log.index("Traceback") :][:5000], file=sys.stderr)
    flat = report(soak)
    print(f"\n{', '.join(f'{count} {name}' for name, count in soak.done.items())}; {share:.0%} of a core.")
    sys.exit(not flat or "Traceback" in log)


if __name__ == "__main__":
    main()
