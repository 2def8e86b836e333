"""Decoding on demand: packets wait, undecoded, until a picture is wanted or the next key frame makes them useless."""

from collections import deque
from typing import Any

import av
from av import VideoCodecContext, VideoFrame

from edgewatch.sources.bursts import GAPS_SECONDS, nearest_stamps
from edgewatch.sources.damage import DamagedError, clean_frames, frame_alone
from edgewatch.sources.decoders import Decoders
from edgewatch.sources.slices import FitTest, RunTest, Slices
from edgewatch.sources.video_picture import Display, VideoPicture

_MAX_WAITING_BYTES = 32 * 2**20


class LazyDecoder:
    """Gives only clean pictures: after any damage, nothing until the stream can be joined again."""

    def __init__(self, decoders: Decoders, tick: float = 1.0) -> None:
        """`tick` is the unit of the packets' time stamps, in seconds."""
        self._tick = tick
        self._decoders, context = decoders, decoders.of_container
        slices = Slices(context.name, context.extradata) if context.name in ("h264", "hevc") else None
        self._fit_test = FitTest(slices) if slices else None
        self._run_test = RunTest(slices) if slices and slices.is_h265 else None
        self._running: VideoCodecContext | None = None
        self._begun: tuple[av.Packet[Any], VideoCodecContext] | None = None
        """A key frame, and the decoder that has just given its picture and can go on from there."""
        self._spare: VideoCodecContext | None = None
        """The decoder of the latest key frame, where that was asked for and nothing else will go on from it."""
        self._waiting: deque[av.Packet[Any]] = deque()
        self._waiting_bytes = 0
        self._ready: deque[VideoFrame] = deque()
        self._joined = False
        self._needs_runs = False
        self._display: Display | None = None
        self._refused: av.Packet[Any] | None = None
        self._passed: dict[int, VideoFrame] = {}
        """Decoded frames that may be neighbours of the next picture, by time stamp."""
        self._given: set[int] = set()
        """Those of them that a sample holds, and which must therefore stay as they are."""
        self.keys_stand_alone = True
        """False for intra-refresh, whose "key frames" only begin a gradual repaint."""
        self.was_fresh = False
        """The latest key frame went to a new decoder on the CPU, so another such could decode it again."""

    def push(self, packet: "av.Packet[Any]") -> None:
        begun, self._begun = self._begun, None
        if packet.is_corrupt or packet is self._refused:
            self.drop_until_key_frame()
            return
        if packet.is_keyframe and (self.keys_stand_alone or not self._joined):
            self.drop_until_key_frame()
            self._joined, self._needs_runs = True, False
        if begun and begun[0] is packet:
            self._running = begun[1]
        elif self._joined:
            self._waiting.append(packet)
            self._waiting_bytes += packet.size
            if self._waiting_bytes > _MAX_WAITING_BYTES:
                self.decode()

    def drop_until_key_frame(self) -> None:
        self._waiting.clear()
        self._ready.clear()
        self._passed.clear()
        self._waiting_bytes = 0
        self._joined = False
        self._running = None
        if self._run_test:
            self._run_test.end_run()

    def decode_key_frame(self, packet: "av.Packet[Any]", *, spare: bool = False) -> VideoPicture | None:
        """The picture of a key frame on its own. Call it before `push`, since it learns whether that works."""
        self._spare = None
        if packet.is_corrupt:
            return None
        try:
            frame = self._key_frame(packet, packet.size, spare=spare)
        except DamagedError:
            return None
        self.keys_stand_alone = frame is not None
        if frame is None:
            return None
        if self._display is None:
            self._display = Display.of(frame, self._decoders.pixel_aspect)
        fit_test = None if self._decoders.uses_hardware else self._fit_test
        if fit_test and not fit_test.fits(packet, frame, lambda edited: self._key_frame(edited, packet.size)):
            self._refused, self._spare = packet, None
            return None
        self._decoders.pixels = frame.width * frame.height
        return VideoPicture(frame, self._display)

    def decode(self, until_pts: float | None = None, *, drain: bool = False) -> VideoPicture | None:
        """The first picture at or after `until_pts`, or without it the newest. None if there is none yet.

        `drain` also gives the pictures that B-frames hold back. Only a key frame may follow it.
        """
        self._needs_runs = True
        if self._joined and self._running is None:
            if self._display is None:
                self.decode_key_frame(self._waiting[0])
            self._running = self._decoders.for_run()
        stamps = [frame.pts or 0 for frame in self._ready] + [packet.pts or 0 for packet in self._waiting]
        if until_pts is None:
            expected: list[float] = [max(stamps, default=0)]
        else:  # A B-frame that is still to come may lie between the two.
            expected = [until_pts, min((stamp for stamp in stamps if stamp >= until_pts), default=until_pts)]
        newest, run_test = None, None if self._decoders.uses_hardware else self._run_test
        while frame := self._next_frame(until_pts, drain, run_test):
            self._keep_neighbours(expected, run_test)
            newest = VideoPicture(frame, self._display or Display())
            self._passed[newest.stamp] = frame
            if until_pts is not None and newest.stamp >= until_pts:
                break
        else:
            if until_pts is not None or not self._joined:
                return None
        self._given = set(self._passed)
        return newest

    def take_spare(self) -> VideoCodecContext | None:
        spare, self._spare = self._spare, None
        return spare

    def earlier_frames(self, picture: VideoPicture) -> list[VideoFrame]:
        """The neighbours of the latest picture that were decoded on the way to it, nearest first."""
        stamps = (stamp for stamp in self._passed if stamp < picture.stamp)
        return [self._passed[stamp] for stamp in nearest_stamps(stamps, picture.stamp, self._tick)]

    def _keep_neighbours(self, expected: list[float], run_test: RunTest | None) -> None:
        kept = {stamp for sample in expected for stamp in nearest_stamps(self._passed, sample, self._tick)}
        for stamp in self._passed.keys() - kept:
            frame = self._passed.pop(stamp)
            if run_test and stamp not in self._given:
                run_test.recycle(frame)

    def _next_frame(self, until_pts: float | None, drain: bool, run_test: RunTest | None) -> VideoFrame | None:
        try:
            while self._running and not self._ready and self._waiting:
                packet = self._waiting.popleft()
                self._waiting_bytes -= packet.size
                if until_pts is None:
                    unwanted = len(self._waiting) > 4
                else:
                    unwanted = (until_pts - (packet.pts or 0)) * self._tick > GAPS_SECONDS[-1]
                self._running.skip_frame = "NONREF" if unwanted else "DEFAULT"
                self._ready += clean_frames(self._running, run_test.stoppered(packet) if run_test else packet)
            if self._running and not self._ready and drain:
                self._ready += clean_frames(self._running, None)
                self._running, self._joined = None, False
        except DamagedError:
            self.drop_until_key_frame()
        return self._ready.popleft() if self._ready else None

    def _key_frame(self, packet: "av.Packet[Any]", size: int, *, spare: bool = False) -> VideoFrame | None:
        """`size` picks the decoder, so that an edited copy of a packet is decoded as the packet was."""
        decoders = self._decoders
        self.was_fresh = self._display is not None and not decoders.uses_hardware
        if self._display is None:
            return decoders.first_picture(packet)
        try:
            begins_run = self._needs_runs and self.keys_stand_alone
            context = decoders.for_run() if begins_run else decoders.for_key_frame(size)
            frames = clean_frames(context, packet)
            if frames and begins_run:
                self._begun = packet, context
            elif frames and spare and not decoders.uses_hardware:
                self._spare = context
            return next(iter(frames or clean_frames(context, None)), None)
        except DamagedError:
            if not decoders.uses_hardware:
                raise
            frame = frame_alone(decoders.on_cpu(), packet)
            decoders.give_up_hardware("cannot decode this stream")
            return frame
