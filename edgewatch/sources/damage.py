"""Telling a damaged picture from a clean one. H.264's decoder flags nearly all. H.265's and Pillow's mostly do not."""

import re
from contextlib import suppress
from typing import Any

import av
import numpy as np
from av import VideoCodecContext, VideoFrame
from numpy.typing import NDArray

from edgewatch.sources.ffmpeg_log import captured_log, messages
from edgewatch.sources.packets import packet_of

# Making every error fatal would refuse cameras whose private metadata is malformed.
_BROKEN_H265_SLICE = re.compile(r"undecodable NALU: [12]?\d\b|Could not find ref|cu_qp_delta|CABAC_MAX_BIN")
_BROKEN_JPEG = re.compile("overread|error (count|[ad]c|y=)")


class DamagedError(Exception):
    """The decoder has met data that is broken or missing."""


def clean_frames(context: VideoCodecContext, packet: "av.Packet[Any] | None") -> list[VideoFrame]:
    """None drains the decoder."""
    with captured_log() as log:
        try:
            frames = context.decode(packet)
        except av.FFmpegError:
            raise DamagedError from None
    if any(frame.is_corrupt for frame in frames) or _BROKEN_H265_SLICE.search(messages(log)):
        raise DamagedError
    if context.name == "hevc" and any(map(_is_unfinished, frames)):
        raise DamagedError
    return frames


def frame_alone(context: VideoCodecContext, packet: "av.Packet[Any]") -> VideoFrame | None:
    """The picture of one packet, with no other before or after it."""
    try:
        # With B-frames the decoder holds a picture back until it is drained.
        return next(iter(clean_frames(context, packet) + clean_frames(context, None)), None)
    finally:
        context.flush_buffers()


def is_short_jpeg(data: bytes) -> bool:
    context = av.CodecContext.create("mjpeg", "r")
    with captured_log() as log, suppress(av.FFmpegError):
        context.decode(packet_of(data))
    return _BROKEN_JPEG.search(messages(log)) is not None


def _is_unfinished(frame: VideoFrame) -> bool:
    """Damage often ends a slice early. A blank buffer leaves the rest at zero, a green that no scene can give."""
    return bool(probes := chroma_probes(frame)) and not np.bitwise_or(*probes).all()


def chroma_probes(frame: VideoFrame) -> list[NDArray[Any]]:
    """Views of one sample in each of the smallest blocks that can be left out."""
    return [plane_of(frame, index)[::8, ::8] for index in (1, 2)] if len(frame.planes) == 3 else []


def bits_of(frame: VideoFrame) -> int:
    return frame.format.components[0].bits


def plane_of(frame: VideoFrame, index: int) -> NDArray[Any]:
    plane, kind = frame.planes[index], np.uint8 if bits_of(frame) <= 8 else np.uint16
    return np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)[:, : plane.width]
