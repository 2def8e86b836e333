import av
import numpy as np
import pytest

from edgewatch.sources.cadence import Cadence
from edgewatch.sources.video_file import probe_video, sample_video
from tests.support.streams import frame_number, numbered_frames, write_clip


def sampled(path, interval):
    return [(seconds, frame_number(picture)) for seconds, picture, _ in sample_video(path, Cadence(interval, 0))]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("key frames.mp4", {"gop": 10}),
        ("12:00.mp4", {"gop": 1000}),
        ("b.mp4", {"gop": 1000, "b_frames": 3}),
        ("b.mkv", {"gop": 10, "b_frames": 2}),
        ("b.ts", {"gop": 25, "b_frames": 2}),
        ("open.mp4", {"gop": 25, "b_frames": 2, "options": {"x264-params": "open-gop=1"}}),
        ("refresh.mp4", {"gop": 10, "options": {"intra-refresh": "1"}}),
        ("refresh fast.mp4", {"gop": 4, "options": {"intra-refresh": "1"}}),
        ("hevc.mp4", {"gop": 25, "b_frames": 2, "codec": "libx265"}),
        ("untimed.h264", {"gop": 25}),
        ("a.avi", {"codec": "mjpeg"}),
        ("b.avi", {"gop": 25, "codec": "mpeg4", "b_frames": 1, "options": {"qmax": "3"}}),
        ("a.webm", {"gop": 25, "codec": "libvpx-vp9", "options": {"deadline": "realtime", "b": "2M"}}),
        ("audio.mp4", {"audio_first": True}),
    ],
)
def test_a_whole_picture_each_interval(tmp_path, name, options):
    path = write_clip(tmp_path / name, numbered_frames(61), **options)
    times, numbers = zip(*sampled(path, 1), strict=True)
    assert times == pytest.approx(range(7), abs=0.25)
    assert numbers == pytest.approx([10 * seconds for seconds in times], abs=1.01)
    assert probe_video(path)[1] == pytest.approx(6.1, abs=0.25)


def test_an_interval_shorter_than_a_frame_gives_every_frame_once(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered_frames(25), b_frames=2)
    assert [number for _, number in sampled(path, 0.01)] == list(range(25))


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_rotation_metadata(tmp_path, degrees):
    stored = (np.rot90(image, -degrees // 90) for image in numbered_frames(21))
    path = write_clip(tmp_path / "a.mp4", stored, gop=20, rotation=degrees)
    assert [number for _, number in sampled(path, 1)] == [0, 10, 20]
    assert next(sample_video(path, Cadence(1, due=1)))[1].size_wh == (320, 192)


def test_timestamps_that_start_again_carry_on(tmp_path):
    part = write_clip(tmp_path / "part.ts", numbered_frames(40)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    times, numbers = zip(*sampled(tmp_path / "joined.ts", 1), strict=True)
    assert times == pytest.approx(range(8), abs=0.25)
    assert numbers == (0, 10, 20, 30) * 2


@pytest.mark.parametrize(("name", "codec", "sei"), [("a.h264", "libx264", b"\6"), ("a.hevc", "libx265", b"\x4e\1")])
def test_a_cameras_malformed_private_metadata_does_no_harm(tmp_path, name, codec, sei):
    path = write_clip(tmp_path / name, numbered_frames(21), codec=codec, gop=20)
    with av.open(path) as container:
        packets = [bytes(packet) for packet in container.demux() if packet.size]
    path.write_bytes(b"".join(b"\0\0\0\1" + sei + b"\xe5\x40too short\x80" + packet for packet in packets))
    assert [number for _, number in sampled(path, 1)] == [0, 10, 20]


def test_a_damaged_stretch_of_h264_is_left_out(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered_frames(60), gop=20)
    with av.open(path) as container:
        packet = list(container.demux())[20]
        data, middle = bytearray(path.read_bytes()), packet.pos + packet.size // 2
    data[middle : middle + 500] = bytes(500)
    path.write_bytes(data)
    assert [number for _, number in sampled(path, 1)] == [0, 10, 40, 50]
