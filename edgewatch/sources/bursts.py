"""The frames next to a sample, from which motion is measured.

A key frame's neighbours come after it, and stay compressed until someone asks for them. Any other sample was reached by
decoding the frames before it, so two of those are kept.
"""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import av
from av import VideoCodecContext, VideoFrame

from edgewatch.core.types import NearbyFrame
from edgewatch.sources.damage import DamagedError, clean_frames
from edgewatch.sources.video_picture import Display, VideoPicture

GAPS_SECONDS = (0.1, 0.2)
"""How far from the sample its neighbours should be."""
FARTHEST_SECONDS = 0.55
"""Video at 2 frames a second still has neighbours. A time-lapse has none."""
_FAR_ENOUGH_SECONDS = 0.15
_REORDERED_PACKETS = 4
"""A B-frame arrives up to this many packets after a frame that is shown later."""
_MAX_GROUP_BYTES = 8 * 2**20

_Packets = list["av.Packet[Any]"]


def nearest_stamps(stamps: Iterable[int], sample: float, tick: float) -> list[int]:
    """Which of these time stamps are a sample's neighbours, nearest first. `tick` is their unit in seconds."""
    apart = {stamp: seconds for stamp in stamps if 0 < (seconds := abs(stamp - sample) * tick) <= FARTHEST_SECONDS}
    chosen = {min(apart, key=lambda stamp: abs(apart[stamp] - gap)) for gap in GAPS_SECONDS if apart}
    return sorted(chosen, key=apart.__getitem__)


@dataclass(eq=False)
class Burst:
    """Gives one sample's neighbours when it is called, from any thread, also after the video is closed."""

    stamp: int
    """The sample's."""
    display: Display
    tick: float
    new_decoder: Callable[[], VideoCodecContext]
    frames: list[VideoFrame]
    """Earlier ones, which were decoded on the way to the sample."""
    was_called: threading.Event
    """Shared by a stream's bursts."""
    packets: _Packets = field(default_factory=list)
    """From a key frame on. The source's thread adds to them until `complete` is set."""
    resumed: list[VideoCodecContext] = field(default_factory=list)
    """Perhaps a decoder that has just decoded the sample, which saves decoding that again."""
    complete: threading.Event = field(default_factory=threading.Event)
    began: float = field(default_factory=monotonic)

    def __call__(self) -> list[NearbyFrame]:
        """The nearest first. In a live stream this waits for frames that have yet to arrive."""
        self.was_called.set()
        self.complete.wait(max(0.0, self.began + FARTHEST_SECONDS - monotonic()))
        packets, sample = self.packets[:], self.stamp
        stamps = [packet.pts or 0 for packet in packets]
        later = nearest_stamps((stamp for stamp in stamps if stamp > sample), sample, self.tick)
        earlier = nearest_stamps((stamp for stamp in stamps if stamp < sample), sample, self.tick)
        wanted = max(later, earlier, key=lambda side: min(self._reach(side), _FAR_ENOUGH_SECONDS))
        return [
            NearbyFrame(((frame.pts or 0) - sample) * self.tick, VideoPicture(frame, self.display))
            for frame in self._decoded(packets, wanted) or self.frames
        ]

    def _reach(self, stamps: list[int]) -> float:
        return abs(stamps[-1] - self.stamp) * self.tick if stamps else 0.0

    def _decoded(self, packets: _Packets, stamps: list[int]) -> list[VideoFrame]:
        """Decodes only what those frames depend on, and stops at any damage."""
        needed: set[int] = set()
        key = 0
        for number, packet in enumerate(packets):
            if packet.is_keyframe and any((packet.pts or 0) <= stamp for stamp in stamps):
                key = number
            if packet.pts in stamps:
                needed.update(range(key, number + 1))
        if not needed:
            return []
        try:
            decoder = self.resumed.pop()
            if packets[min(needed)].pts == self.stamp:
                needed.remove(min(needed))
        except IndexError:
            decoder = self.new_decoder()
        found: dict[int | None, VideoFrame] = {}
        with suppress(DamagedError):
            for next_packet in [*(packets[number] for number in sorted(needed)), None]:
                decoder.skip_frame = "NONREF" if next_packet and next_packet.pts not in stamps else "DEFAULT"
                found |= {frame.pts: frame for frame in clean_frames(decoder, next_packet) if frame.pts in stamps}
        return [found[stamp] for stamp in stamps if stamp in found]


