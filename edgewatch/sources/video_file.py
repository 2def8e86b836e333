"""Samples of one recorded video."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
from av import VideoStream
from av.container import InputContainer

from edgewatch.core.geometry import Outline
from edgewatch.core.types import Clip, Packet, PendingClip
from edgewatch.errors import EdgewatchError
from edgewatch.sources.bursts import Burst, Bursts
from edgewatch.sources.cadence import Cadence
from edgewatch.sources.clips import MAX_CLIP_BYTES, clip_of, without_leading_frames
from edgewatch.sources.decoders import Decoders
from edgewatch.sources.decoding import LazyDecoder
from edgewatch.sources.mp4 import Footage
from edgewatch.sources.packets import PacketConverter
from edgewatch.sources.path_time import time_in_text
from edgewatch.sources.video_picture import Display, VideoPicture

EARLIEST_CREDIBLE = datetime(2000, 1, 2, tzinfo=UTC)
"""Anything older comes from a clock that was never set."""
_LONGEST_GAP_SECONDS = 3600
_INDEXED_FORMATS = ("mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm", "avi")
"""Their time stamps never start again, so a seek finds the right place."""

_Chosen = tuple[VideoPicture, Burst]


def video_stream(container: InputContainer) -> VideoStream:
    for stream in container.streams.video:
        if not stream.disposition & av.stream.Disposition.attached_pic:
            return stream
    raise EdgewatchError("it holds no video")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    # "file:" keeps a colon in the name from being read as a protocol. The probe would decode several frames.
    options = {"protocol_whitelist": "file", "skip_frame": "all", "threads": "1"}
    if path.exists() and not path.is_file():
        raise EdgewatchError(f"{path} is not an ordinary file.")
    try:
        with av.open(f"file:{path}", options=options, metadata_errors="replace") as container:
            yield container, video_stream(container)
    except av.InvalidDataError:
        raise EdgewatchError(f"{path} is not a video, or is damaged or half-written.") from None
    except av.FFmpegError as error:
        raise EdgewatchError(f"{path} cannot be read: {error.strerror}.") from None
    except EdgewatchError as error:
        raise EdgewatchError(f"{path} cannot be read: {error}.") from None


def probe_video(path: Path) -> tuple[datetime | None, float]:
    """When the container says that recording began, and the length in seconds. A wall-clock time is naive."""
    with _opened(path) as (container, stream):
        if container.duration:
            seconds = container.duration / av.time_base
        else:
            seconds = sum(_frame_seconds(stream) for packet in container.demux(stream) if packet.size)
        created = _created(container, stream, seconds)
        return created if created and created.replace(tzinfo=UTC) >= EARLIEST_CREDIBLE else None, seconds


def _created(container: InputContainer, stream: VideoStream, seconds: float) -> datetime | None:
    if container.format.name == "dhav":  # Dahua stamps each frame with the recorder's wall clock.
        return datetime.fromtimestamp((container.start_time or 0) / av.time_base, UTC).replace(tzinfo=None)
    tags = {name.lower(): text for name, text in (stream.metadata | container.metadata).items()}
    # Exporting a clip renews its creation_time, but not the other two.
    names = ("com.apple.quicktime.creationdate", "date", "creation_time")
    created = next(filter(None, (time_in_text(tags.get(name, "")) for name in names)), None)
    if created is None or names[0] in tags:
        return created
    if "com.android.version" in tags:  # Android writes when the recording ended.
        return created - timedelta(seconds=seconds)
    # A time code is the wall clock. Where the "UTC" time equals it, as GoPro's does, that is the wall clock too.
    return created.replace(tzinfo=None) if tags.get("timecode", "").startswith(f"{created:%H:%M}") else created


def sample_video(path: Path, cadence: Cadence) -> Iterator[tuple[float, VideoPicture, Burst]]:
    """A picture each interval, with its seconds from the start and its neighbours."""
    with _opened(path) as (container, stream):
        tick = float(stream.time_base or 1)
        waiting: deque[_Chosen] = deque()
        for chosen in _chosen(_steady_packets(container, stream), Decoders(stream), cadence, tick):
            waiting += [chosen] if chosen else []
            while waiting and waiting[0][1].complete.is_set():
                picture, burst = waiting.popleft()
                yield picture.stamp * tick, picture, burst
        if cadence.due == 0:
            raise EdgewatchError("no picture in it can be decoded")


def _chosen(
    packets: Iterator["av.Packet[VideoStream]"], decoders: Decoders, cadence: Cadence, tick: float
) -> Iterator[_Chosen | None]:
    """Each picture with its burst as that begins, and None whenever an earlier burst may have become complete."""
    decoder, bursts = LazyDecoder(decoders, tick), Bursts(decoders.create, tick, recorded=True)

    def catch_up(*, drain: bool) -> Iterator[_Chosen]:
        while picture := decoder.decode(cadence.due / tick - 0.5, drain=drain):
            cadence.taken(picture.stamp * tick, key_frame=False)
            yield picture, bursts.of(picture, decoder.earlier_frames(picture))
            if cadence.due > latest:
                return

    latest = -math.inf
    for packet in packets:
        seconds, picture = (packet.pts or 0) * tick, None
        if packet.is_keyframe:
            if decoder.keys_stand_alone and cadence.due <= min(latest, seconds - cadence.interval):
                yield from catch_up(drain=True)
            if cadence.wants_key_frame(seconds) and not packet.is_discard:
                picture = decoder.decode_key_frame(packet, spare=True)
        decoder.push(packet)
        bursts.push(packet)
        latest = max(latest, seconds + tick / 2)
        if picture:
            cadence.taken(seconds, key_frame=True)
            yield picture, bursts.of(picture, [], decoder.take_spare())
        elif cadence.wants_other_frame(latest, key_frames_help=decoder.keys_stand_alone):
            yield from catch_up(drain=False)
        yield None
    if cadence.due <= latest:
        yield from catch_up(drain=True)
    bursts.interrupt()
    yield None


def recorded_clip(path: Path, sample: float, display: Display, start_offset: float, end_offset: float) -> PendingClip:
    """The video around the sample that lies `sample` seconds into the file. It is read when it is called for."""
    start, end = sample + start_offset, sample + end_offset

    def write(masks: Sequence[Outline]) -> Clip | None:
        with _opened(path) as (container, stream):
            converter, tick, size = PacketConverter(stream), float(stream.time_base or 1), 0
            packets: list[Packet] = []
            if start > 0 and container.format.name in _INDEXED_FORMATS:
                container.seek(round(start / tick) + (stream.start_time or 0), stream=stream)
            for packet in _steady_packets(container, stream):
                seconds = (packet.pts or 0) * tick
                if packet.is_keyframe and seconds <= start:
                    packets, size = [], 0
                if seconds > end or (size > MAX_CLIP_BYTES and seconds > start):
                    break
                if size <= MAX_CLIP_BYTES and (packets or packet.is_keyframe):
                    packets += converter.convert(packet, seconds)
                    size += packet.size
            footage = Footage(without_leading_frames(packets), stream.codec_context.extradata, display)
        return clip_of(footage, masks, sample)

    return write


def _frame_seconds(stream: VideoStream) -> float:
    return 1 / float(stream.guessed_rate or stream.average_rate or 25)


def _steady_packets(container: InputContainer, stream: VideoStream) -> Iterator["av.Packet[VideoStream]"]:
    """The packets, with `pts` counted from the start and mended where it is missing, wraps or jumps."""
    tick = float(stream.time_base or 1)
    step = max(1, round(_frame_seconds(stream) / tick))
    offset, latest = -(stream.start_time or 0), None
    for packet in container.demux(stream):
        if not packet.size:
            continue
        stamp = packet.dts if packet.pts is None else packet.pts
        expected = 0 if latest is None else latest + step
        if stamp is None:
            stamp = expected - offset
        elif (
            latest is not None and not -max(1 / tick, 17 * step) < stamp + offset - latest < _LONGEST_GAP_SECONDS / tick
        ):
            offset = expected - stamp
        packet.pts = packet.dts = stamp + offset
        latest = stamp + offset if latest is None else max(latest, stamp + offset)
        yield packet
