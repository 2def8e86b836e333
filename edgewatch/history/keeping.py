"""Choosing which of a camera's samples to keep as history, and adding up its counts."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np

from edgewatch.core.geometry import box_areas
from edgewatch.core.pictures import encode_jpeg, fit_within
from edgewatch.core.types import Detections, Pixels, Sample
from edgewatch.storage.database.history import history_record, period_record
from edgewatch.storage.journal.journal import Record

BYTES_A_DAY = 20_000_000
_BURST_BYTES = 3_000_000
"""What a quiet time can save up for a busy one. It is part of the day's bytes."""
_BYTES_FOR_ARRIVALS = 1_000_000
"""The last of that is kept for a class that the previous picture did not have."""
_LEAST_SECONDS_APART = 10
_LONGEST_SIDE, _QUALITY = 960, 70
_GLIMPSE_WH, _VISIBLE_CHANGE = (64, 48), 12
_MOST_BOXES = 50

_PERIOD_SECONDS = 900
"""Every time zone's hours begin on a quarter of an hour."""
_BREAK_SECONDS = 120
_SAVE_SECONDS = 60

Counts = Mapping[str, Mapping[str, int]]


class HistoryKeeper:
    """Turns one camera's samples into the records of its history. It does no I/O."""

    def __init__(self, camera: str) -> None:
        self._camera = camera
        self._bytes_left = float(_BURST_BYTES)
        self._kept: tuple[datetime, Pixels, set[str]] | None = None
        """The time, a glimpse and the classes of the last picture."""
        self._has_changed = False
        self._period: tuple[float, float] | None = None
        self._tallies: dict[tuple[str, str], tuple[int, int, int]] = {}
        self._saved_until: float | None = None

    def observe(
        self,
        sample: Sample,
        *,
        changed: bool,
        keep_pictures: bool = True,
        counts: Counts | None = None,
        detections: Detections | None = None,
    ) -> list[Record]:
        """Takes in a sample.

        `counts` are by zone and class, and None while they are unknown. `detections` are the confident ones.
        """
        passed = abs(sample.time.timestamp() - self._period[1]) if self._period else 0
        self._bytes_left = min(_BURST_BYTES, self._bytes_left + passed * (BYTES_A_DAY - _BURST_BYTES) / 86400)
        self._has_changed |= changed
        records = self._count(sample.time.timestamp(), counts or {})
        if keep_pictures and (picture := self._keep(sample, detections or Detections.empty())):
            records.append(picture)
        return records

    def flush(self) -> list[Record]:
        """The counts that have not been written yet."""
        if self._period is None or self._saved_until == self._period[1]:
            return []
        self._saved_until = self._period[1]
        return [period_record(self._camera, *self._period, [(*key, *tally) for key, tally in self._tallies.items()])]

    def _count(self, now: float, counts: Counts) -> list[Record]:
        records, (start, end) = [], self._period or (now, now)
        if not 0 <= now - end <= _BREAK_SECONDS or now // _PERIOD_SECONDS != start // _PERIOD_SECONDS:
            records, start, self._tallies = self.flush(), now, {}
        self._period = start, now
        for zone, by_class in counts.items():
            for label, count in by_class.items():
                samples, total, peak = self._tallies.get((zone, label), (0, 0, 0))
                self._tallies[zone, label] = samples + 1, total + count, max(peak, count)
        if self._saved_until is None or abs(now - self._saved_until) >= _SAVE_SECONDS:
            records += self.flush()
        return records

    def _keep(self, sample: Sample, detections: Detections) -> Record | None:
        if self._kept and (
            not self._has_changed or abs(sample.time - self._kept[0]).total_seconds() < _LEAST_SECONDS_APART
        ):
            return None
        labels = set(detections.labels)
        has_arrival = bool(self._kept and labels - self._kept[2])
        if self._bytes_left < (0 if has_arrival else _BYTES_FOR_ARRIVALS):
            return None
        glimpse, self._has_changed = sample.picture.luma(_GLIMPSE_WH), False
        change = float((np.abs(glimpse.astype(int) - self._kept[1]) > _VISIBLE_CHANGE).mean()) if self._kept else 1.0
        if not (change or has_arrival):
            return None
        jpeg = encode_jpeg(sample.picture.bgr(fit_within(sample.picture.size_wh, _LONGEST_SIDE)), _QUALITY)
        self._kept, self._bytes_left = (sample.time, glimpse, labels), self._bytes_left - len(jpeg)
        largest = detections[np.argsort(-box_areas(detections.xyxy))[:_MOST_BOXES]]
        boxes = [{"label": row["label"], "xyxy": row["xyxy"]} for row in largest.to_rows()]
        details = {"size_wh": sample.picture.size_wh, "boxes": boxes, "worth": round(has_arrival + change, 3)}
        return history_record(self._camera, jpeg, sample.time, details)
