"""`edgewatch replay` of a recorder's 1080p segments, from the command's start to its end."""

from collections.abc import Iterator

from benchmarks.cameras import BUSY, CLIP_SECONDS, QUIET, CameraKind, camera_clip
from benchmarks.daemon import scratch
from benchmarks.start import seconds_of
from benchmarks.table import Row

MINUTES, TARGET = 30, 50


def times_real_time(kind: CameraKind) -> float:
    with scratch() as folder:
        (segments := folder / "segments").mkdir()
        for second in range(0, 60 * MINUTES, CLIP_SECONDS):
            (segments / f"{1_700_000_000 + second}.mp4").symlink_to(camera_clip(kind))
        return 60 * MINUTES / seconds_of("replay", segments, "--camera", "camera", "--data-dir", folder / "data")


def rows() -> Iterator[Row]:
    for kind in (QUIET, BUSY):
        speed = times_real_time(kind)
        yield Row(f"`replay` of 1080p, {kind.scene}", f"{speed:.0f}x real time", f"{TARGET}x", speed >= TARGET)
