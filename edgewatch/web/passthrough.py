"""A camera's H.264 packets, handed to WebRTC as they are."""

import asyncio
from collections import deque
from contextlib import suppress
from fractions import Fraction
from time import monotonic

import av
from aiortc import MediaStreamTrack
from aiortc.mediastreams import MediaStreamError

from edgewatch.core.types import Packet

_CLOCK_RATE = 90_000
# Room for the bursts in which a network delivers packets, and no more.
_LONGEST_BACKLOG = 30
_USUAL_STEP = 0.04
_LONGEST_STEP = 2.0


class PassthroughTrack(MediaStreamTrack):
    """Ends by itself on a stream that browsers cannot play: not H.264, or with B-frames."""

    kind = "video"

    def __init__(self) -> None:
        super().__init__()
        self._event_loop = asyncio.get_running_loop()
        self._backlog: deque[Packet] = deque()
        self._arrived = asyncio.Event()
        self._awaiting_keyframe = True
        self._last_offered: float | None = None
        self._last_sent: float | None = None
        self._position = 0.0
        self.last_packet_time = monotonic()

    def offer(self, packet: Packet) -> None:
        """From any thread."""
        with suppress(RuntimeError):  # The loop closes before the camera's thread does.
            self._event_loop.call_soon_threadsafe(self._take, packet)

    def _take(self, packet: Packet) -> None:
        self.last_packet_time = monotonic()
        earlier, self._last_offered = self._last_offered, packet.seconds
        reordered = earlier is not None and not packet.is_keyframe and -_LONGEST_STEP < packet.seconds - earlier < 0
        if packet.codec != "h264" or reordered:
            self.stop()
        if len(self._backlog) >= _LONGEST_BACKLOG:
            # A viewer that falls behind skips to the next key frame instead of watching the past.
            self._backlog.clear()
            self._awaiting_keyframe = True
        self._awaiting_keyframe &= not packet.is_keyframe
        if not self._awaiting_keyframe:
            self._backlog.append(packet)
            self._arrived.set()

    def stop(self) -> None:
        super().stop()
        self._arrived.set()

    async def recv(self) -> "av.Packet[av.stream.Stream]":
        while self.readyState == "live" and not self._backlog:
            self._arrived.clear()
            await self._arrived.wait()
        if self.readyState != "live":
            raise MediaStreamError
        packet = self._backlog.popleft()
        # The camera's clock starts again when it reconnects; the browser's must not.
        step = _USUAL_STEP if self._last_sent is None else packet.seconds - self._last_sent
        self._position += step if 0 < step < _LONGEST_STEP else _USUAL_STEP
        self._last_sent = packet.seconds
        outgoing = av.Packet(packet.data)
        outgoing.pts, outgoing.time_base = round(self._position * _CLOCK_RATE), Fraction(1, _CLOCK_RATE)
        return outgoing
