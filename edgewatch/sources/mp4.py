"""Writing a stretch of a camera's packets as an MP4 that a browser plays and seeks in."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import av
import numpy as np
from av import VideoCodecContext, VideoFrame, VideoStream
from av.container import OutputContainer

from edgewatch.core.geometry import Outline
from edgewatch.core.masks import masked
from edgewatch.core.pictures import fit_within
from edgewatch.core.types import Packet
from edgewatch.sources.packets import packet_of
from edgewatch.sources.video_picture import Display, VideoPicture

_RATE = 90_000
_TICK = Fraction(1, _RATE)
_REMUXED_CODECS, _PLAYABLE_FORMATS = ("h264", "hevc"), ("yuv420p", "yuvj420p")
_LONGEST_SIDE, _SHORTEST_FRAME_SECONDS = 1280, 0.075
_ENCODER = {"preset": "ultrafast", "crf": "27", "g": "20", "threads": "1"}


@dataclass(frozen=True)
class Footage:
    """Packets from a key frame on, with what it takes to show them."""

    packets: Sequence[Packet]
    extradata: bytes | None
    display: Display

    def mp4(self, masks: Sequence[Outline]) -> bytes | None:
        """The packets as they are where that will do, else decoded and painted. None if no picture can be decoded."""
        if (first := next(self._pictures(), None)) is None:
            return None
        is_playable = self.packets[0].codec in _REMUXED_CODECS and first.frame.format.name in _PLAYABLE_FORMATS
        if masks or not is_playable or self.display != Display():
            return _encoded(self._pictures(), masks)
        return self._remuxed(first.frame)

    def _stamped(self) -> Iterator["av.Packet[Any]"]:
        """Cameras' decoding times cannot be trusted, so they are made from the times of showing."""
        shown = np.round((np.array([packet.seconds for packet in self.packets]) - self.packets[0].seconds) * _RATE)
        order = np.argsort(shown, kind="stable")
        steps = np.arange(len(shown))
        rising = np.maximum.accumulate(shown[order] - steps) + steps
        shown[order] = rising
        decoded = rising - (rising - shown).max()
        lengths = np.diff(rising, append=2 * rising[-1] - rising[-2] if len(rising) > 1 else _RATE)
        for packet, pts, dts, length in zip(self.packets, shown, decoded, lengths, strict=True):
            stamped = packet_of(packet.data)
            stamped.pts, stamped.dts, stamped.duration = int(pts), int(dts), int(length)
            stamped.time_base, stamped.is_keyframe = _TICK, packet.is_keyframe
            yield stamped

    def _pictures(self) -> Iterator[VideoPicture]:
        decoder = cast(VideoCodecContext, av.CodecContext.create(codec := self.packets[0].codec, "r"))
        decoder.thread_count = 1
        if codec not in _REMUXED_CODECS:  # Those carry their parameters in their key frames.
            decoder.extradata = self.extradata
        return _decoded(decoder, self._stamped(), self.display)

    def _remuxed(self, first: VideoFrame) -> bytes:
        with _written(written := io.BytesIO()) as output:
            stream = output.add_mux_stream(self.packets[0].codec, width=first.width, height=first.height)
            stream.time_base = _TICK
            for packet in self._stamped():
                packet.stream = stream
                output.mux(packet)
        return written.getvalue()


def playable(mp4: bytes, masks: Sequence[Outline]) -> bytes:
    """A stored clip as H.264, with these masks painted. Raises `ValueError` if it is damaged."""
    try:
        with av.open(io.BytesIO(mp4), "r", "mp4") as container:
            stream = container.streams.video[0]
            if not masks and stream.codec_context.name == "h264":
                return mp4
            stream.codec_context.thread_count = 1
            return _encoded(_decoded(stream.codec_context, container.demux(stream), Display()), masks)
    except (av.FFmpegError, IndexError):
        raise ValueError("not a clip") from None


def _decoded(
    decoder: VideoCodecContext, packets: Iterable["av.Packet[Any]"], display: Display
) -> Iterator[VideoPicture]:
    """A damaged stretch is shown as well as it can be, as a player would."""
    for packet in (*packets, None):
        with suppress(av.FFmpegError):
            yield from (VideoPicture(frame, display) for frame in decoder.decode(packet))


def _encoded(pictures: Iterable[VideoPicture], masks: Sequence[Outline]) -> bytes:
    """The pictures' stamps must be in `_TICK`."""
    stream: VideoStream | None = None
    latest = -np.inf
    with _written(written := io.BytesIO()) as output:
        for picture in pictures:
            if (picture.stamp - latest) / _RATE < _SHORTEST_FRAME_SECONDS:
                continue
            if stream is None:
                stream = output.add_stream("libx264", 10, _ENCODER, time_base=_TICK)
                stream.width, stream.height = (max(2, side & ~1) for side in fit_within(picture.size_wh, _LONGEST_SIDE))
                stream.codec_context.time_base, stream.codec_context.colorspace = _TICK, 6  # swscale's own BT.601.
            frame = VideoFrame.from_ndarray(masked(picture, masks).bgr((stream.width, stream.height)), "bgr24")
            frame.pts, frame.time_base, latest = picture.stamp, _TICK, picture.stamp
            output.mux(stream.encode(frame.reformat(format="yuv420p", threads=1)))
        if stream is None:
            raise ValueError("not a clip")
        output.mux(stream.encode(None))
    return written.getvalue()


@contextmanager
def _written(target: io.BytesIO) -> Iterator[OutputContainer]:
    """The index goes first, so that playing can begin at once. FFmpeg needs a real file to move it there."""
    with TemporaryDirectory() as folder:
        with av.open(path := Path(folder, "clip.mp4"), "w", options={"movflags": "+faststart"}) as output:
            yield output
        target.write(path.read_bytes())