class Bursts:
    """Hands each sample of one stream its `Burst`, and fills that with the packets that follow."""

    def __init__(self, new_decoder: Callable[[], VideoCodecContext], tick: float, *, recorded: bool) -> None:
        self._new_decoder, self._tick, self._recorded = new_decoder, tick, recorded
        self._group: _Packets = []
        """Since the last key frame, or empty if they cannot be decoded."""
        self._group_bytes = 0
        self._group_before: _Packets = []
        """Only a recording keeps it, for a sample at its very end."""
        self._filling: dict[Burst, int] = {}
        """How many of its packets lie beyond each burst's last gap."""
        self._reorders = recorded
        self._was_called, self._was_called_before = threading.Event(), False

    @property
    def are_wanted(self) -> bool:
        """Whether a burst was called during the last two samples, so that the next one may well be."""
        return self._was_called.is_set() or self._was_called_before

    @property
    def filled_by(self) -> float | None:
        """When, on the monotonic clock, the packets that a burst is waiting for should have arrived."""
        return min((burst.began + GAPS_SECONDS[-1] for burst in self._filling), default=None)

    def push(self, packet: "av.Packet[Any]") -> None:
        if packet.is_corrupt or packet.pts is None:
            self.interrupt()
            return
        if packet.is_keyframe:
            self._group_before, self._group, self._group_bytes = self._group if self._recorded else [], [], 0
        elif self._group:
            self._reorders |= packet.pts < (self._group[-1].pts or 0)
        # An open group's first B-frames refer to the group before it.
        if packet.is_keyframe or (self._group and packet.pts > (self._group[0].pts or 0)):
            self._group.append(packet)
            self._group_bytes += packet.size
            if self._group_bytes > _MAX_GROUP_BYTES:
                self._group = []
        for burst in list(self._filling):
            self._fill(burst, packet)

    def of(self, picture: VideoPicture, earlier: list[VideoFrame], decoder: VideoCodecContext | None = None) -> Burst:
        """Call it once the picture's own packet is pushed. `earlier` are the neighbours that are already decoded."""
        self._was_called_before = self._was_called.is_set()
        self._was_called.clear()
        burst = Burst(picture.stamp, picture.display, self._tick, self._new_decoder, earlier, self._was_called)
        burst.resumed += [decoder] if decoder else []
        reach = (picture.stamp - (earlier[-1].pts or 0)) * self._tick if earlier else 0.0
        if reach >= _FAR_ENOUGH_SECONDS or not self._group:
            burst.complete.set()
            return burst
        burst.packets = self._group[:]
        self._filling[burst] = 0
        return burst

    def interrupt(self) -> None:
        """Packets were lost, or no more will come."""
        for burst in self._filling:
            if burst.packets[0] is next(iter(self._group), None):
                burst.packets[:0] = self._group_before
            burst.complete.set()
        self._filling, self._group, self._group_before = {}, [], []

    def _fill(self, burst: Burst, packet: "av.Packet[Any]") -> None:
        if (packet.pts or 0) > (burst.packets[0].pts or 0):
            burst.packets.append(packet)
        offset = ((packet.pts or 0) - burst.stamp) * self._tick
        # A stream whose clock stands still or jumps back must not fill a burst for ever.
        is_overdue = not self._recorded and monotonic() > burst.began + 2 * FARTHEST_SECONDS
        self._filling[burst] += bool(self._filling[burst]) or offset > 0.95 * GAPS_SECONDS[-1]
        if is_overdue or len(burst.packets) > 256 or self._filling[burst] > _REORDERED_PACKETS * self._reorders:
            del self._filling[burst]
            burst.complete.set()
