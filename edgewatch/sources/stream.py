"""Samples of a live stream, through FFmpeg. Arrival times set the pace, since cameras' timestamps cannot be trusted."""

import errno
from collections.abc import Callable, Iterator
from datetime import timedelta
from fractions import Fraction
from functools import partial
from time import monotonic
from typing import BinaryIO

import av
from av import VideoStream
from av.container import InputContainer

from edgewatch.core.types import Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.sources.bursts import Bursts
from edgewatch.sources.cadence import Cadence
from edgewatch.sources.certificates import UNVERIFIED
from edgewatch.sources.clips import PacketBuffer
from edgewatch.sources.decoders import Decoders
from edgewatch.sources.decoding import LazyDecoder
from edgewatch.sources.ffmpeg_log import Log, captured_log, messages
from edgewatch.sources.key_frames import KeyFramePicture
from edgewatch.sources.link import Access, CameraLink, refusal, silence
from edgewatch.sources.naps import Naps
from edgewatch.sources.packets import PacketConverter
from edgewatch.sources.source import SourceError
from edgewatch.sources.turns import PACKETS, RUNS, SATURATED
from edgewatch.sources.urls import CameraUrl
from edgewatch.sources.video_file import video_stream

_STATUS_OF_ERROR: dict[type, int] = {
    av.HTTPBadRequestError: 400,
    av.HTTPUnauthorizedError: 401,
    av.HTTPForbiddenError: 403,
    av.HTTPNotFoundError: 404,
}
_TRANSPORT_ERRORS = {
    errno.ECONNREFUSED: "the connection was refused: check the port, and that the camera is on",
    errno.EHOSTUNREACH: "the host cannot be reached",
    errno.ENETUNREACH: "the network cannot be reached",
    errno.ECONNRESET: "the camera closed the connection",
    errno.EPIPE: "the camera closed the connection",
}
_MICROSECOND = Fraction(1, 10**6)
_UNTIMED_FORMATS = frozenset({"mpjpeg", "mjpeg", "h264", "hevc"})
"""FFmpeg makes up their time stamps, at 25 frames a second."""
_Fetch = Callable[[str, int, dict[str, str]], BinaryIO]


def read_stream(access: Access, link: CameraLink, fetch: _Fetch | None = None) -> Iterator[Sample]:
    """With `fetch`, the address is an HLS playlist, and that gives FFmpeg each of its parts."""
    with captured_log() as log:
        try:
            with _open(access, link, fetch) as container:
                yield from _samples(container, access, link, log)
        except av.FFmpegError as error:
            # FFmpeg's own message holds the whole URL.
            raise _explain(error, access.url, link, log) from None


def _open(access: Access, link: CameraLink, fetch: _Fetch | None) -> InputContainer:
    microseconds = str(round(link.timeout * 1e6))
    options = {"rw_timeout": microseconds, "threads": "1", "fpsprobesize": "0"} | access.trust(access.url).ffmpeg
    options["fflags"] = "-genpts"  # PyAV turns it on, and it holds packets back while timestamps are missing.
    if access.url.scheme.startswith("rtsp"):
        options |= {
            "timeout": microseconds,
            "rtsp_flags": "prefer_tcp",
            "allowed_media_types": "video",
            "reorder_queue_size": "8",  # Without a queue, FFmpeg does not look at sequence numbers over TCP.
            "buffer_size": str(4 * 2**20),
            "probesize": "32",  # The session description has already named the codec.
        }
    else:
        options |= {"analyzeduration": "1000000"}
    # PyAV's own read time-out takes the GIL three times for each RTP packet, which starves many cameras.
    timeouts = (2 * link.timeout, link.timeout if link.interruptible else None)
    if fetch:
        options |= {"http_persistent": "0", "http_multiple": "0"}
        return av.open(access.url.without_login, "r", "hls", options, metadata_errors="replace", io_open=fetch)
    address = access.url.with_login(access.password)
    return av.open(address, options=options, timeout=timeouts, metadata_errors="replace")


