"""When a file's picture was taken, weighed from its path, its metadata, its date and the files beside it."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

from PIL import ExifTags, Image

from edgewatch.sources.folders import is_image
from edgewatch.sources.images import FORMATS, PILLOW_ERRORS
from edgewatch.sources.path_time import Form, PathTime, time_in_text, times_in_path
from edgewatch.sources.video_file import EARLIEST_CREDIBLE, probe_video

_ANY_ZONE = timedelta(hours=26)
"""A card's file dates are local times, which a computer may read in any other zone."""
_WRITING_TIME = timedelta(minutes=2)
_COPYING_TIME = timedelta(minutes=10)
_MOST_SIBLINGS, _LOW_COUNT = 200, 200
_XMP_DATE = re.compile(r"(?:DateTimeOriginal|CreateDate|DateCreated)(?:=[\"']|>)([^\"'<]+)")
_EXIF_DATES = (
    (ExifTags.Base.DateTimeOriginal, ExifTags.Base.SubsecTimeOriginal, ExifTags.Base.OffsetTimeOriginal),
    (ExifTags.Base.DateTimeDigitized, ExifTags.Base.SubsecTimeDigitized, ExifTags.Base.OffsetTimeDigitized),
    (ExifTags.Base.DateTime, ExifTags.Base.SubsecTime, ExifTags.Base.OffsetTime),
)


@dataclass
class Recording:
    """An image or a video, with the time at which it begins."""

    path: Path
    start: datetime
    undated_length: timedelta | None = None
    """Set where only the file's date says when it was taken."""


def date_file(path: Path, zone: ZoneInfo, previous: datetime | None = None) -> Recording:
    """`previous` is the start of the file before it by name, which helps in the hour that repeats each autumn."""
    modified = _modified(path)

    @cache
    def metadata() -> tuple[datetime | None, timedelta]:
        created, seconds = (time_in_image(path), 0.0) if is_image(path) else probe_video(path)
        length = timedelta(seconds=seconds)
        if created and created.tzinfo is UTC and seconds:
            # Dashcams and trail cameras put their wall clock where UTC belongs. The file's date gives that away.
            as_local = in_utc(created.replace(tzinfo=None), zone, modified)
            created = as_local if -_WRITING_TIME < modified - as_local < length + _WRITING_TIME else created
        return created and in_utc(created, zone, modified, previous), length

    readings = times_in_path(path)
    for reading in readings:
        time = in_utc(reading.time, zone, modified, previous)
        if reading.form is Form.YEAR_LAST:
            if _is_right_way_round(reading, readings, path, agrees=abs(modified - time) < _ANY_ZONE):
                return Recording(path, time)
        elif reading.form is Form.WRITTEN_OUT or not _is_contradicted(reading, time, path, modified, metadata):
            return Recording(path, time)
    created, length = metadata()
    return Recording(path, created) if created else Recording(path, modified - length, length)


def time_in_image(path: Path) -> datetime | None:
    """From EXIF, XMP or a PNG's text."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            info, tags = image.info, {}
            if image.format != "PNG" or "exif" in info:  # Pillow would decode the whole PNG to look further.
                tags = {**image.getexif(), **image.getexif().get_ifd(ExifTags.IFD.Exif)}
    except PILLOW_ERRORS:
        return None
    texts = []
    for date, fraction, offset in _EXIF_DATES:
        text, digits = str(tags.get(date)), str(tags.get(fraction, "")).strip("\0 ") or "0"
        texts.append(f"{text[:10]}T{text[11:19]}.{digits}{tags.get(offset, '')}")
    # EXIF's last date is that of the last edit.
    texts[2:2] = [*_XMP_DATE.findall(str(info.get("xmp", ""))), str(info.get("Creation Time", ""))]
    return next(filter(None, map(time_in_text, texts)), None)


def in_utc(time: datetime, zone: ZoneInfo, modified: datetime, previous: datetime | None = None) -> datetime:
    """Place a local time. In the hour that repeats each autumn, the file's own date or the file before it decides."""
    if time.tzinfo:
        return time.astimezone(UTC)
    first, second = (time.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if second <= first:
        return first
    if first - timedelta(minutes=5) <= modified < second + (second - first):
        return second if modified >= second - timedelta(minutes=5) else first
    return second if previous and first < previous <= second else first


def _is_right_way_round(reading: PathTime, readings: list[PathTime], path: Path, *, agrees: bool) -> bool:
    """Whether the name, the file's date or a file beside it rules out the other order of day and month."""
    if len({other.time for other in readings if other.form is Form.YEAR_LAST}) == 1 or agrees:
        return True
    orders = [
        {other.day_first for other in sibling.times if other.form is Form.YEAR_LAST} for sibling in _siblings(path)
    ]
    return {reading.day_first} in orders and {not reading.day_first} not in orders


def _is_contradicted(
    reading: PathTime,
    time: datetime,
    path: Path,
    modified: datetime,
    metadata: Callable[[], tuple[datetime | None, timedelta]],
) -> bool:
    """Whether a number that looks like a time is none. A later file date alone proves nothing, as a copy sets it."""
    if abs(modified - time) < _WRITING_TIME:
        return False
    if EARLIEST_CREDIBLE < modified < time - _ANY_ZONE:
        return True
    if reading.form is Form.UNBROKEN:
        return False
    created, length = metadata()
    if created and abs(created - time) > (_ANY_ZONE if reading.form is Form.UNIX else length + _COPYING_TIME):
        return reading.form is Form.UNIX or not _differ_by_a_zone(created - time, length)
    siblings = _siblings(path)
    times = [next((found.time for found in each.times if found.form is reading.form), None) for each in siblings]
    if reading.form is Form.CLOCK:
        is_counter = None in times or all(int(f"{time:%H%M%S}") < _LOW_COUNT for time in times if time)
        is_older = EARLIEST_CREDIBLE < modified < time
        if is_counter or (is_older and not _differ_by_a_zone(modified - time, length)):
            return True
    # Copying brings files' dates together. Dates that lie much farther apart than the numbers are the true ones.
    named, dates = [time for time in times if time] or [time], [each.modified for each in siblings] or [modified]
    is_one_number = len(named) > 2 and len(set(named)) == 1
    return is_one_number or max(dates) - min(dates) > 2 * (max(named) - min(named)) + length + _COPYING_TIME


def _differ_by_a_zone(difference: timedelta, length: timedelta) -> bool:
    slack = timedelta(seconds=10)
    return abs(difference) < _ANY_ZONE and (difference + slack) % timedelta(minutes=30) < length + 2 * slack


@dataclass(frozen=True)
class _Sibling:
    """A file that is named like the one being dated."""

    times: list[PathTime]
    modified: datetime


def _siblings(path: Path) -> list[_Sibling]:
    """Some of the files in its folder whose names differ from its own only in their digits, perhaps itself too."""
    return _named_like(path.parent, _shape(path.name), path.parent.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _named_like(folder: Path, shape: str, _folder_modified: int) -> list[_Sibling]:
    with suppress(OSError), os.scandir(folder) as entries:
        paths = islice((Path(entry) for entry in entries if _shape(entry.name) == shape), _MOST_SIBLINGS)
        return [_Sibling(times_in_path(path), _modified(path)) for path in paths]
    return []


def _shape(name: str) -> str:
    return re.sub(r"\d+(?: ?[ap]m)?", "0", name.lower())


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
