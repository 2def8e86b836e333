import asyncio
import os
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from edgewatch.config import CameraSettings
from edgewatch.core.pictures import encode_jpeg
from edgewatch.sources import SourceError, following, open_camera, opening
from tests.support.streams import frame_number, numbered_frames, write_clip

FRAMES = list(numbered_frames(30))


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(following, "_FINISHED_AFTER_SECONDS", 0.1)
    monkeypatch.setattr(following, "_LOOK_EVERY_SECONDS", 0.02)


@pytest.fixture
def follow():
    """Opens a folder, and gives a function that waits for its next sample."""
    sources = []
    with asyncio.Runner() as runner:

        def opened(path, **settings):
            sources.append(open_camera(CameraSettings(source=str(path), follow=True, **settings), ZoneInfo("UTC")))
            return lambda: runner.run(sources[0].next_sample())

        yield opened
        runner.run(sources[0].close())


def save(path, number, modified=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_jpeg(FRAMES[number]))
    if modified:
        os.utime(path, (modified, modified))


def test_it_begins_at_the_newest_and_takes_each_new_image_once_it_is_whole(tmp_path, follow):
    for number in range(5):
        save(tmp_path / f"old/{number}.jpg", number, modified=1_700_000_000 + number)
    take = follow(tmp_path)
    assert [frame_number(take().picture) for _ in range(2)] == [3, 4]
    (tmp_path / "half.jpg").write_bytes(encode_jpeg(FRAMES[6])[:700])
    save(tmp_path / ".hidden/7.jpg", 7)
    save(tmp_path / "new/deep/5.jpg", 5)
    assert frame_number(take().picture) == 5
    save(tmp_path / "half.jpg", 6)
    assert frame_number(take().picture) == 6


def test_one_file_that_is_overwritten(tmp_path, follow, monkeypatch):
    monkeypatch.setattr(following, "_DAMAGED_AFTER_SECONDS", 0)
    take = follow(tmp_path)
    for number in range(3):
        save(tmp_path / "latest.jpg", number)
        assert frame_number(take().picture) == number


def test_one_cameras_segments_among_frigates_and_a_segment_that_grows(tmp_path, follow):
    def record(camera, name, frames):
        (folder := tmp_path / "2026-03-02" / "10" / camera).mkdir(parents=True, exist_ok=True)
        write_clip(tmp_path / ".cache.mp4", frames, fps=10, gop=10).replace(folder / name)

    record("gate", "00.00.mp4", FRAMES[5:])
    record("yard", "00.00.mp4", FRAMES[:10])
    take = follow(tmp_path / "*/*/yard", interval=1)
    samples = [take()]
    record("yard", "00.00.mp4", FRAMES[:20])
    samples.append(take())
    record("yard", "00.02.mp4", FRAMES[20:])
    samples.append(take())
    assert [frame_number(sample.picture) for sample in samples] == [0, 10, 20]
    assert [sample.time for sample in samples] == [datetime(2026, 3, 2, 10, 0, s, tzinfo=UTC) for s in range(3)]


def test_a_missing_folder_and_a_silent_recorder_are_outages_that_end(tmp_path, follow, monkeypatch):
    monkeypatch.setattr(opening, "TIMEOUT_SECONDS", 0.2)
    take = follow(tmp_path / "share", offline_after=0)
    with pytest.raises(SourceError, match="Cannot follow the folder"):
        take()
    for number in range(2):
        save(tmp_path / f"share/{number}.jpg", number)
        assert frame_number(take().picture) == number
        with pytest.raises(SourceError, match="No image or video has been written"):
            take()


def test_a_backlog_is_read_however_long_it_has_waited(tmp_path, follow, monkeypatch):
    save(tmp_path / "0.jpg", 0, modified=1_700_000_000)
    take = follow(tmp_path)
    take()
    late, clock = tmp_path / ".late", following.monotonic
    for number in range(1, 5):
        save(late / f"{number}.jpg", number, modified=1_700_000_000 + number)
    late.rename(tmp_path / "late")
    assert frame_number(take().picture) == 1
    monkeypatch.setattr(following, "monotonic", lambda: clock() + 1000)
    assert [frame_number(take().picture) for _ in range(3)] == [2, 3, 4]
