"""The daemon on cameras that each misbehave in their own way. None may cause an item, and each must still see a bag.

About seven minutes. It exits with 1 if a camera fails.
"""

import itertools
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgewatch.core.geometry import intersections, to_fractions
from tests.support.broker import mosquitto
from tests.support.daemon import Daemon, daemon
from tests.support.hall import BAG, SIZE_WH, hall_frames
from tests.support.relay import Relay, relay_to
from tests.support.streams import MediaServer, Playlist, mediamtx, write_clip

LEARNING_SECONDS, FAULTY_SECONDS, BAG_SECONDS = 200, 90, 180
LOGIN = ("viewer", "s3cret@#%/word")
_X265 = {"codec": "libx265"}


def losing(relay: Relay) -> None:
    chance = random.Random(0)
    relay.edit_rtp = lambda packet: None if chance.random() < 0.02 else packet


def garbling(relay: Relay) -> None:
    """As when a restreamer numbers packets afresh after it has lost one."""
    chance = random.Random(0)
    relay.edit_rtp = lambda packet: packet[:600] if len(packet) > 1200 and chance.random() < 0.02 else packet


def restamping(stamp: Callable[[int], int]) -> Callable[[Relay], None]:
    def begin(relay: Relay) -> None:
        relay.edit_rtp = lambda one: one[:4] + (stamp(int.from_bytes(one[4:8])) % 2**32).to_bytes(4) + one[8:]

    return begin


def stalling(relay: Relay) -> None:
    relay.silent = True


@dataclass
class Camera:
    encoding: dict[str, Any] = field(default_factory=dict)
    fault: Callable[[Relay], None] | None = None
    """Begins once the camera has learnt. A stall ends before the bag comes, and the others go on."""
    later: dict[str, Any] = field(default_factory=dict)
    """What changes in its encoding then."""


CAMERAS = {
    "Nothing wrong": Camera(),
    "B-frames": Camera({"b_frames": 2}),
    "Audio before the video": Camera({"audio_first": True}),
    "Key frames 2 minutes apart": Camera({"gop": 1200, "repeats": 30}),
    "Intra-refresh": Camera({"options": {"intra-refresh": "1"}}),
    "H.265, joined between key frames": Camera(_X265 | {"gop": 40}),
    "Portrait": Camera({"size_wh": (240, 480)}),
    "Very wide": Camera({"size_wh": (1280, 240)}),
    "H.264, 2% of packets lost": Camera(fault=losing),
    "H.265, 2% of packets lost": Camera(_X265, losing),
    "H.264, 2% of packets cut short": Camera(fault=garbling),
    "H.265, 2% of packets cut short": Camera(_X265, garbling),
    "Timestamps missing": Camera(fault=restamping(lambda _: 0)),
    "Timestamps jumping and wrapping": Camera(fault=restamping(lambda stamp: stamp + stamp // 10**5 * 10**9)),
    "A stall with the socket open": Camera(fault=stalling),
    "Size and pixel format change": Camera({"suffix": "ts"}, later={"size_wh": (720, 480), "pix_fmt": "yuv422p"}),
}


def clip(path: Path, frames: list[np.ndarray], size_wh=SIZE_WH, repeats=1, suffix="mp4", **encoding: Any) -> Path:
    scaled = [cv2.resize(frame, size_wh, interpolation=cv2.INTER_AREA) for frame in frames]
    return write_clip(path.with_suffix(f".{suffix}"), scaled * repeats, **encoding)


@contextmanager
def filming(
    server: MediaServer, folder: Path, name: str, camera: Camera
) -> Iterator[tuple[Relay, Playlist, list[Path]]]:
    """Its relay, what it plays, and what it is to play later: the same hall, and then the bag."""
    empty, with_bag = hall_frames()
    first = clip(folder / f"{name}-first", empty, **camera.encoding)
    later = camera.encoding | camera.later
    clips = [clip(folder / f"{name}-later", empty, **later), clip(folder / f"{name}-bag", with_bag, **later)]
    with server.publish(playlist := Playlist([first]), name, loop=False), relay_to(server.port) as relay:
        yield relay, playlist, clips


def found_bag(running: Daemon, name: str) -> bool:
    frames = (running.api.get(f"/api/items/{item['id']}").json()["frames"] for item in running.items(camera=name))
    return any(
        intersections(to_fractions(region["xyxy"], tuple(frame["size_wh"])), to_fractions(BAG, SIZE_WH)).any()
        for frame in itertools.chain.from_iterable(frames)
        for region in frame["regions"]
    )


def play(folder: Path) -> Iterator[tuple[str, int, float, bool]]:
    """Each camera's items before the bag, its samples while faulty, and whether the bag was found in its place."""
    with ExitStack() as stack:
        server, broker = stack.enter_context(mediamtx(folder, login=LOGIN)), stack.enter_context(mosquitto(folder))
        cameras = {f"camera{number}": camera for number, camera in enumerate(CAMERAS.values())}
        films = {name: stack.enter_context(filming(server, folder, name, camera)) for name, camera in cameras.items()}
        urls = {name: film[0].url(name).replace("://", f"://{':'.join(LOGIN)}@") for name, film in films.items()}
        settings = {"cameras": {name: {"source": url, "offline_after": 600} for name, url in urls.items()}}
        running = stack.enter_context(daemon(folder, settings | {"mqtt": broker.settings}))
        time.sleep(LEARNING_SECONDS)
        running.wait_for(
            lambda: not any(one["status"]["learning"] for one in running.api.get("/api/cameras").json()), "learning"
        )
        before = {name: running.metric("samples_total", camera=name) for name in cameras}
        for name, (relay, playlist, later) in films.items():
            playlist.append(later[0])
            if fault := cameras[name].fault:
                fault(relay)
        time.sleep(FAULTY_SECONDS)
        items = {name: len(running.items(camera=name)) for name in cameras}
        samples = {name: running.metric("samples_total", camera=name) - before[name] for name in cameras}
        for relay, playlist, later in films.values():
            relay.silent = False
            playlist.append(later[1])
        deadline = time.monotonic() + BAG_SECONDS
        while time.monotonic() < deadline and not all(found_bag(running, name) for name in cameras):
            time.sleep(5)
        assert "s3cret" not in running.log and "Traceback" not in running.log
        for title, name in zip(CAMERAS, cameras, strict=True):
            yield title, items[name], samples[name], found_bag(running, name)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        results = list(play(Path(folder)))
    print(f"| Camera | Samples in {FAULTY_SECONDS} s | False items | Bag found in its place |\n|---|---|---|---|")
    for title, items, samples, found in results:
        print(f"| {title} | {samples:.0f} | {items} | {'Yes' if found else 'No'} |")
    return int(any(items or not found for _, items, _, found in results))


if __name__ == "__main__":
    sys.exit(main())
