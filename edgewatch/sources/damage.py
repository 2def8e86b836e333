"""Telling a damaged picture from a clean one. H.264's decoder flags them. H.265's and Pillow's mostly do not."""

import re
from collections.abc import Callable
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
_BOTTOM_ROWS, _ORDINARY_CHANGE = 8, 4.0
_START_CODE, _JUNK = b"\0\0\1", bytes(range(255, 3, -1))
_PADDING, _LEFT_OVER_BYTES = b"\0\3", 32

_Decode = Callable[["av.Packet[Any]"], VideoFrame | None]


class DamagedError(Exception):
    pass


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


def is_short_jpeg(data: bytes) -> bool:
    context = av.CodecContext.create("mjpeg", "r")
    with captured_log() as log, suppress(av.FFmpegError):
        context.decode(packet_of(data))
    return _BROKEN_JPEG.search(messages(log)) is not None


def _is_unfinished(frame: VideoFrame) -> bool:
    """Damage often ends a slice early. A new decoder leaves the rest at zero, a green that no scene can give."""
    return len(frame.planes) == 3 and not (_plane(frame, 1)[::8, ::8] | _plane(frame, 2)[::8, ::8]).all()


class FitTest:
    """A whole H.265 key frame's data ends just where its picture does. After damage, it mostly does not."""

    def __init__(self, extradata: bytes | None) -> None:
        self._length_bytes = (extradata[21] & 3) + 1 if extradata and len(extradata) > 22 and extradata[0] else 0
        """MP4 and its kin put a length before each unit, in place of a start code."""
        self._bottom: NDArray[np.float32] | None = None
        self._has_fitted = False
        """Until then, data that is left over may be the encoder's padding."""

    def fits(self, packet: "av.Packet[Any]", frame: VideoFrame, decode: _Decode) -> bool:
        """It takes two more decodings, so only a picture whose bottom has changed is tried. Damage runs down to it."""
        luma, before = _plane(frame, 0), self._bottom
        bottom = luma[-_BOTTOM_ROWS:].mean(axis=0, dtype=np.float32) / np.float32(2 ** (_bits(frame) - 8))
        if before is not None and before.shape == bottom.shape and np.abs(bottom - before).mean() <= _ORDINARY_CHANGE:
            self._bottom = bottom
            return True

        def is_altered_by(edit: Callable[[bytes], bytes]) -> bool:
            try:
                again = decode(packet_of(self._with_slices_edited(bytes(packet), edit)))
            except DamagedError:
                return True
            planes = range(len(frame.planes))
            return again is None or not all(np.array_equal(_plane(again, n), _plane(frame, n)) for n in planes)

        if is_altered_by(lambda data: data + _JUNK):
            return False
        self._bottom = bottom
        ends_there = is_altered_by(lambda data: data.rstrip(_PADDING)[:-_LEFT_OVER_BYTES] or data[:3])
        self._has_fitted |= ends_there
        return ends_there or not self._has_fitted

    def _with_slices_edited(self, data: bytes, edit: Callable[[bytes], bytes]) -> bytes:
        if not (size := self._length_bytes):
            return _START_CODE.join(edit(unit) if _is_slice(unit) else unit for unit in data.split(_START_CODE))
        units, at = [], 0
        while at < len(data):
            end = at + size + int.from_bytes(data[at : at + size])
            unit, at = data[at + size : end], end
            units.append((edit(unit) if _is_slice(unit) else unit)[: 256**size - 1])
        return b"".join(len(unit).to_bytes(size) + unit for unit in units)


def _bits(frame: VideoFrame) -> int:
    return frame.format.components[0].bits


def _is_slice(unit: bytes) -> bool:
    return len(unit) > 2 and unit[0] >> 1 < 32


def _plane(frame: VideoFrame, index: int) -> NDArray[Any]:
    plane, kind = frame.planes[index], np.uint8 if _bits(frame) <= 8 else np.uint16
    return np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)[:, : plane.width]
