"""Making damage show that decoders pass over without a word.

Both H.264's and H.265's stop short of a damaged slice's end, and H.265's also reads past it.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import av
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from edgewatch.sources.damage import DamagedError, bits_of, chroma_probes, plane_of
from edgewatch.sources.packets import packet_of

_BOTTOM_ROWS, _ORDINARY_CHANGE = 8, 4.0
_START_CODE, _JUNK = b"\0\0\1", bytes(range(255, 3, -1))
_PADDING, _LEFT_OVER_BYTES = b"\0\3", 32
_STOPPER = b"\xff" * 2048
"""The arithmetic decoder soon sticks at the top of its range in this, which means an error or the slice's end."""
_MOST_HELD_FRAMES = 6

_Decode = Callable[["av.Packet[Any]"], VideoFrame | None]


class Slices:
    """Edits the picture data in a stream's packets."""

    def __init__(self, codec: str, extradata: bytes | None) -> None:
        self.is_h265 = codec == "hevc"
        at = 21 if self.is_h265 else 4
        self._length_bytes = (extradata[at] & 3) + 1 if extradata and len(extradata) > at + 1 and extradata[0] else 0
        """MP4 and its kin put a length before each unit, in place of a start code."""

    def edited(self, packet: "av.Packet[Any]", edit: Callable[[bytes], bytes]) -> "av.Packet[Any]":
        copy = packet_of(self._edited_data(bytes(packet), edit))
        copy.pts, copy.dts = packet.pts, packet.dts
        for side_data in packet.iter_sidedata():
            copy.set_sidedata(side_data)
        return copy

    def _edited_data(self, data: bytes, edit: Callable[[bytes], bytes]) -> bytes:
        if not (size := self._length_bytes):
            return _START_CODE.join(edit(unit) if self._is_slice(unit) else unit for unit in data.split(_START_CODE))
        units, at = [], 0
        while at < len(data):
            end = at + size + int.from_bytes(data[at : at + size])
            unit, at = data[at + size : end], end
            units.append((edit(unit) if self._is_slice(unit) else unit)[: 256**size - 1])
        return b"".join(len(unit).to_bytes(size) + unit for unit in units)

    def _is_slice(self, unit: bytes) -> bool:
        return len(unit) > 2 and (unit[0] >> 1 < 32 if self.is_h265 else unit[0] & 31 in (1, 5))


class RunTest:
    """For H.265 frames that are decoded in a row: damage leaves a picture unfinished, at no cost to a whole one."""

    def __init__(self, slices: Slices) -> None:
        self._slices = slices
        self._held: deque[VideoFrame] = deque()
        self._to_hold = 1

    def stoppered(self, packet: "av.Packet[Any]") -> "av.Packet[Any]":
        """Only a damaged slice is read beyond its end."""
        return packet if packet.is_discard else self._slices.edited(packet, lambda data: data + _STOPPER)

    def recycle(self, unwanted: VideoFrame) -> None:
        """Blanks it once the decoder is done with it. Else its old picture would fill in the next unfinished one."""
        self._held.append(unwanted)
        if len(self._held) > self._to_hold:
            frame = self._held.popleft()
            address = frame.planes[0].buffer_ptr
            frame.make_writable()  # This copies a frame that the decoder still refers to.
            if frame.planes[0].buffer_ptr != address:
                self._to_hold = min(self._to_hold + 1, _MOST_HELD_FRAMES)
            for probes in chroma_probes(frame):
                probes[:] = 0

    def end_run(self) -> None:
        self._held.clear()


class FitTest:
    """A whole key frame's data ends just where its picture does. After damage, it mostly does not."""

    def __init__(self, slices: Slices) -> None:
        self._slices = slices
        self._bottom: NDArray[np.float32] | None = None
        self._has_fitted = not slices.is_h265
        """Until then, data that is left over may be the encoder's padding."""

    def fits(self, packet: "av.Packet[Any]", frame: VideoFrame, decode: _Decode) -> bool:
        """It takes more decodings, so only a picture whose bottom has changed is tried. Damage runs down to it."""
        luma, before = plane_of(frame, 0), self._bottom
        bottom = luma[-_BOTTOM_ROWS:].mean(axis=0, dtype=np.float32) / np.float32(2 ** (bits_of(frame) - 8))
        if before is None or before.shape != bottom.shape:
            # H.264's decoder lets too little through to be worth this at the start of each short recording.
            is_suspect = self._slices.is_h265
        else:
            is_suspect = bool(np.abs(bottom - before).mean() > _ORDINARY_CHANGE)
        if not is_suspect:
            self._bottom = bottom
            return True

        def is_altered_by(edit: Callable[[bytes], bytes]) -> bool:
            try:
                again = decode(self._slices.edited(packet, edit))
            except DamagedError:
                return True
            planes = range(len(frame.planes))
            return again is None or not all(np.array_equal(plane_of(again, n), plane_of(frame, n)) for n in planes)

        if self._slices.is_h265 and is_altered_by(lambda data: data + _JUNK):
            return False
        self._bottom = bottom
        ends_there = is_altered_by(lambda data: data.rstrip(_PADDING)[:-_LEFT_OVER_BYTES] or data[:3])
        self._has_fitted |= ends_there
        return ends_there or not self._has_fitted