def _samples(container: InputContainer, access: Access, link: CameraLink, log: Log) -> Iterator[Sample]:
    stream, name = video_stream(container), str(access.url)
    is_untimed = container.format.name in _UNTIMED_FORMATS
    tick = float(_MICROSECOND if is_untimed else stream.time_base or 1)
    decoders, converter = Decoders(stream, access.hardware_decoder, name), PacketConverter(stream)
    decoder, bursts = LazyDecoder(decoders, tick), Bursts(decoders.create, tick, recorded=False)
    buffer, link.heard = PacketBuffer(stream), monotonic()
    cadence = Cadence(link.interval, due=link.heard)
    naps, suspect_packets, rested, has_lost_packets = Naps(), 0, 0.0, False
    key_stamp = 0
    for packet in _arrivals(container, stream, link):
        now = link.heard = monotonic()
        naps.count(now, key_frame=packet.is_keyframe)
        if log:
            if "RTP: missed" in messages(log):
                has_lost_packets = True  # Perhaps to a full buffer, which napping would fill again.
                suspect_packets = 2  # FFmpeg reads one picture ahead, so the hole is in this one or the next.
            log.clear()
        with PACKETS:
            if link.taps:
                for converted in converter.convert(packet, now):
                    link.publish(converted)
            if is_untimed:
                packet.pts, packet.dts, packet.time_base = round(now / tick), round(now / tick), _MICROSECOND
            buffer.push(packet, now)
            if suspect_packets:
                suspect_packets -= 1
                decoder.drop_until_key_frame()
                bursts.interrupt()
                continue
            is_wanted = packet.is_keyframe and cadence.wants_key_frame(now)
            picture = decoder.decode_key_frame(packet, spare=bursts.are_wanted) if is_wanted else None
            decoder.push(packet)
            bursts.push(packet)
            key_frame = picture is not None
            if packet.is_keyframe:
                key_stamp = packet.pts or 0
                SATURATED.measure()
            if not key_frame and cadence.wants_other_frame(now, key_frames_help=decoder.keys_stand_alone):
                # To a reader that is behind every key frame looks late, so then the camera's own clock has a say.
                may_come_soon = packet.is_keyframe or cadence.is_within_a_step(((packet.pts or 0) - key_stamp) * tick)
                waits_for_key = decoder.keys_stand_alone and may_come_soon and SATURATED
                if not waits_for_key and now >= rested and RUNS.is_free:
                    with RUNS:
                        picture = decoder.decode()
        if picture:
            cadence.taken(now, key_frame=key_frame)
            spent = monotonic() - now
            # A machine that cannot keep up must read what has piled up before it decodes more than a key frame.
            rested = now + 1.5 * spent
            burst = bursts.of(picture, decoder.earlier_frames(picture), decoder.take_spare())
            clip = partial(buffer.clip, now, picture.display)
            alone = KeyFramePicture(picture, packet, decoders.create) if key_frame and decoder.was_fresh else None
            yield Sample(utc_now() - timedelta(seconds=spent), alone or picture, name, now, burst, clip)
        elif not (link.taps or has_lost_packets) and (wake := naps.until(now, cadence.due, bursts.filled_by)):
            link.wait_until(wake)
    if not container.duration and not link.stopped.is_set():
        raise silence(link.timeout) if link.timed_out else SourceError("the stream ended")


def _arrivals(container: InputContainer, stream: VideoStream, link: CameraLink) -> Iterator["av.Packet[VideoStream]"]:
    """The video packets. Playlists and files on a web server come in bursts, so those are played at their own speed."""
    in_bursts = container.format.name == "hls" or bool(container.duration)
    start = None
    for packet in container.demux():
        if link.stopped.is_set():
            return
        if packet.stream_index != stream.index or not packet.size:
            continue
        if in_bursts and packet.dts is not None:
            seconds = float(packet.dts * packet.time_base)
            if start is None or abs(start + seconds - monotonic()) > link.timeout:
                start = monotonic() - seconds
            link.wait_until(start + seconds)
        yield packet  # type: ignore[misc]


def _explain(error: av.FFmpegError, url: CameraUrl, link: CameraLink, log: Log) -> SourceError:
    if status := _STATUS_OF_ERROR.get(type(error)):
        return refusal(status, url.user is not None or "***" in str(url))
    if link.timed_out:  # FFmpeg reports a time-out as any of several errors.
        return silence(link.timeout)
    if "certificate" in messages(log):
        return SourceError(UNVERIFIED)
    if "Failed to resolve hostname" in messages(log):
        return SourceError("the host name is not known")
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return SourceError("the answer is not a video stream: check the scheme, port and path")
    return SourceError(_TRANSPORT_ERRORS.get(error.errno or 0, str(error.strerror)))
