"""The times that cameras and recorders write into the names of files and folders."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from enum import Enum, auto
from pathlib import Path

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?P<year>(?:19[789]|20\d)\d)"
_MONTH, _DAY = r"(?P<month>0[1-9]|1[0-2])", r"(?P<day>[0-3]\d)"
_DATE = rf"(?<!\d){_YEAR}[-_.:/Y年]?{_MONTH}[-_.:/M月]?{_DAY}[D日]?"
_SHORT_DATE = rf"(?<!\d)(?P<year>[12]\d)-?{_MONTH}-?{_DAY}"
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_BETWEEN = r"(?P<between>T|[-_., ]{0,3}|[ _]at[ _])"
_CLOCK = (
    r"(?P<hour>[0-2]\d|\d(?=[-_.:]\d\d[-_.:]\d\d))[-_.:h/ 时時]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m/ 分]?(?P<second>[0-5]\d)"
    r"(?:(?:[.,]|[-_]?(?=\d{3}(?!\d))|-?(?=\d{6}(?!\d)))(?P<fraction>\d{1,9}))?)?(?!\d)"
    r"(?:[\s_]?(?P<half>[AP]M)(?![a-z]))?"
    r"(?:[ _]?(?P<utc>Z|UTC|GMT)(?![a-z]))?(?P<offset>[-+](?:0\d|1[0-4])[-_:]?(?:00|30|45)(?!\d))?"
)
_SIX_DIGITS = r"(?P<hour>[0-2]\d)(?P<minute>[0-5]\d)(?P<second>[0-5]\d)"
_MINUTE_SECOND = r"(?P<minute>[0-5]\d)[-_.M](?P<second>[0-5]\d)(?!\d)"


class Form(Enum):
    """How surely a part of a path is a time."""

    WRITTEN_OUT = auto()
    UNBROKEN = auto()
    """A date and a clock in one run of digits."""
    UNIX = auto()
    """Seconds since 1970, or a serial number."""
    CLOCK = auto()
    """Six digits below a date's folder: a clock, or a counter."""
    YEAR_LAST = auto()
    """The day and the month may be either way round."""


@dataclass(frozen=True)
class PathTime:
    """One reading of a path as a time."""

    time: datetime
    """Naive where the path gives no zone."""
    form: Form
    day_first: bool = False


def _compiled(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.IGNORECASE) for pattern in patterns]


_IN_TEXT = _compiled(
    rf"{_DATE}{_BETWEEN}{_CLOCK}",
    rf"(?<!\d){_YEAR}([-_.])(?P<month>1?\d)\2(?P<day>[0-3]?\d)(?!\d){_BETWEEN}{_CLOCK}",
    rf"(?<!\d)(?P<day>[0-3]?\d)[-_. ]?{_MONTH_NAME}[-_., ]{{0,2}}{_YEAR}{_BETWEEN}{_CLOCK}",
    rf"{_MONTH_NAME}[-_. ]{{0,2}}(?P<day>[0-3]?\d)[-_., ]{{1,2}}{_YEAR}{_BETWEEN}{_CLOCK}",
    rf"(?<!\d){_YEAR}[-_. ]{_MONTH_NAME}[-_. ]{_DAY}{_BETWEEN}{_CLOCK}",
)
_YEAR_LAST = _compiled(
    rf"(?<!\d)(?P<month>[01]?\d)[-_](?P<day>[0-3]?\d)[-_]{_YEAR}{_BETWEEN}{_CLOCK}",
    rf"(?<!\d)(?P<day>[0-3]?\d)[-_.](?P<month>[01]?\d)[-_.]{_YEAR}{_BETWEEN}{_CLOCK}",
)
_DASHCAM = re.compile(rf"{_SHORT_DATE}[-_]{_SIX_DIGITS}(?!\d)")
_UNIX = re.compile(r"(?<![\da-zA-Z])(1[2-9]\d{8}|2[01]\d{8})(?:\.(\d{1,9})|((?:\d{3}){1,3}))?(?![\da-zA-Z])")
_FRIGATE = re.compile(rf"{_DATE}/(?P<hour>\d\d)/[^/]+/(?P<minute>\d\d)\.(?P<second>\d\d)\.mp4$")
_ZONEMINDER = re.compile(r"\d+-(?:video|capture|analyse)")
_IN_FOLDERS = _compiled(
    # The date in folders and the time below it, perhaps after a camera's folder or Dahua's channel/kind/hour.
    rf"{_DATE}/(?:[^/]+/){{0,3}}(?:[^/]*[^/\d])??(?=\d\d[-_.:h]\d\d[-_.:m]\d\d){_CLOCK}[^/]*$",
    rf"{_DATE}/(?:\d{{3}}/jpg/)?(?=\d\d/\d\d[-_./m]?\d\d){_CLOCK}[^/]*$",
    rf"{_DATE}/?(?P<hour>\d\d)H?/(?:E\d)?{_MINUTE_SECOND}[^/]*$",  # Yi and Xiaomi.
    rf"{_DATE}/(?P<hour>\d\d)/(?P<minute>[0-5]\d)\.mp4$",  # Wyze.
    rf"/(?P<year>[12]\d)-{_MONTH}-{_DAY}/(?=\d\d-\d\d-\d\d){_CLOCK}[^/]*$",  # Blink.
    rf"/20(\d{{6}})/(?:[^/]+/)?[AP](?=\1){_SHORT_DATE}{_SIX_DIGITS}\d{{0,2}}\.[^/]+$",  # CamHi's snapshots.
)
_CLOCK_IN_FOLDER = re.compile(rf"{_DATE}/(?:[^/]+/){{0,3}}(?=\d{{6}}){_CLOCK}[^/]*$", re.IGNORECASE)


