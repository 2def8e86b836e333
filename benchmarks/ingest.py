"""What one camera costs before any inference: edgewatch against OpenCV and ffmpeg, on one stream at one time.

Each reader is a process that makes a 640x360 BGR picture every 2 s.
"""

import asyncio
import sys
from collections.abc import Iterator
from zoneinfo import ZoneInfo

from benchmarks.cameras import BUSY, CLIP_SECONDS, INTERVAL, OTHER_KINDS, CameraKind, published
from benchmarks.daemon import scratch
from benchmarks.plain import INGEST_WH
from benchmarks.readers import core_shares, module, reading
from benchmarks.table import Row
from edgewatch.sources import open_source
from tests.support import needs

STREAMS = {"1080p H.264": BUSY, **OTHER_KINDS, "1080p H.264, key frame every 4 s": CameraKind(key_frame_seconds=4)}
TARGET = 5


async def read_with_edgewatch(url: str) -> None:
    source = open_source(url, interval=INTERVAL, timezone=ZoneInfo("UTC"))
    while True:
        picture = (await source.next_sample()).picture
        picture.luma(INGEST_WH)  # For the change test, which the others do without.
        picture.bgr(INGEST_WH)
        print(flush=True)


def measure(kind: CameraKind, seconds: float = CLIP_SECONDS) -> list[float]:
    """The shares of a core of edgewatch, OpenCV and ffmpeg."""
    (width, height), ffmpeg = INGEST_WH, [needs.program("ffmpeg"), "-v", "fatal", "-rtsp_transport", "tcp", "-i"]
    output = ["-vf", f"fps={1 / INTERVAL},scale={width}:{height}:flags=area", "-f", "rawvideo", "-pix_fmt", "bgr24"]
    with (
        scratch() as folder,
        published(folder, [[kind]]) as [url],
        reading(module("ingest", url)) as own,
        reading(module("plain", url, "ingest")) as opencv,
        reading([*ffmpeg, url, *output, "-"], width * height * 3) as filtered,
    ):
        return core_shares([own, opencv, filtered], [], seconds)


def rows() -> Iterator[Row]:
    for title, kind in STREAMS.items():
        own, opencv, ffmpeg = measure(kind)
        result = f"{own:.2%} of a core: {opencv / own:.1f}x less than `grab()`, {ffmpeg / own:.1f}x less than ffmpeg"
        target = (f"{TARGET}x", min(opencv, ffmpeg) / own >= TARGET) if kind == BUSY else ()
        yield Row(f"Ingest, {title}", result, *target)


if __name__ == "__main__":
    asyncio.run(read_with_edgewatch(sys.argv[1]))
