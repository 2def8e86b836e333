from datetime import timedelta
from fractions import Fraction

import av
import numpy as np
import pytest

from edgewatch.analysis.health.freezing import FreezeTest, Pulse
from edgewatch.analysis.health.look import SIZE
from edgewatch.sources.simulator import CarPark
from edgewatch.sources.video_picture import VideoPicture
from tests.support.novelty import utc

START, LIVELY = utc(2026, 6, 1, 12), list(range(30))


def stuck_seconds(pictures):
    """For a picture every 2 s."""
    test, stuck = FreezeTest(Pulse(), frozen_after=300), [False]
    for step, picture in enumerate(pictures):
        stuck.append(test.is_stuck(START + timedelta(seconds=2 * step), picture, was_frozen=stuck[-1]))
    return 2 * sum(stuck)


@pytest.mark.parametrize(
    ("seeds", "seconds"),
    [
        pytest.param([], 0, id="nothing"),
        pytest.param(LIVELY + [29] * 200, 390, id="stuck"),
        pytest.param(LIVELY + [27, 28, 29] * 100, 590, id="cycling"),
        pytest.param([0] * 400, 0, id="never seen to change"),
        pytest.param(np.repeat(LIVELY, 200), 0, id="a snapshot that is seldom renewed"),
        pytest.param(LIVELY + [None] * 200, 0, id="black"),
        pytest.param(LIVELY + [30] * 51 + [31] * 100, 90, id="a pause that ends by itself is learnt"),
    ],
)
def test_only_a_pause_that_is_unusual_for_the_camera_is_stuck(seeds, seconds):
    pictures = (
        np.zeros(9, np.uint8) if seed is None else np.random.default_rng(seed).integers(256, size=9, dtype=np.uint8)
        for seed in seeds
    )
    assert stuck_seconds(pictures) == seconds


def streamed(images, bit_rate):
    """The key frames of an H.264 stream."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.thread_count = *SIZE, "yuv420p", 1
    encoder.bit_rate, encoder.framerate, encoder.time_base, encoder.gop_size = bit_rate, 1, Fraction(1), 2
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency"}
    for second, image in enumerate(images):
        frame = av.VideoFrame.from_ndarray(image, "bgr24")
        frame.pts = second
        for packet in filter(lambda packet: packet.is_keyframe, encoder.encode(frame)):
            yield from (VideoPicture(decoded).luma(SIZE) for decoded in decoder.decode(packet))


def test_a_starved_stream_of_a_still_scene_is_not_frozen_and_a_stuck_sensor_is():
    still, noise = CarPark().render(START)[0].bgr(SIZE), np.random.default_rng(0).random((700, SIZE[0], 1)) < 0.2
    quiet = [still.clip(max=254) + noise[row : row + SIZE[1]] for row in range(500)]
    assert stuck_seconds(streamed(quiet, 5_000)) < 60
    assert stuck_seconds(streamed(quiet[:300], 50_000)) == 0
    assert stuck_seconds(streamed(quiet[:300] + quiet[300:301] * 600, 50_000)) >= 400