def times_in_path(path: Path) -> list[PathTime]:
    """Every reading of the path as a time, the likeliest first."""
    nearby, name = "/".join(path.absolute().parts[-7:]), path.stem
    if match := _FRIGATE.search(nearby):
        # Frigate has named its folders in UTC since it stopped using year-month/day.
        return _reading(match, Form.WRITTEN_OUT, None if match[0][7] == "/" else UTC)
    if _ZONEMINDER.fullmatch(name):
        return []
    for pattern in _IN_TEXT:
        if match := pattern.search(name):
            form = Form.UNBROKEN if match[0].isdigit() else Form.WRITTEN_OUT
            if found := _reading(match, form, UTC if name.startswith("PXL_") else None):  # Google's phones.
                return found
    found = [time for pattern in _YEAR_LAST for time in _reading(pattern.search(name), Form.YEAR_LAST)]
    if match := _UNIX.search(name):
        seconds = float(f"{match[1]}.{match[2] or match[3] or 0}")
        found.append(PathTime(datetime.fromtimestamp(seconds, UTC), Form.UNIX))
    found += [time for pattern in _IN_FOLDERS for time in _reading(pattern.search(nearby), Form.WRITTEN_OUT)]
    return (
        found + _reading(_DASHCAM.search(name), Form.UNBROKEN) + _reading(_CLOCK_IN_FOLDER.search(nearby), Form.CLOCK)
    )


def time_in_text(text: str) -> datetime | None:
    """A date and clock as metadata spells them. It is naive where no zone is given."""
    return next(
        (found.time for pattern in _IN_TEXT for found in _reading(pattern.search(text), Form.WRITTEN_OUT)), None
    )


def _reading(match: re.Match[str] | None, form: Form, zone: timezone | None = None) -> list[PathTime]:
    """The match's time, or nothing if there is no such day or hour."""
    if match is None:
        return []
    parts = {name: text for name, text in match.groupdict().items() if text}
    if parts["month"].isalpha():
        parts["month"] = str(_MONTHS.index(parts["month"].lower()) + 1)
    year, month, day, hour, minute, second = (
        int(parts.get(name, 0)) for name in ("year", "month", "day", "hour", "minute", "second")
    )
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    zone = UTC if "utc" in parts else zone
    offset = parts.get("offset", "")
    # After a plain time, "-0100" is more often a counter or a clip's end than an offset.
    if offset and (offset[0] == "+" or zone or ":" in offset or parts.get("between", "").upper() == "T"):
        zone = timezone(int(f"{offset[0]}1") * timedelta(hours=int(offset[1:3]), minutes=int(offset[-2:])))
    microsecond = int(parts.get("fraction", "").ljust(6, "0")[:6])
    try:
        time = datetime(year if year > 99 else 2000 + year, month, day, hour, minute, second, microsecond, zone)
    except ValueError:
        return []
    return [PathTime(time, form, day_first=match.start("day") < match.start("month"))]
