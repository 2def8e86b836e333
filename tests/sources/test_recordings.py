import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from PIL import Image

from edgewatch.errors import EdgewatchError
from edgewatch.sources import SourceEnded, count_samples, read_samples, recordings
from tests.support import needs
from tests.support.streams import frame_number, numbered_frames, write_clip

NOON = datetime(2023, 6, 13, 12, tzinfo=UTC)


def read(source, interval=1, **options):
    return list(read_samples(str(source), interval=interval, timezone=ZoneInfo("Europe/Berlin"), **options))


def seconds(samples):
    return [round((sample.time - NOON).total_seconds(), 3) for sample in samples]


def modified_at(path, offset):
    os.utime(path, (NOON.timestamp() + offset,) * 2)
    return path


def image(path, tags=None):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update(tags or {})
    Image.new("RGB", (8, 8)).save(path, exif=exif)
    return path


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("", None, "holds no images or videos"),
        ("absent", None, "There is no file or folder"),
        ("admin:hunter2@camera", None, "not a file, a folder or a URL"),
        ("a.mp4", b"", "not a video"),
        ("a.txt", b"hello", "not a video"),
        ("a.jpg", b"hello", "not an image"),
    ],
)
def test_nothing_to_read(tmp_path, name, content, why):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(EdgewatchError, match=why) as caught:
        read(tmp_path / name)
    assert "hunter2" not in str(caught.value)


def test_images_are_dated_by_name_then_exif_then_the_file(tmp_path):
    image(tmp_path / "a 2023-06-13_14-00-03.jpg", {0x9003: "2020:01:01 00:00:00"})
    image(tmp_path / "b.jpg", {0x9003: "2023:06:13 14:00:02", 0x9291: "5"})
    image(tmp_path / "c.jpg", {0x9003: "2023:06:13 05:00:01", 0x9011: "-07:00"})
    modified_at(image(tmp_path / "d.jpg", {0x9003: "0000:00:00 00:00:00"}), 0)
    samples = read(tmp_path, interval=60)
    assert seconds(samples) == [0, 1, 2.5, 3]
    assert [Path(sample.source).name[0] for sample in samples] == list("dcba")
    assert count_samples(str(tmp_path), interval=60) == 4


def test_numbered_images_keep_their_order_through_the_repeated_hour(tmp_path):
    for number, clock in enumerate(["01:50", "02:20", "02:50", "02:20", "02:50", "03:20"]):
        image(tmp_path / f"IMG_{number}.jpg", {0x9003: f"2023:10:29 {clock}:00"})
    samples = read(tmp_path)
    assert [sample.time - samples[0].time for sample in samples] == [timedelta(minutes=30 * n) for n in range(6)]


def test_videos_are_dated_by_name_then_container_then_end_at_the_files_time(tmp_path):
    created = {"creation_time": "2023-06-13T12:00:20Z"}
    write_clip(tmp_path / "20230613_140030.mp4", numbered_frames(20), metadata=created)
    write_clip(tmp_path / "b.mp4", numbered_frames(20), metadata=created)
    modified_at(write_clip(tmp_path / "c.mp4", numbered_frames(20)), 10)
    assert seconds(read(tmp_path)) == [8, 9, 20, 21, 30, 31]
    assert count_samples(str(tmp_path), interval=1) == 6


def test_undated_videos_copied_together_play_in_turn(tmp_path):
    for name in "abc":
        modified_at(write_clip(tmp_path / f"{name}.mp4", numbered_frames(20)), 6)
    samples = read(tmp_path)
    assert seconds(samples) == [0, 1, 2, 3, 4, 5]
    assert "".join(Path(sample.source).stem for sample in samples) == "aabbcc"


def test_the_interval_runs_on_across_a_recorders_segments(tmp_path):
    folder = tmp_path / "2023-06-13" / "12" / "drive"
    folder.mkdir(parents=True)
    for second in range(0, 12, 2):
        write_clip(folder / f"00.{second:02}.mp4", numbered_frames(20))
    assert seconds(read(tmp_path, interval=5)) == [0, 5, 10]


