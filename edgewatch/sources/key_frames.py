"""A live stream's key frames, which are held as packets once they have been looked at."""

from collections.abc import Callable
from functools import lru_cache
from time import monotonic
from typing import Any

import av
from av import VideoCodecContext

from edgewatch.core.types import Pixels, Sample, Size
from edgewatch.sources.bursts import Burst
from edgewatch.sources.damage import frame_alone
from edgewatch.sources.video_picture import VideoPicture

_WANTED_SECONDS = 30.0


class KeyFramePicture:
    """A picture that can give up its pixels, and is then decoded again in the rare case that they are needed.

    A camera remembers several earlier samples, and a packet is about a fifteenth of its picture.
    """

    def __init__(
        self, decoded: VideoPicture, packet: "av.Packet[Any]", new_decoder: Callable[[], VideoCodecContext]
    ) -> None:
        self.size_wh, self.display = decoded.size_wh, decoded.display
        self.packet, self.new_decoder = packet, new_decoder
        self._decoded: VideoPicture | None = decoded
        self.last_used = 0.0

    def release(self) -> None:
        self._decoded = None

    def bgr(self, size_wh: Size | None = None) -> Pixels:
        return self._use().bgr(size_wh)

    def luma(self, size_wh: Size) -> Pixels:
        return self._use().luma(size_wh)

    def _use(self) -> VideoPicture:
        self.last_used = monotonic()
        return self._decoded or _decoded_again(self)


class NewestSample:
    """It keeps its pixels until the next one only while a page or a detector has lately come back for them."""

    def __init__(self) -> None:
        self._sample: Sample | None = None
        self._finished = self._wanted_until = 0.0

    def replace(self, sample: Sample) -> None:
        if self._sample and isinstance(picture := self._sample.picture, KeyFramePicture):
            if picture.last_used > self._finished:
                self._wanted_until = picture.last_used + _WANTED_SECONDS
            picture.release()
        self._sample = sample

    def finish(self) -> None:
        """Say that whoever took it has done with it."""
        self._finished, sample = monotonic(), self._sample
        if sample and isinstance(sample.burst, Burst):
            sample.burst.resumed.clear()
        if sample and isinstance(sample.picture, KeyFramePicture) and self._finished > self._wanted_until:
            sample.picture.release()


@lru_cache(maxsize=4)
def _decoded_again(picture: KeyFramePicture) -> VideoPicture:
    frame = frame_alone(picture.new_decoder(), picture.packet)
    assert frame is not None, "A new decoder has given this picture before."
    return VideoPicture(frame, picture.display)
