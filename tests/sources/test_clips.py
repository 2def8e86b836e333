import io
import time
from zoneinfo import ZoneInfo

import av
import numpy as np
import pytest

from edgewatch.sources import clips, read_samples
from edgewatch.sources.mp4 import playable
from edgewatch.sources.video_picture import Display, VideoPicture
from tests.support.http_camera import http_camera
from tests.support.streams import frame_number, numbered_frames, write_clip

LOWER_HALF = [(0, 0.5), (1, 0.5), (1, 1), (0, 1)]


def played(mp4):
    """The codec, and each frame with its time."""
    assert mp4.index(b"moov") < mp4.index(b"mdat")
    with av.open(io.BytesIO(mp4)) as container:
        frames = [(frame.time, VideoPicture(frame)) for frame in container.decode(video=0)]
        return container.streams[0].codec_context.name, frames


def sample_at(path, seconds):
    return list(read_samples(str(path), interval=1, timezone=ZoneInfo("UTC")))[seconds]


@pytest.mark.parametrize(
    ("name", "options", "codec"),
    [
        ("a.mp4", {}, "h264"),
        ("b.ts", {"b_frames": 3}, "h264"),
        ("open.mkv", {"b_frames": 2, "options": {"x264-params": "open-gop=1"}}, "h264"),
        ("raw.h264", {}, "h264"),
        ("a.mp4", {"codec": "libx265", "b_frames": 2}, "hevc"),
        ("a.avi", {"codec": "mjpeg"}, "h264"),
        ("a.mp4", {"codec": "mpeg4", "options": {"qmax": "3"}}, "h264"),
    ],
)
def test_a_recordings_clip_shows_the_right_frames_at_the_right_times(tmp_path, name, options, codec):
    clip = sample_at(write_clip(tmp_path / name, numbered_frames(80), **options), 4).clip(-2, 2)([])
    assert (clip.start_offset, clip.end_offset) == pytest.approx((-2, 2), abs=0.35)
    assert played(clip.mp4)[0] == codec
    kind, frames = played(playable(clip.mp4, []))
    assert kind == "h264" and len(frames) > 36
    assert [10 * (4 + clip.start_offset + seconds) for seconds, _ in frames] == pytest.approx(
        [frame_number(picture) for _, picture in frames], abs=0.1
    )


def test_h264_is_not_encoded_again(tmp_path):
    sample = sample_at(write_clip(tmp_path / "a.mp4", numbered_frames(30)), 1)
    assert np.array_equal(played(sample.clip(0, 1)([]).mp4)[1][0][1].bgr(), sample.picture.bgr())


def test_masks_are_painted_when_it_is_written_and_when_it_is_served(tmp_path):
    pending = sample_at(write_clip(tmp_path / "a.mp4", numbered_frames(30)), 1).clip(-10, 10)
    for mp4 in (pending([LOWER_HALF]).mp4, playable(pending([]).mp4, [LOWER_HALF])):
        images = [picture.bgr() for _, picture in played(mp4)[1]]
        assert len(images) == 30
        assert all(image[98:].max() < 30 and image[40:90].mean() > 80 for image in images)


def test_a_turned_video_is_upright(tmp_path):
    stored = (np.rot90(image, -1) for image in numbered_frames(20))
    clip = sample_at(write_clip(tmp_path / "a.mp4", stored, rotation=90), 1).clip(-1, 1)([])
    assert frame_number(played(clip.mp4)[1][3][1]) == 3


def test_a_damaged_clip_is_refused():
    with pytest.raises(ValueError, match="not a clip"):
        playable(b"nothing", [])


def check_live_clip(camera, fps):
    camera.recover()
    sample = camera.take(3)[-1]
    pending = sample.clip(-1, 1)
    time.sleep(1.8)
    camera.run(camera.source.close())
    clip = pending([])
    numbers = [frame_number(picture) for _, picture in played(clip.mp4)[1]]
    assert numbers == sorted(set(numbers))
    assert numbers[0] < frame_number(sample.picture) - fps / 2 and frame_number(sample.picture) + fps / 4 < numbers[-1]
    assert clip.start_offset < -0.5 < 0.3 < clip.end_offset


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_an_rtsp_clip_has_the_seconds_before_and_after(tmp_path, server, watch, codec):
    with server.publish(write_clip(tmp_path / "a.mp4", numbered_frames(300), gop=5, codec=codec), codec) as url:
        check_live_clip(watch(url, interval=0.5), 10)


@pytest.mark.parametrize("what", ["mjpeg", "a.flv"])
def test_an_http_streams_clip(tmp_path, watch, what):
    write_clip(tmp_path / "a.flv", numbered_frames(200), gop=5)
    with http_camera(tmp_path) as web:
        check_live_clip(watch(f"http://{web.host}/open/{what}", interval=0.5), 10)


@pytest.mark.parametrize(("gop", "most"), [(50, 10e6), (10_000, clips.MAX_BUFFER_BYTES)])
def test_the_buffer_of_a_4_megabit_camera_is_bounded(tmp_path, gop, most):
    with av.open(write_clip(tmp_path / "a.mp4", numbered_frames(1))) as container:
        buffer = clips.PacketBuffer(container.streams[0])
    for number in range(25 * 60):
        packet = av.Packet(20_000)
        packet.is_keyframe = number % gop == 0
        buffer.push(packet, number / 25)
        if number % 49 == 0:
            assert buffer.clip(number / 25, Display(), -1000, 0).size <= most
