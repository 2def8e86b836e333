"""What one camera costs before any inference: edgewatch against OpenCV and ffmpeg, on one stream at one time.

Each reader is a process that writes a 640x360 BGR picture every 2 s. Linux only.
"""

import argparse
import asyncio
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from zoneinfo import ZoneInfo

import cv2

from benchmarks.cameras import CLIP_SECONDS, CameraKind, camera_clip, cpu_seconds
from edgewatch.sources import open_source, read_samples
from tests.support.processes import running, wait_until
from tests.support.streams import mediamtx

INTERVAL = 2.0
SIZE_WH = (640, 360)
STREAMS = {
    "1080p H.264, busy": CameraKind(),
    "1080p H.264, quiet": CameraKind(busy=False),
    "1080p H.265, busy": CameraKind(codec="libx265"),
    "1080p H.264, busy, key frame every 4 s": CameraKind(key_frame_seconds=4),
    "360p H.264 at 0.5 Mb/s, busy": CameraKind(width=640, height=360, bit_rate=500_000),
}


async def read_with_edgewatch(url: str) -> None:
    source = open_source(url, interval=INTERVAL, timezone=ZoneInfo("UTC"))
    while True:
        picture = (await source.next_sample()).picture
        picture.luma(SIZE_WH)  # For the change test, which the others do without.
        sys.stdout.buffer.write(picture.bgr(SIZE_WH).data)


def read_with_opencv(url: str) -> None:
    capture, due = cv2.VideoCapture(url), time.monotonic()
    while capture.grab():
        if time.monotonic() >= due:
            due += INTERVAL
            sys.stdout.buffer.write(cv2.resize(capture.retrieve()[1], SIZE_WH, interpolation=cv2.INTER_AREA).data)


def commands(url: str) -> dict[str, list[str]]:
    readers = {name: [sys.executable, "-u", "-m", __spec__.name, f"--{name}", url] for name in ("edgewatch", "opencv")}
    if shutil.which("ffmpeg"):
        scale = f"fps={1 / INTERVAL},scale={SIZE_WH[0]}:{SIZE_WH[1]}:flags=area"
        readers["ffmpeg"] = ["ffmpeg", "-v", "fatal", "-rtsp_transport", "tcp", "-i", url, "-vf", scale]
        readers["ffmpeg"] += ["-f", "rawvideo", "-pix_fmt", "bgr24", "-"]
    return readers


class Reader(threading.Thread):
    """Counts the pictures that a process writes."""

    def __init__(self, process: subprocess.Popen) -> None:
        super().__init__(daemon=True)
        self.process, self.samples = process, 0
        self.start()

    def run(self) -> None:
        while self.process.stdout.read(SIZE_WH[0] * SIZE_WH[1] * 3):
            self.samples += 1


def measure_live(url: str, seconds: float) -> dict[str, tuple[float, int]]:
    """Each reader's share of a core and its samples, once all have started up."""
    with ExitStack() as stack:
        readers = {
            name: Reader(stack.enter_context(running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)))
            for name, command in commands(url).items()
        }
        wait_until(lambda: all(reader.samples > 1 for reader in readers.values()), "every reader's first samples")
        before = {name: (cpu_seconds(reader.process.pid), reader.samples) for name, reader in readers.items()}
        time.sleep(seconds)
        return {
            name: ((cpu_seconds(reader.process.pid) - before[name][0]) / seconds, reader.samples - before[name][1])
            for name, reader in readers.items()
        }


def measure_recording(clip: Path, segments: int = 10) -> float:
    """Seconds of a recorder's segments read in one CPU second."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(segments):
            Path(folder, f"{1_700_000_000 + number * CLIP_SECONDS}.mp4").symlink_to(clip)
        start = time.process_time()
        for sample in read_samples(folder, interval=INTERVAL, timezone=ZoneInfo("UTC")):
            sample.picture.luma(SIZE_WH)
            sample.picture.bgr(SIZE_WH)
        return segments * CLIP_SECONDS / (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2 * CLIP_SECONDS, help="how long to measure each stream")
    parser.add_argument("--streams", type=int, default=len(STREAMS), help="measure only the first few")
    parser.add_argument("--edgewatch", metavar="URL", help=argparse.SUPPRESS)
    parser.add_argument("--opencv", metavar="URL", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.edgewatch:
        return asyncio.run(read_with_edgewatch(options.edgewatch))
    if options.opencv:
        return read_with_opencv(options.opencv)

    rows = []
    with tempfile.TemporaryDirectory() as folder, mediamtx(Path(folder)) as server:
        for title, kind in list(STREAMS.items())[: options.streams]:
            print(f"Measuring {title}", file=sys.stderr)
            with server.publish(camera_clip(kind)) as url:
                results = measure_live(url, options.seconds)
            own = results["edgewatch"][0]
            others = [results.get(name, (None,))[0] for name in ("opencv", "ffmpeg")]
            cells = [f"{share:.1%} ({share / own:.1f}x)" if share else "not installed" for share in others]
            samples = ", ".join(str(count) for _, count in results.values())
            rows.append([title, f"{own:.2%}", *cells, samples, f"{measure_recording(camera_clip(kind)):.0f}x"])
    header = ["Stream", "edgewatch", "OpenCV `grab()`", "ffmpeg `fps`", "Samples of each", "Recordings, x real time"]
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
    return None


if __name__ == "__main__":
    main()
