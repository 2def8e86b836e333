"""Decoding on demand: packets wait, undecoded, until a picture is wanted or the next key frame makes them useless."""

import re
from collections import deque
from typing import Any, cast

import av
from av import VideoCodecContext, VideoFrame, VideoStream

from edgewatch.errors import EdgewatchError
from edgewatch.sources.ffmpeg_log import captured_log, messages
from edgewatch.sources.images import MAX_PIXELS
from edgewatch.sources.video_picture import VideoPicture

_MAX_WAITING_BYTES = 32 * 2**20
# H.265 flags no damaged frame. Making every error fatal would refuse cameras whose private metadata is malformed.
_BROKEN_H265_SLICE = re.compile(r"undecodable NALU: [12]?\d\b|Could not find ref")


class _DamagedError(Exception):
    pass


class LazyDecoder:
    """Gives only clean pictures: after any damage, nothing until the stream can be joined again."""

    def __init__(self, stream: VideoStream) -> None:
        if stream.codec_context is None:
            raise EdgewatchError("its video is in a format that cannot be decoded")
        self._for_key_frames = _configured(stream.codec_context)
        self._parameters = self._for_key_frames.extradata, stream.width, stream.height
        self._running: VideoCodecContext | None = None
        self._waiting: deque[av.Packet[Any]] = deque()
        self._waiting_bytes = 0
        self._ready: deque[VideoFrame] = deque()
        self._joined = False
        self._rotation: int | None = None
        self.keys_stand_alone = True
        """False for intra-refresh, whose "key frames" only begin a gradual repaint."""

    def push(self, packet: "av.Packet[Any]") -> None:
        if packet.is_corrupt:
            self.drop_until_key_frame()
            return
        if packet.is_keyframe and (self.keys_stand_alone or not self._joined):
            self.drop_until_key_frame()
            self._joined = True
        if self._joined:
            self._waiting.append(packet)
            self._waiting_bytes += packet.size
            if self._waiting_bytes > _MAX_WAITING_BYTES:
                self.decode()

    def drop_until_key_frame(self) -> None:
        self._waiting.clear()
        self._ready.clear()
        self._waiting_bytes = 0
        self._joined = False
        self._running = None

    def decode_key_frame(self, packet: "av.Packet[Any]") -> VideoPicture | None:
        """The picture of a key frame on its own. Call it before `push`, since it learns whether that works."""
        if packet.is_corrupt:
            return None
        try:
            # With B-frames the decoder holds a picture back until it is drained.
            frames = _decode(self._for_key_frames, packet) + _decode(self._for_key_frames, None)
        except _DamagedError:
            return None
        finally:
            self._for_key_frames.flush_buffers()
        self.keys_stand_alone = bool(frames)
        if not frames:
            return None
        self._rotation = frames[0].rotation
        return VideoPicture(frames[0], self._rotation)

    def decode(self, until_pts: float | None = None, *, drain: bool = False) -> VideoPicture | None:
        """The first picture at or after `until_pts`, or without it the newest. None if there is none yet.

        `drain` also gives the pictures that B-frames hold back. Only a key frame may follow it.
        """
        if self._joined and self._running is None:
            if self._rotation is None:  # Only the stream's own context is told of the container's rotation.
                self.decode_key_frame(self._waiting[0])
            self._running = self._new_context()
        newest = None
        while frame := self._next_frame(until_pts, drain):
            newest = VideoPicture(frame, self._rotation or 0)
            if until_pts is not None and (frame.pts or 0) >= until_pts:
                return newest
        return newest if until_pts is None and self._joined else None

    def _next_frame(self, until_pts: float | None, drain: bool) -> VideoFrame | None:
        try:
            while self._running and not self._ready and self._waiting:
                packet = self._waiting.popleft()
                self._waiting_bytes -= packet.size
                unwanted = len(self._waiting) > 4 if until_pts is None else (packet.pts or 0) < until_pts
                self._running.skip_frame = "NONREF" if unwanted else "DEFAULT"
                self._ready += _decode(self._running, packet)
            if self._running and not self._ready and drain:
                self._ready += _decode(self._running, None)
                self._running, self._joined = None, False
        except _DamagedError:
            self.drop_until_key_frame()
        return self._ready.popleft() if self._ready else None

    def _new_context(self) -> VideoCodecContext:
        context = cast(VideoCodecContext, av.CodecContext.create(self._for_key_frames.codec, "r"))
        context.extradata, context.width, context.height = self._parameters
        return _configured(context)


def _configured(context: VideoCodecContext) -> VideoCodecContext:
    context.thread_count = 1  # Cameras are the unit of parallel work, and frame threads delay each picture.
    context.options = {"max_pixels": str(MAX_PIXELS)} | ({"err_detect": "explode"} if context.name == "mjpeg" else {})
    return context


def _decode(context: VideoCodecContext, packet: "av.Packet[Any] | None") -> list[VideoFrame]:
    with captured_log() as log:
        try:
            frames = context.decode(packet)
        except av.FFmpegError:
            raise _DamagedError from None
    if any(frame.is_corrupt for frame in frames) or _BROKEN_H265_SLICE.search(messages(log)):
        raise _DamagedError
    return frames
