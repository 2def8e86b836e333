"""Counts by class and zone over time, by the site's hours or days."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TextIO
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.history import periods_between
from edgewatch.storage.database.tables.history import PeriodRow

Step = Literal["hour", "day"]
MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class Count:
    """How many of a class were in view in one hour or day. Where nothing was counted, both numbers are None."""

    time: datetime
    """The start of the hour or day."""
    zone: str
    """Empty for the whole frame."""
    label: str
    mean: float | None
    peak: int | None
    samples: int


def counts_over_time(
    session: Session,
    camera: str,
    timezone: ZoneInfo,
    step: Step = "hour",
    since: datetime | None = None,
    until: datetime | None = None,
) -> list[Count]:
    """Every step from the first that has a count to the last, for each zone and class that was ever counted in them."""
    tallies: defaultdict[tuple[float, str, str], list[int]] = defaultdict(lambda: [0, 0, 0])
    query = select(PeriodRow.start, PeriodRow.counts).where(*periods_between(camera, since, until))
    for start, counts in session.connection().execute(query):
        slot = _start_of(start, step, timezone) if counts else 0
        for zone, label, samples, total, peak in counts:
            tally = tallies[slot, zone, label]
            tally[:] = tally[0] + samples, tally[1] + total, max(tally[2], peak)
    if not tallies:
        return []
    series, first, last = sorted({key[1:] for key in tallies}), min(tallies)[0], max(tallies)[0]
    if len(series) * (last - first) / (3600 if step == "hour" else 86400) > MOST_ROWS:
        raise EdgewatchError(f"That would be more than {MOST_ROWS:,} rows. Choose a shorter time, or count by day.")
    found = []
    for slot in _slots(first, last, step, timezone):
        time = datetime.fromtimestamp(slot, timezone)
        for zone, label in series:
            samples, total, peak = tallies.get((slot, zone, label), (0, 0, 0))
            mean = round(total / samples, 3) if samples else None
            found.append(Count(time, zone, label, mean, peak if samples else None, samples))
    return found


def peak_counts(session: Session, since: datetime, until: datetime) -> dict[str, dict[str, int]]:
    """The most of each class that were in view at once, by camera."""
    peaks: dict[str, dict[str, int]] = {}
    within = PeriodRow.start >= since.timestamp(), PeriodRow.start < until.timestamp()
    for camera, counts in session.execute(select(PeriodRow.camera, PeriodRow.counts).where(*within)):
        for label, peak in ((label, peak) for zone, label, _, _, peak in counts if not zone):
            peaks.setdefault(camera, {})[label] = max(peak, peaks.get(camera, {}).get(label, 0))
    return peaks


def write_csv(counts: Iterable[Count], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(["time", "zone", "class", "mean", "peak", "samples"])
    writer.writerows(
        (c.time.isoformat(), _as_text(c.zone), _as_text(c.label), c.mean, c.peak, c.samples) for c in counts
    )


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


def _start_of(seconds: float, step: Step, timezone: ZoneInfo) -> float:
    local = datetime.fromtimestamp(seconds, timezone).replace(minute=0, second=0, microsecond=0)
    return (local if step == "hour" else local.replace(hour=0, fold=0)).timestamp()


def _slots(first: float, last: float, step: Step, timezone: ZoneInfo) -> Iterator[float]:
    while first <= last:
        yield first
        # Well into the next one, since a day may have 23 or 25 hours.
        first = _start_of(first + (5400 if step == "hour" else 36 * 3600), step, timezone)