def test_overlapping_files_come_in_time_order(tmp_path):
    write_clip(tmp_path / "20230613_140000.mp4", numbered_frames(30))
    write_clip(tmp_path / "20230613_140001.5.mp4", numbered_frames(20))
    image(tmp_path / "20230613_140000.25.jpg")
    assert seconds(read(tmp_path)) == [0, 0.25, 1, 1.5, 2, 2.5]


def test_unreadable_files_are_reported_and_skipped(tmp_path):
    (tmp_path / "half.mp4").write_bytes(write_clip(tmp_path / "half.mp4", numbered_frames(20)).read_bytes()[:5000])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    with pytest.raises(EdgewatchError, match=r"Nothing in .* can be read"):
        read(tmp_path)
    image(tmp_path / "good.jpg")
    skipped = {}
    assert len(read(tmp_path, on_skip=lambda file, why: skipped.update({Path(file).name: why}))) == 1
    assert skipped.keys() == {"half.mp4", "empty.jpg", "gone.jpg"}
    assert "half-written" in skipped["half.mp4"]


def test_the_daemon_gets_every_sample_of_a_file_and_then_its_end(tmp_path, watch):
    camera = watch(write_clip(tmp_path / "a.mp4", numbered_frames(5)), interval=0.1)
    assert [frame_number(sample.picture) for sample in camera.take(5)] == list(range(5))
    with pytest.raises(SourceEnded):
        camera.take(1)


def test_a_real_clip_with_packed_b_frames():
    samples = read(needs.footage("clips/left-bag.avi"), interval=2)
    assert [(sample.time - samples[0].time).total_seconds() for sample in samples] == pytest.approx(
        range(0, 40, 2), abs=0.5
    )


def test_other_files_are_counted_by_kind_and_linked_folders_are_read_once(tmp_path):
    (card := tmp_path / "card").mkdir()
    (tmp_path / "elsewhere").mkdir()
    for name in ("card/a.jpg", "card/.b.jpg", "elsewhere/c.jpg"):
        image(tmp_path / name)
    for name in ("1.CR2", "2.CR2", "3.CR2", "README", ".DS_Store", "._a.jpg"):
        (card / name).touch()
    for name, target in {"more": "../elsewhere", "again": "../elsewhere", "self": ".", "up": ".."}.items():
        (card / name).symlink_to(target)
    said = []
    assert len(read(card, on_skip=lambda file, why: said.append(f"{Path(file).name} {why}"))) == 2
    assert [line.split(",")[0] for line in said] == [
        "1.CR2 and 2 more like it ends in .cr2",
        ".b.jpg is hidden",
        "README ends in no file type",
    ]


def test_hidden_folders_and_later_frames_are_counted(tmp_path):
    for name in (".trash/deep/a.jpg", "@eaDir/b.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        image(tmp_path / name)
    first, *later = (Image.new("L", (64, 48), level) for level in (0, 100, 200))
    for name, more in {"c.gif": later, "d.tif": later[:1], "e.gif": []}.items():
        first.save(tmp_path / name, save_all=True, append_images=more)
    said = []
    assert len(read(tmp_path, on_skip=lambda file, why: said.append(f"{Path(file).name} {why}"))) == 3
    assert said == [
        "a.jpg and 1 more like it is in a hidden or system folder.",
        "c.gif and 1 more like it has several frames, and only the first is read. That leaves out 3.",
    ]


def test_a_fall_back_to_file_dates_is_said_once(tmp_path, caplog):
    recordings._say_that_file_dates_are_used.cache_clear()
    image(tmp_path / "20230613_140000.jpg")
    read(tmp_path)
    assert not caplog.messages
    for name in "ab":
        image(tmp_path / f"{name}.jpg")
        read(tmp_path)
    assert ["file dates are used" in message for message in caplog.messages] == [True]
