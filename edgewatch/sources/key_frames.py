"""A live stream's key frames, which are held as packets once a newer sample has been taken."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import av
from av import VideoCodecContext

from edgewatch.core.types import Pixels, Size
from edgewatch.sources.damage import frame_alone
from edgewatch.sources.video_picture import VideoPicture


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

    def release(self) -> None:
        self._decoded = None

    def bgr(self, size_wh: Size | None = None) -> Pixels:
        return (self._decoded or _decoded_again(self)).bgr(size_wh)

    def luma(self, size_wh: Size) -> Pixels:
        return (self._decoded or _decoded_again(self)).luma(size_wh)


@lru_cache(maxsize=4)
def _decoded_again(picture: KeyFramePicture) -> VideoPicture:
    frame = frame_alone(picture.new_decoder(), picture.packet)
    assert frame is not None, "A new decoder has given this picture before."
    return VideoPicture(frame, picture.display)
