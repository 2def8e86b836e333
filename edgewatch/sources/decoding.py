"""Decoding on demand: packets wait, undecoded, until a picture is wanted or the next key frame makes them useless."""

from collections import deque
from typing import Any, cast

import av
from av import VideoCodecContext, VideoFrame, VideoStream

from edgewatch.errors import EdgewatchError
from edgewatch.sources.images import MAX_PIXELS

_MAX_WAITING_BYTES = 32 * 2**20


class _DamagedError(Exception):
    pass


class LazyDecoder:
    """Gives only clean pictures: after any damage, nothing until the stream can be joined again."""

    def __init__(self, stream: VideoStream) -> None:
        if stream.codec_context is None:
            raise EdgewatchError("its video is in a format that cannot be decoded")
        self._stream = stream
        self._for_key_frames = self._new_context()
        self._running: VideoCodecContext | None = None
        self._waiting: deque[av.Packet[Any]] = deque()
        self._waiting_bytes = 0
        self._joined = False
        self.keys_stand_alone = True
        """False for intra-refresh, whose "key frames" only begin a gradual repaint."""

    def push(self, packet: "av.Packet[Any]") -> None:
        if packet.is_corrupt:
            self.mark_damaged()
            return
        if packet.is_keyframe and (self.keys_stand_alone or not self._joined):
            self.mark_damaged()
            self._joined = True
        if self._joined:
            self._waiting.append(packet)
            self._waiting_bytes += packet.size
            if self._waiting_bytes > _MAX_WAITING_BYTES:
                self.decode()

    def mark_damaged(self) -> None:
        """Forget everything up to the next key frame."""
        self._waiting.clear()
        self._waiting_bytes = 0
        self._joined = False
        self._running = None

    def decode_key_frame(self, packet: "av.Packet[Any]") -> VideoFrame | None:
        """The picture of a key frame on its own. Call it before `push`, since it learns whether that works."""
        try:
            # With B-frames the decoder holds a picture back until it is drained.
            frames = _decode(self._for_key_frames, packet) + _decode(self._for_key_frames, None)
        except _DamagedError:
            return None
        finally:
            self._for_key_frames.flush_buffers()
        self.keys_stand_alone = bool(frames)
        return frames[0] if frames else None

    def decode(self, until_pts: float | None = None, *, ended: bool = False) -> VideoFrame | None:
        """The first picture at or after `until_pts`, or without it the newest. None if there is none yet."""
        if not self._joined:
            return None
        context = self._running = self._running or self._new_context()
        newest = None
        try:
            while self._waiting:
                packet = self._waiting.popleft()
                self._waiting_bytes -= packet.size
                unwanted = len(self._waiting) > 4 if until_pts is None else (packet.pts or 0) < until_pts
                context.skip_frame = "NONREF" if unwanted else "DEFAULT"
                for newest in _decode(context, packet):
                    if until_pts is not None and (newest.pts or 0) >= until_pts:
                        return newest
            if ended:
                self.mark_damaged()
                return next((frame for frame in _decode(context, None) if (frame.pts or 0) >= (until_pts or 0)), None)
        except _DamagedError:
            self.mark_damaged()
            return None
        return newest if until_pts is None else None

    def _new_context(self) -> VideoCodecContext:
        source = self._stream.codec_context
        context = cast(VideoCodecContext, av.CodecContext.create(source.codec, "r"))
        context.extradata = source.extradata
        context.width, context.height = source.width, source.height
        context.thread_count = 1  # Cameras are the unit of parallel work, and frame threads delay each picture.
        context.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
        return context


def _decode(context: VideoCodecContext, packet: "av.Packet[Any] | None") -> list[VideoFrame]:
    try:
        frames = context.decode(packet)
    except av.FFmpegError:
        raise _DamagedError from None
    if any(frame.is_corrupt for frame in frames):
        raise _DamagedError
    return frames
