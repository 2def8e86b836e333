"""Trying a source before it is saved: its picture, its video, and what watching it will cost."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import thread_time
from typing import cast
from zoneinfo import ZoneInfo

import av

from edgewatch.config import CameraSettings
from edgewatch.core.types import Packet, Picture
from edgewatch.errors import EdgewatchError
from edgewatch.sources import SourceEnded, open_camera

ANALYSIS_SECONDS = 0.1
"""About the CPU time that a changed sample takes once it is decoded, on one core of a small server."""
_LISTENING_SECONDS = 12.0
_TIMED_PACKETS = 30
_LARGE_PIXELS = 1920 * 1088
_SMALL_SIDE = 480
_SLACK = 1.05


@dataclass(frozen=True)
class SourceTrial:
    """What a source gave. Snapshots, files and folders have no codec and no key frames."""

    picture: Picture
    codec: str | None = None
    fps: float | None = None
    key_frame_seconds: float | None = None
    """None also where no second key frame came while listening."""
    quiet_cores: float = 0.0
    """The share of a core that decoding takes, as timed on this machine."""
    busy_cores: float = 0.0
    """An estimate for a scene in which every sample has changed, without a detector."""
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        video = f" {self.codec} at {self.fps:.0f} frames a second." if self.fps else ""
        keys = f" A key frame every {self.key_frame_seconds:.1f} s." if self.key_frame_seconds else ""
        cost = f" It will take up to about {self.busy_cores:.0%} of a core."
        return " ".join(
            ["Gives pictures of {}x{}.".format(*self.picture.size_wh) + video + keys + cost, *self.warnings]
        )


async def try_source(camera: CameraSettings, data_dir: Path | None = None) -> SourceTrial:
    """Raises an `EdgewatchError` that says what is wrong if no picture comes. `data_dir` has known certificates."""
    # Nobody waits minutes for a followed folder's first file.
    source = open_camera(camera.model_copy(update={"offline_after": 0}), ZoneInfo("UTC"), data_dir)
    packets: list[Packet] = []
    loop, has_enough = asyncio.get_running_loop(), asyncio.Event()

    def keep(packet: Packet) -> None:
        packets.append(packet)
        # A server may begin with a key frame that it has kept, so the first gap does not count.
        if packet.is_keyframe and sum(one.is_keyframe for one in packets) == 3:
            loop.call_soon_threadsafe(has_enough.set)

    try:
        with source.tap(keep):
            picture = (await source.next_sample()).picture
            with suppress(TimeoutError):
                await asyncio.wait_for(has_enough.wait(), _LISTENING_SECONDS if packets else 0)
    except SourceEnded:
        raise EdgewatchError("The source holds no pictures.") from None
    finally:
        await source.close()
    trial = await asyncio.to_thread(_measured, picture, packets, camera.interval)
    busy_cores = trial.quiet_cores + ANALYSIS_SECONDS / camera.interval
    return replace(trial, busy_cores=busy_cores, warnings=_warnings(trial, camera.interval))


def _measured(picture: Picture, packets: list[Packet], interval: float) -> SourceTrial:
    keys = [place for place, packet in enumerate(packets) if packet.is_keyframe]
    if not keys or packets[-1].seconds <= packets[keys[0]].seconds:
        return SourceTrial(picture)
    start, end = keys[-2:] if len(keys) > 1 else (keys[0], len(packets) - 1)
    seconds = max(packets[end].seconds - packets[start].seconds, 0.001)
    fps, gap = (end - start) / seconds, seconds if len(keys) > 1 else None
    key_cost, *other_costs = _decoding_seconds(packets[start:end][:_TIMED_PACKETS])
    # A sample between two key frames needs every frame since the first of them.
    if gap and gap <= _SLACK * interval:
        cores = key_cost / interval
    else:
        cores = key_cost / seconds + fps * sum(other_costs) / max(len(other_costs), 1)
    return SourceTrial(picture, packets[0].codec, fps, gap, cores)


def _decoding_seconds(packets: list[Packet]) -> list[float]:
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(packets[0].codec, "r"))
    decoder.thread_count, costs = 1, []
    for packet in packets:
        started = thread_time()
        with suppress(av.FFmpegError):
            decoder.decode(av.Packet(packet.data))
        costs.append(thread_time() - started)
    return costs


def _warnings(trial: SourceTrial, interval: float) -> list[str]:
    width, height = trial.picture.size_wh
    warnings = []
    if trial.fps and (trial.key_frame_seconds or _LISTENING_SECONDS) > _SLACK * interval:
        warnings.append(
            f"Its key frames are more than {interval:g} s apart, so far more must be decoded. "
            f"Set the camera's I-frame interval to {max(1, round(interval * trial.fps))} frames or fewer."
        )
    if width * height > _LARGE_PIXELS:
        warnings.append("It is larger than edgewatch needs. The camera's sub-stream would cost less.")
    if max(width, height) < _SMALL_SIDE:
        warnings.append("It is small, so distant things will be missed. Choose a larger stream if there is one.")
    if trial.codec not in (None, "h264"):
        warnings.append("It is not H.264, so live view will show stills.")
    return warnings
