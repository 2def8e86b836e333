"""A simulated camera's video, which is drawn and compressed only when a clip asks for it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from fractions import Fraction

import av
from av import VideoFrame

from edgewatch.core.geometry import Outline
from edgewatch.core.types import Clip, Packet, PendingClip, Picture
from edgewatch.sources.clips import clip_of
from edgewatch.sources.mp4 import Footage
from edgewatch.sources.simulator.drawing import SIZE_WH
from edgewatch.sources.simulator.scene import Scene
from edgewatch.sources.video_picture import Display

_FRAMES_A_SECOND = 5
_BT_601 = 6


def filmed_clip(scene: Scene, sample: datetime, start_offset: float, end_offset: float) -> PendingClip:
    """The scene's video around the time of a sample, at its natural speed however fast the camera's clock runs."""
    frames = range(math.ceil(start_offset * _FRAMES_A_SECOND), math.floor(end_offset * _FRAMES_A_SECOND) + 1)

    def write(masks: Sequence[Outline]) -> Clip | None:
        pictures = (scene.render(sample + timedelta(seconds=frame / _FRAMES_A_SECOND))[0] for frame in frames)
        return clip_of(Footage(list(_h264(pictures)), None, Display()), masks, -frames.start / _FRAMES_A_SECOND)

    return write


def _h264(pictures: Iterable[Picture]) -> Iterator[Packet]:
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height = SIZE_WH
    encoder.pix_fmt, encoder.colorspace = "yuv420p", _BT_601
    encoder.options = {"preset": "ultrafast", "crf": "26", "threads": "1"}
    encoder.time_base, encoder.framerate = Fraction(1, _FRAMES_A_SECOND), Fraction(_FRAMES_A_SECOND)
    packets = []
    for number, picture in enumerate(pictures):
        frame = VideoFrame.from_ndarray(picture.bgr(SIZE_WH), "bgr24").reformat(format="yuv420p", threads=1)
        frame.pts = number
        packets += encoder.encode(frame)
    for packet in packets + encoder.encode(None):
        yield Packet("h264", bytes(packet), (packet.pts or 0) / _FRAMES_A_SECOND, packet.is_keyframe)
