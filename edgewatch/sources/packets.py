"""A stream's packets in the form that live view and clips pass on."""

import re
from typing import Any

import av
from av import VideoStream
from av.bitstream import BitStreamFilterContext

from edgewatch.core.types import Packet

_START_CODES = (b"\0\0\1", b"\0\0\0\1")
_SEQUENCE_PARAMETERS = {"h264": re.compile(b"\0\0\1[\x27\x47\x67]"), "hevc": re.compile(b"\0\0\1\x42")}
_LONGEST_STEP_SECONDS = 5.0


def packet_of(data: bytes) -> "av.Packet[Any]":
    """A copy, with the zeros after it that decoders expect."""
    packet: av.Packet[Any] = av.Packet(len(data))
    packet.update(data)
    return packet


def _annex_b_of_avcc(avcc: bytes) -> bytes:
    """FFmpeg's filter adds the parameter sets only to IDR frames, and an open group's key frame is none."""
    units, at = b"", 5
    for _kind in ("SPS", "PPS"):
        count, at = int.from_bytes(avcc[at : at + 1]) & 31, at + 1
        for _ in range(count):
            end = at + 2 + int.from_bytes(avcc[at : at + 2])
            units, at = units + _START_CODES[1] + avcc[at + 2 : end], end
    return units


class PacketConverter:
    """Turns a stream's packets into ones that can be decoded without it, from any key frame on."""

    def __init__(self, stream: VideoStream) -> None:
        self._codec = stream.codec_context.codec.canonical_name
        self._parameter_sets = stream.codec_context.extradata or b""
        self._to_annex_b = None
        if self._codec in _SEQUENCE_PARAMETERS and self._parameter_sets[:1] == b"\1":  # As MP4 and FLV store them.
            self._to_annex_b = BitStreamFilterContext(f"{self._codec}_mp4toannexb", stream)
            if self._codec == "h264":
                self._parameter_sets = _annex_b_of_avcc(self._parameter_sets)
        self._offset: float | None = None

    def convert(self, packet: "av.Packet[VideoStream]", arrival: float) -> list[Packet]:
        seconds = self._steady_seconds(packet, arrival)
        pieces = [bytes(packet)]
        if self._to_annex_b:
            # The filter empties the packet that it is given, and the decoder still needs it.
            pieces = [bytes(filtered) for filtered in self._to_annex_b.filter(packet_of(pieces[0]))]
        if packet.is_keyframe and pieces and self._lacks_parameter_sets(pieces[0]):
            pieces[0] = self._parameter_sets + pieces[0]
        return [Packet(self._codec, data, seconds, packet.is_keyframe) for data in pieces]

    def _lacks_parameter_sets(self, data: bytes) -> bool:
        pattern = _SEQUENCE_PARAMETERS.get(self._codec)
        return pattern is not None and self._parameter_sets.startswith(_START_CODES) and not pattern.search(data)

    def _steady_seconds(self, packet: "av.Packet[VideoStream]", arrival: float) -> float:
        """The camera's own timing, tied to the arrival clock again wherever it is missing or jumps."""
        if packet.pts is None:
            return arrival
        stamped = float(packet.pts * packet.time_base)
        if self._offset is None or abs(stamped + self._offset - arrival) > _LONGEST_STEP_SECONDS:
            self._offset = arrival - stamped
        return stamped + self._offset
