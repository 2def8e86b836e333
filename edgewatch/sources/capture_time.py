"""When a file's picture was taken. A time without an offset comes back naive, for `in_utc` to place."""

import re
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

from PIL import ExifTags, Image

from edgewatch.sources.images import FORMATS, PILLOW_ERRORS

_DATE = r"(?<!\d)(?P<year>(?:19[789]|20\d)\d)[-_.:/]?(?P<month>0[1-9]|1[0-2])[-_.:/]?(?P<day>[0-3]\d)"
_CLOCK = (
    r"(?P<hour>[0-2]\d|\d(?=[-_.:]\d\d[-_.:]\d\d\s?[AP]M))[-_.:h/ ]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m/ ]?(?P<second>[0-5]\d)(?:(?:[.,]|[-_]?(?=\d{3}(?!\d))|-?(?=\d{6}(?!\d)))(?P<fraction>\d{1,9}))?)?(?!\d)"
    r"(?:\s?(?P<half>[AP]M)(?![a-z]))?"
    r"(?:[ _]?(?P<utc>Z|UTC|GMT)(?![a-z]))?(?P<offset>[-+](?:0\d|1[0-4])[-_:]?(?:00|30|45)(?!\d))?"
)
_IN_NAME = re.compile(rf"{_DATE}(?P<between>T|[-_., ]{{0,3}}|[ _]at[ _]){_CLOCK}", re.IGNORECASE)
# The date in folders and the time below it, perhaps after a camera's folder or Dahua's channel/kind/hour.
_IN_FOLDERS = [
    re.compile(rf"{_DATE}/{between}{_CLOCK}[^/]*$", re.IGNORECASE)
    for between in (
        r"(?:[^/]+/){0,3}(?:[^/]*[^/\d])??(?=\d\d[-_.:h]\d\d[-_.:m]\d\d)",
        r"(?:[^/]+/){0,3}(?=\d{6})(?!000)",  # 000123 is more likely a frame number.
        r"(?:\d{3}/jpg/)?(?=\d\d/)",
    )
]
_FRIGATE = re.compile(rf"{_DATE}/(?P<hour>\d\d)/[^/]+/(?P<minute>\d\d)\.(?P<second>\d\d)\.mp4$")
_UNIX = re.compile(r"(?<![\da-zA-Z])(1[2-9]\d{8}|2[01]\d{8})(?:\.(\d{1,6})|(\d{3}))?(?![\da-zA-Z])")


def time_in_name(path: Path) -> datetime | None:
    nearby = "/".join(path.absolute().parts[-7:])
    if (match := _FRIGATE.search(nearby)) and (time := _time_of(match)):
        # Frigate has named its folders in UTC since it stopped using year-month/day.
        return time if match[0][7] == "/" else time.replace(tzinfo=UTC)
    if (match := _IN_NAME.search(path.stem)) and (time := _time_of(match)):
        return time
    if match := _UNIX.search(path.stem):
        return datetime.fromtimestamp(float(f"{match[1]}.{match[2] or match[3] or 0}"), UTC)
    for pattern in _IN_FOLDERS:
        if (match := pattern.search(nearby)) and match["second"] and (time := _time_of(match)):
            return time
    return None


def time_in_exif(path: Path) -> datetime | None:
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.format == "PNG" and "exif" not in image.info:
                return None  # Pillow would decode the whole picture to look further.
            tags = {**image.getexif(), **image.getexif().get_ifd(ExifTags.IFD.Exif)}
    except PILLOW_ERRORS:
        return None
    text = str(tags.get(ExifTags.Base.DateTimeOriginal) or tags.get(ExifTags.Base.DateTime))
    fraction = str(tags.get(ExifTags.Base.SubsecTimeOriginal, "")).strip("\0 ") or "0"
    offset = tags.get(ExifTags.Base.OffsetTimeOriginal, "")
    match = _IN_NAME.match(f"{text[:10]}T{text[11:19]}.{fraction}{offset}")
    return _time_of(match) if match else None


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


def _time_of(match: re.Match[str]) -> datetime | None:
    parts = {name: text for name, text in match.groupdict().items() if text}
    year, month, day, hour, minute, second = (
        int(parts.get(name, 0)) for name in ("year", "month", "day", "hour", "minute", "second")
    )
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    zone = UTC if "utc" in parts else None
    offset = parts.get("offset", "")
    # After a plain time, "-0100" is more often a counter or a clip's end than an offset.
    if offset and (offset[0] == "+" or zone or ":" in offset or parts.get("between", "").upper() == "T"):
        zone = timezone(int(f"{offset[0]}1") * timedelta(hours=int(offset[1:3]), minutes=int(offset[-2:])))
    try:
        return datetime(year, month, day, hour, minute, second, int(parts.get("fraction", "").ljust(6, "0")[:6]), zone)
    except ValueError:
        return None
