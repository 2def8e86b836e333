"""Streams that stand for real cameras, made from real footage, and the CPU time of whoever reads them."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from tests.support import needs
from tests.support.streams import write_clip

FPS = 25
CLIP_SECONDS = 12
NOISE_LEVELS = 3


@dataclass(frozen=True)
class CameraKind:
    busy: bool = True
    """People always walk about. Otherwise nothing moves but the noise."""
    codec: str = "libx264"
    width: int = 1920
    height: int = 1080
    bit_rate: int = 4_000_000
    key_frame_seconds: int = 2


def camera_clip(kind: CameraKind) -> Path:
    """A clip to publish in a loop with `tests.support.streams.mediamtx`. Encoded once and then kept."""
    folder = Path(tempfile.gettempdir(), "edgewatch-benchmarks")
    folder.mkdir(exist_ok=True)
    path = folder / f"{'-'.join(map(str, astuple(kind)))}.mp4"
    if not path.exists():
        rate = dict.fromkeys(("b", "maxrate", "bufsize"), str(kind.bit_rate))
        unfinished = path.with_suffix(f".{os.getpid()}.mp4")
        write_clip(unfinished, _frames(kind), fps=FPS, gop=FPS * kind.key_frame_seconds, codec=kind.codec, options=rate)
        unfinished.replace(path)
    return path


def cpu_seconds(pid: int) -> float:
    """User and system time of all the threads of a running process, on Linux."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _frames(kind: CameraKind) -> Iterator[np.ndarray]:
    rng, margin = np.random.default_rng(0), 64
    noise = rng.normal(0, NOISE_LEVELS, (kind.height + margin, kind.width + margin, 1)).astype(np.int8).repeat(3, 2)
    for image in itertools.islice(_scene(kind.busy), FPS * CLIP_SECONDS):
        x, y = rng.integers(margin, size=2)
        scaled = cv2.resize(image, (kind.width, kind.height), interpolation=cv2.INTER_CUBIC)
        yield cv2.add(scaled, noise[y : y + kind.height, x : x + kind.width], dtype=cv2.CV_8U)


def _scene(busy: bool) -> Iterator[np.ndarray]:
    if not busy:
        yield from itertools.repeat(cv2.imread(str(max(needs.footage("car-park").glob("*.jpg")))))
    with av.open(needs.footage("campus/campus.mp4")) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="bgr24")[72:504]  # From 4:3 to 16:9.
