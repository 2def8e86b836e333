"""Images, videos and folders of either, as one run of samples in time order."""

import heapq
import logging
import math
import os
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path
from zoneinfo import ZoneInfo

from edgewatch.core.types import Sample
from edgewatch.errors import EdgewatchError
from edgewatch.sources.cadence import Cadence
from edgewatch.sources.capture_time import Recording, date_file
from edgewatch.sources.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, OnSkip, find_files, is_image
from edgewatch.sources.images import read_image, report_later_frames
from edgewatch.sources.video_file import probe_video, recorded_clip, sample_video

logger = logging.getLogger(__name__)


def read_recordings(source: Path, interval: float, timezone: ZoneInfo, on_skip: OnSkip | None) -> Iterator[Sample]:
    """An unreadable file is skipped, unless nothing else is readable."""
    problems: list[EdgewatchError] = []

    def skip(path: Path, error: EdgewatchError) -> None:
        if path == source:
            raise error
        problems[:] = problems or [error]
        if on_skip:
            on_skip(str(path), str(error).removeprefix(f"{path} "))

    found = False
    recordings = _dated(_files(source, on_skip), timezone, skip)
    if on_skip:
        report_later_frames((recording.path for recording in recordings), on_skip)
    is_one_image = not source.is_dir() and is_image(source)
    if not is_one_image and any(recording.undated_length is not None for recording in recordings):
        _say_that_file_dates_are_used()
    for sample in _merged(recordings, interval, skip):
        found = True
        yield sample
    if not found:
        raise EdgewatchError(f"Nothing in {source} can be read. For example, {problems[0]}")


def count_recordings(source: Path, interval: float) -> int | None:
    """Exact for images and about right for videos. None where opening every video would keep the user waiting."""
    files = _files(source)
    videos = [path for path in files if not is_image(path)]
    if len(videos) > 50:
        return None
    try:
        return len(files) - len(videos) + sum(math.ceil(probe_video(path)[1] / interval) for path in videos)
    except EdgewatchError:
        return None


def _files(source: Path, on_skip: OnSkip | None = None) -> list[Path]:
    if not source.exists():
        raise EdgewatchError(f"There is no file or folder {source}. A camera's URL begins with rtsp:// or http://.")
    if not os.access(source, os.R_OK):
        raise EdgewatchError(f"{source} cannot be read: permission denied.")
    if not source.is_dir():
        return [source]
    if not (files := find_files(source, IMAGE_SUFFIXES | VIDEO_SUFFIXES, on_skip)):
        raise EdgewatchError(f"{source} holds no images or videos.")
    return files


def _dated(files: list[Path], timezone: ZoneInfo, skip: Callable[[Path, EdgewatchError], None]) -> list[Recording]:
    recordings: list[Recording] = []
    for path in files:
        try:
            recordings.append(date_file(path, timezone, recordings[-1].start if recordings else None))
        except OSError as error:
            skip(path, EdgewatchError(f"{path} cannot be read: {error.strerror}."))
        except EdgewatchError as error:
            skip(path, error)
    # Undated videos that were copied together all end at once. Play them one after another, by name.
    following = None
    for recording in reversed(recordings):
        if length := recording.undated_length:
            if following and recording.start + length > following[0] and recording.start < following[1]:
                recording.start = following[0] - length
                following = recording.start, following[1]
            else:
                following = recording.start, recording.start + length
    return sorted(recordings, key=lambda recording: recording.start)


@cache
def _say_that_file_dates_are_used() -> None:
    """Once in a process, however many files and folders it reads."""
    logger.warning(
        "Some files have no capture time in their name or metadata, so their file dates are used. "
        "Those are wrong if the files were copied without keeping their dates."
    )


def _merged(
    recordings: list[Recording], interval: float, skip: Callable[[Path, EdgewatchError], None]
) -> Iterator[Sample]:
    """Each file is opened when its start is reached, so only videos that overlap are open together."""
    last_video: tuple[datetime, Cadence] | None = None
    playing: set[Path] = set()

    def samples_of(recording: Recording) -> Iterator[Sample]:
        nonlocal last_video
        path, start = recording.path, recording.start
        try:
            if is_image(path):
                yield Sample(start, read_image(path), str(path))
                return
            cadence = Cadence(interval, 0.0)
            if last_video and not playing:
                cadence = last_video[1].carried_on((start - last_video[0]).total_seconds())
            last_video = start, cadence
            playing.add(path)
            for seconds, picture, burst in sample_video(path, cadence):
                clip = partial(recorded_clip, path, seconds, picture.display)
                yield Sample(start + timedelta(seconds=seconds), picture, str(path), burst=burst, clip=clip)
        except EdgewatchError as error:
            skip(path, error)
        playing.discard(path)

    queue: list[tuple[datetime, int, Sample | None, Iterator[Sample]]] = [
        (recording.start, order, None, samples_of(recording)) for order, recording in enumerate(recordings)
    ]
    while queue:
        _, order, sample, samples = heapq.heappop(queue)
        if sample:
            yield sample
        if following := next(samples, None):
            heapq.heappush(queue, (following.time, order, following, samples))
