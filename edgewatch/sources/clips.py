"""The video around a sample: from a bounded buffer of a live stream's packets, or from a recording's own file."""

import threading
import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import av
from av import VideoStream

from edgewatch.core.geometry import Outline
from edgewatch.core.types import Clip, Packet, PendingClip
from edgewatch.sources.mp4 import Footage
from edgewatch.sources.packets import PacketConverter
from edgewatch.sources.video_picture import Display

KEPT_SECONDS = 15.0
"""Ten seconds before an item began, and a few for it to be found. The buffer begins at the key frame before that."""
MAX_BUFFER_BYTES = 16 * 2**20
MAX_CLIP_BYTES = 2 * MAX_BUFFER_BYTES

_Arrival = tuple[float, "av.Packet[Any]"]


def clip_of(footage: Footage, masks: Sequence[Outline], sample_seconds: float) -> Clip | None:
    """`sample_seconds` is the sample's time on the packets' own clock."""
    if not footage.packets or (mp4 := footage.mp4(masks)) is None:
        return None
    first, last = footage.packets[0].seconds, max(packet.seconds for packet in footage.packets)
    return Clip(mp4, first - sample_seconds, last - sample_seconds)


def without_leading_frames(packets: list[Packet]) -> list[Packet]:
    """An open group's first B-frames refer to the group before it, which a clip lacks."""
    return packets[:1] + [packet for packet in packets[1:] if packet.seconds >= packets[0].seconds]


@dataclass(eq=False)
class _Group:
    """A key frame and the packets that depend on it."""

    arrivals: list[_Arrival]
    size: int = 0


@dataclass(eq=False)
class _LiveClip:
    """The source's thread adds to its packets until `end`, for as long as anyone holds it."""

    buffer: "PacketBuffer"
    arrivals: list[_Arrival]
    size: int
    sample: float
    end: float
    display: Display

    def __call__(self, masks: Sequence[Outline]) -> Clip | None:
        with self.buffer.converting:
            converter = self.buffer.converter
            packets = [each for time, packet in self.arrivals[:] for each in converter.convert(packet, time)]
        if not packets:
            return None
        footage = Footage(without_leading_frames(packets), self.buffer.extradata, self.display)
        # The camera's stamps space the frames, and their arrival says when the first one was.
        return clip_of(footage, masks, self.sample + packets[0].seconds - self.arrivals[0][0])


class PacketBuffer:
    """A live stream's latest packets, untouched until a clip needs them. Times are on the monotonic clock."""

    def __init__(self, stream: VideoStream) -> None:
        self.converter, self.extradata = PacketConverter(stream), stream.codec_context.extradata
        self.converting = threading.Lock()
        self._groups: deque[_Group] = deque()
        self._size = 0
        self._clips: weakref.WeakSet[_LiveClip] = weakref.WeakSet()
        self._lock = threading.Lock()

    def push(self, packet: "av.Packet[Any]", time: float) -> None:
        """Only the source's thread calls it."""
        arrival, size, groups = (time, packet), packet.size, self._groups
        with self._lock:
            if packet.is_keyframe:
                groups.append(_Group([]))
                while len(groups) > 1 and groups[1].arrivals and groups[1].arrivals[0][0] < time - KEPT_SECONDS:
                    self._size -= groups.popleft().size
            if groups:
                groups[-1].arrivals.append(arrival)
                groups[-1].size += size
                self._size += size
            while self._size > MAX_BUFFER_BYTES:
                self._size -= groups.popleft().size
            for clip in self._clips or ():
                if time <= clip.end and clip.size < MAX_CLIP_BYTES and (clip.arrivals or packet.is_keyframe):
                    clip.arrivals.append(arrival)
                    clip.size += size

    def clip(self, sample: float, display: Display, start_offset: float, end_offset: float) -> PendingClip:
        start, end = sample + start_offset, sample + end_offset
        with self._lock:
            first = max((n for n, group in enumerate(self._groups) if group.arrivals[0][0] <= start), default=0)
            arrivals = [each for group in list(self._groups)[first:] for each in group.arrivals if each[0] <= end]
            clip = _LiveClip(self, arrivals, sum(packet.size for _, packet in arrivals), sample, end, display)
            self._clips.add(clip)
        return clip
