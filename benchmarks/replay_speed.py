"""`edgewatch replay` of a recorder's 1080p segments and of 1080p snapshots, from the command's start to its end."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.cameras import BUSY, CLIP_SECONDS, QUIET, CameraKind, as_filmed, camera_clip, campus
from benchmarks.daemon import scratch
from benchmarks.start import seconds_of
from benchmarks.table import Row
from edgewatch.core.pictures import encode_jpeg

MINUTES, SNAPSHOTS, SNAPSHOT_SECONDS = 30, 1000, 60
_BEGINNING = 1_700_000_000


def write_segments(folder: Path, kind: CameraKind) -> None:
    for second in range(0, 60 * MINUTES, CLIP_SECONDS):
        (folder / f"{_BEGINNING + second}.mp4").symlink_to(camera_clip(kind))


def write_snapshots(folder: Path) -> None:
    """People have moved between any two, so none is skipped as unchanged."""
    for number, image in enumerate(as_filmed(islice(cycle(islice(campus(), 0, None, 7)), SNAPSHOTS), BUSY)):
        (folder / f"{_BEGINNING + number * SNAPSHOT_SECONDS}.jpg").write_bytes(encode_jpeg(image, 85))


def seconds_to_replay(kind: CameraKind | None) -> float:
    """With no kind of camera, it replays the snapshots."""
    with scratch() as folder:
        (footage := folder / "footage").mkdir()
        write_segments(footage, kind) if kind else write_snapshots(footage)
        return seconds_of("replay", footage, "--camera", "camera", "--data-dir", folder / "data")


def rows() -> Iterator[Row]:
    for kind, target in ((QUIET, None), (BUSY, 150)):
        speed = 60 * MINUTES / seconds_to_replay(kind)
        against = (f"{target}x", speed >= target) if target else ()
        yield Row(f"`replay` of 1080p video, {kind.scene}", f"{speed:.0f}x real time", *against)
    rate = SNAPSHOTS / seconds_to_replay(None)
    yield Row("`replay` of 1080p JPEGs, busy", f"{rate:.0f} a second", "40 a second", rate >= 40)
