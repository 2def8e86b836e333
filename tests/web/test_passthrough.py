import asyncio

import pytest
from aiortc.mediastreams import MediaStreamError

from edgewatch.core.types import Packet
from edgewatch.web.passthrough import PassthroughTrack


def packet(number, seconds=None, codec="h264"):
    return Packet(codec, str(number).encode(), number / 25 if seconds is None else seconds, number % 20 == 0)


def received(offered, count):
    async def watch():
        track = PassthroughTrack()
        for each in offered:
            track.offer(each)
        await asyncio.sleep(0)
        return [await track.recv() for _ in range(count)]

    return asyncio.run(watch())


def test_video_starts_at_a_key_frame_and_is_untouched():
    assert [bytes(sent) for sent in received(map(packet, range(17, 23)), 3)] == [b"20", b"21", b"22"]


def test_a_slow_viewer_skips_to_a_recent_key_frame():
    numbers = [int(bytes(sent)) for sent in received(map(packet, range(1010)), 10)]
    assert numbers == list(range(1000, 1010))


def test_time_goes_on_when_the_cameras_clock_starts_again():
    sent = received([packet(0, 500.0), packet(1, 500.1), packet(20, 0.0), packet(21, 0.1)], 4)
    assert [each.pts for each in sent] == [3600, 12600, 16200, 25200]


@pytest.mark.parametrize("offered", [[packet(0, codec="hevc")], [packet(0), packet(3), packet(1)]], ids=["H.265", "B"])
def test_a_stream_that_browsers_cannot_play_ends_the_track(offered):
    with pytest.raises(MediaStreamError):
        received(offered, 1)
