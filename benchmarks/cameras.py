"""Streams that stand for real cameras, made from real footage, and the CPU time of whoever reads them."""

import itertools
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from tests.support import needs
from tests.support.streams import mediamtx, write_clip

CACHE = Path(tempfile.gettempdir(), "edgewatch-benchmarks")
FPS = 25
INTERVAL = 2.0
CLIP_SECONDS = 12
NOISE_LEVELS = 3
CAMPUS_ROWS = slice(72, 504)
"""From 4:3 to 16:9."""
DOG_SECONDS = (1, 5)


@dataclass(frozen=True)
class CameraKind:
    scene: str = "busy"
    """One of `SCENES`."""
    codec: str = "libx264"
    width: int = 1920
    height: int = 1080
    bit_rate: int = 4_000_000
    key_frame_seconds: int = 2
    fps = FPS


BUSY, QUIET = CameraKind("busy"), CameraKind("quiet")
OTHER_KINDS = {
    "1080p H.265": CameraKind(codec="libx265"),
    "4K H.264": CameraKind(width=3840, height=2160, bit_rate=12_000_000),
    "360p H.264": CameraKind(width=640, height=360, bit_rate=500_000),
}


def camera_clip(kind: CameraKind) -> Path:
    """A clip to publish in a loop. Encoded once and then kept."""
    CACHE.mkdir(exist_ok=True)
    path = CACHE / f"{'-'.join(map(str, astuple(kind)))}.mp4"
    if not path.exists():
        rate = dict.fromkeys(("b", "maxrate", "bufsize"), str(kind.bit_rate))
        unfinished = path.with_suffix(f".{os.getpid()}.mp4")
        frames = as_filmed(itertools.islice(SCENES[kind.scene](), 0, None, FPS // kind.fps), kind)
        gop = kind.fps * kind.key_frame_seconds
        write_clip(unfinished, frames, fps=kind.fps, gop=gop, codec=kind.codec, options=rate)
        unfinished.replace(path)
    return path


@contextmanager
def published(folder: Path, streams: Sequence[Sequence[CameraKind]]) -> Iterator[dict[str, float]]:
    """Each stream plays its clips in a loop, out of step with the others. Gives each one's URL and starting time."""
    clips = [list(map(camera_clip, kinds)) for kinds in streams]
    phases, started = np.random.default_rng(0).uniform(0, INTERVAL, len(clips)), {}
    with mediamtx(folder) as server, ExitStack() as stack:
        first = time.monotonic() - phases.min()
        for number in np.argsort(phases):
            time.sleep(max(0, first + phases[number] - time.monotonic()))
            stack.enter_context(server.publish(clips[number], f"stream-{number}"))
            started[number] = time.time()
        yield {server.url(f"stream-{number}"): started[number] for number in range(len(clips))}


def cpu_seconds(pid: int) -> float:
    """Of a running process, its threads and its running children, on Linux."""
    own = time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid gives. /proc counts only in steps of 10 ms.
    listed = Path(f"/proc/{pid}/task/{pid}/children")
    return own + sum(cpu_seconds(int(child)) for child in listed.read_text().split())


def as_filmed(images: Iterator[np.ndarray], kind: CameraKind) -> Iterator[np.ndarray]:
    """At the camera's size, with sensor noise."""
    rng, margin = np.random.default_rng(0), 64
    noise = rng.normal(0, NOISE_LEVELS, (kind.height + margin, kind.width + margin, 1)).astype(np.int8).repeat(3, 2)
    for image in images:
        x, y = rng.integers(margin, size=2)
        scaled = cv2.resize(image, (kind.width, kind.height), interpolation=cv2.INTER_CUBIC)
        yield cv2.add(scaled, noise[y : y + kind.height, x : x + kind.width], dtype=cv2.CV_8U)


def campus() -> Iterator[np.ndarray]:
    with av.open(needs.footage("campus/campus.mp4")) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="bgr24")[CAMPUS_ROWS]


def car_park() -> np.ndarray:
    return cv2.imread(str(max(needs.footage("car-park").glob("*.jpg"))))


def cutouts() -> list[np.ndarray]:
    return [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(needs.footage("cutouts").glob("*.png"))]


def with_cutout(
    image: np.ndarray, cutout: np.ndarray, area: float, place_xy: Sequence[float], opacity: float = 1.0
) -> np.ndarray:
    """`area` is a share of the picture, and `place_xy` shares of the room that is left."""
    scale = (area * image[..., 0].size / (cutout[..., 3] > 127).sum()) ** 0.5
    small = cv2.resize(cutout, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    (rows, columns), result = small.shape[:2], image.copy()
    x, y = int(place_xy[0] * (image.shape[1] - columns)), int(place_xy[1] * (image.shape[0] - rows))
    place, alpha = result[y : y + rows, x : x + columns], small[..., 3:] * (opacity / 255)
    place[:] = np.rint(alpha * small[..., :3] + (1 - alpha) * place)
    return result


def _busy() -> Iterator[np.ndarray]:
    return itertools.islice(campus(), FPS * CLIP_SECONDS)


def _quiet() -> Iterator[np.ndarray]:
    return itertools.repeat(car_park(), FPS * CLIP_SECONDS)


def _with_dog(images: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    dog, (comes, goes) = cv2.imread(str(needs.footage("cutouts/49.png")), cv2.IMREAD_UNCHANGED), DOG_SECONDS
    for number, image in enumerate(images):
        yield with_cutout(image, dog, 0.04, (0.15, 0.9)) if comes <= number / FPS < goes else image


def _things() -> Iterator[np.ndarray]:
    """Far apart, or they would be taken for one thing that moves."""
    empty = car_park()
    for cutout, place in zip(cutouts()[7::9], itertools.product((0, 1, 0.5), (0.05, 0.95)), strict=True):
        for image in (with_cutout(empty, cutout, 0.008, place), empty):
            yield from itertools.repeat(image, int(FPS * INTERVAL))


SCENES = {
    "busy": _busy,
    "quiet": _quiet,
    "busy-dog": lambda: _with_dog(_busy()),
    "quiet-dog": lambda: _with_dog(_quiet()),
    "quiet-things": _things,
}
"""Each is named after the scene that it is made from."""
