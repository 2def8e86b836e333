import time
from concurrent.futures import ThreadPoolExecutor
from zoneinfo import ZoneInfo

import av
import pytest

from edgewatch.sources import bursts, read_samples
from tests.support.streams import frame_number, numbered_frames, write_clip


def samples_of(path, interval):
    return list(read_samples(str(path), interval=interval, timezone=ZoneInfo("UTC")))


def steps(sample, fps):
    """How many frames from the sample each neighbour is. Its offset must say the same."""
    burst = sample.burst()
    found = [frame_number(frame.picture) - frame_number(sample.picture) for frame in burst]
    assert [frame.offset_seconds * fps for frame in burst] == pytest.approx(found, abs=0.1)
    return found


@pytest.mark.parametrize("interval", [0.5, 1])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("keys.mp4", {"gop": 10}),
        ("one key.mp4", {"gop": 1000}),
        ("fast.mp4", {"gop": 29, "fps": 30}),
        ("b.mp4", {"gop": 1000, "b_frames": 3}),
        ("b.ts", {"gop": 30, "b_frames": 2, "fps": 30}),
        ("open.mp4", {"gop": 10, "b_frames": 2, "options": {"x264-params": "open-gop=1"}}),
        ("hevc.mp4", {"gop": 25, "b_frames": 2, "codec": "libx265"}),
        ("a.avi", {"codec": "mjpeg"}),
        ("b.avi", {"gop": 25, "codec": "mpeg4", "b_frames": 1, "options": {"qmax": "3"}}),
    ],
)
def test_every_sample_has_frames_a_tenth_and_a_fifth_of_a_second_away(tmp_path, name, options, interval):
    fps = options.get("fps", 10)
    samples = samples_of(write_clip(tmp_path / name, numbered_frames(3 * fps + 1), **options), interval)
    with ThreadPoolExecutor(2) as pool:  # After the file is closed, and from other threads.
        found = list(pool.map(lambda sample: [abs(step) / fps for step in steps(sample, fps)], samples))
    assert found[:-1] == [[0.1, 0.2]] * (len(samples) - 1)
    assert found[-1] in ([0.1], [0.1, 0.2])  # The clip's very last frame.


@pytest.mark.parametrize(("fps", "expected"), [(5, [1]), (2, [1]), (1, [])])
def test_slow_video_gives_the_nearest_frame_and_a_time_lapse_none(tmp_path, fps, expected):
    samples = samples_of(write_clip(tmp_path / "a.mp4", numbered_frames(12), fps=fps, gop=4), 1)
    assert [[abs(step) for step in steps(sample, fps)] for sample in samples] == [expected] * len(samples)


def test_a_variable_rate_gives_true_offsets(tmp_path):
    stamps = [0, 70, 130, 240, 300, 900]
    with (
        av.open(write_clip(tmp_path / "a.mkv", numbered_frames(6))) as steady,
        av.open(tmp_path / "b.mkv", "w") as uneven,
    ):
        stream = uneven.add_stream_from_template(steady.streams[0])
        for packet, stamp in zip(steady.demux(), stamps, strict=False):
            packet.pts, packet.dts, packet.stream = stamp, stamp, stream
            uneven.mux(packet)
    burst = samples_of(tmp_path / "b.mkv", 2)[0].burst()
    assert len(burst) == 2
    assert all(round(1000 * frame.offset_seconds) == stamps[frame_number(frame.picture)] for frame in burst)


def test_nothing_is_decoded_until_it_is_asked_for(tmp_path, monkeypatch):
    decoded, decode = [], bursts.clean_frames
    monkeypatch.setattr(bursts, "clean_frames", lambda *given: decoded.append(given[1]) or decode(*given))
    samples = samples_of(write_clip(tmp_path / "a.mp4", numbered_frames(60), gop=20), 2)
    assert not decoded
    assert len(samples[1].burst.packets) < 10
    assert steps(samples[1], 10) == [1, 2]
    assert len(decoded) == 3  # Two frames and the end: the sample's own decoder carries on.


def test_a_busy_camera_decodes_no_key_frame_twice(tmp_path, monkeypatch):
    decoded, decode = [], bursts.clean_frames
    monkeypatch.setattr(bursts, "clean_frames", lambda *given: decoded.append(given[1]) or decode(*given))
    path = write_clip(tmp_path / "a.mp4", numbered_frames(80), gop=20)
    assert [steps(sample, 10) for sample in read_samples(str(path), interval=2, timezone=ZoneInfo("UTC"))] == [
        [1, 2]
    ] * 4
    assert [packet.is_keyframe for packet in decoded if packet].count(True) == 1


@pytest.mark.parametrize("gop", [10, 100])
def test_a_live_stream(tmp_path, server, watch, gop):
    with server.publish(write_clip(tmp_path / "a.mp4", numbered_frames(200), gop=gop), f"burst{gop}") as url:
        camera = watch(url, interval=1)
        camera.recover()
        samples = camera.take(3)
        time.sleep(0.5)
    assert [[abs(step) for step in steps(sample, 10)] for sample in samples] == [[1, 2]] * 3
