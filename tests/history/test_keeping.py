"""Which pictures history keeps, for how long, and what it counts."""

import io
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edgewatch.config.retention import RetentionSettings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Detections, Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.history.counts import counts_over_time, peak_counts, write_csv
from edgewatch.history.keeping import BYTES_A_DAY, HistoryKeeper
from edgewatch.storage.backup.archive import named_files
from edgewatch.storage.database.tables.history import PeriodRow
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.retention import apply_retention
from tests.support.history import at, keep, keep_a_visit, scene
from tests.support.review import NOON, add_item
from tests.support.upkeep import stored


def kept_bytes(keeper, seconds, picture, **more):
    records = keeper.observe(Sample(NOON + timedelta(seconds=seconds), picture, ""), **{"changed": True} | more)
    return sum(len(record.data or b"") for record in records)


def test_a_picture_is_kept_only_when_the_scene_has_changed():
    keeper, empty, ball = HistoryKeeper("yard"), scene(), scene(ball=True)
    shown = [(0, empty, True), (20, empty, True), (40, ball, True), (42, empty, True), (60, empty, False)]
    kept = [bool(kept_bytes(keeper, seconds, picture, changed=changed)) for seconds, picture, changed in shown]
    assert kept == [True, False, True, False, True]
    assert not kept_bytes(keeper, 99, ball, keep_pictures=False)


def test_a_busy_day_stays_within_its_bytes_and_still_has_room_for_an_arrival():
    noise = [ArrayPicture(np.random.default_rng(n).integers(0, 99 * n, (360, 640, 3), np.uint8)) for n in (1, 2)]
    keeper, total, count = HistoryKeeper("yard"), 0, 0
    for seconds in range(0, 86400, 60):
        size = kept_bytes(keeper, seconds, noise[count % 2])
        total, count = total + size, count + bool(size)
    assert 0.8 * BYTES_A_DAY < total <= BYTES_A_DAY
    assert kept_bytes(keeper, 86400, noise[0], detections=Detections.from_labels([(0, 0, 1, 1)], ["truck"]))


def test_history_is_thinned_with_age_and_then_expires(store):
    keep(store, {n / 12: scene(ball=n % 2) for n in range(24)}, counts=lambda hours: {"": {"car": 1}})
    for days, left in ((6, 24), (8, 8), (31, 2), (91, 0)):
        apply_retention(store, RetentionSettings(), utc_now() + timedelta(days=days))
        assert len(named_files(store)) == len(store.files.sizes()) == left
        assert bool(stored(store, PeriodRow.start)) == bool(left)


def test_over_the_cap_history_gives_way_to_items(store):
    keep_a_visit(store), add_item(store)
    limits = RetentionSettings().model_copy(update={"max_disk": sum(store.files.sizes().values()) - 1})
    apply_retention(store, limits, utc_now() + timedelta(days=2))
    assert sorted(stored(store, MediaRow.kind)) == ["frame"] + ["history"] * 11


def test_counts_are_by_the_sites_hours_and_unknown_is_an_empty_cell(store):
    cars = {0.6: 2, 0.61: 5, 1.4: 2, 1.6: None, 2.6: 0}
    keep(store, dict.fromkeys(cars, scene()), counts=lambda h: None if cars[h] is None else {"=bay": {"car": cars[h]}})
    with store.reading() as session:
        write_csv(counts_over_time(session, "yard", ZoneInfo("Asia/Kolkata")), text := io.StringIO())
    assert text.getvalue().split() == [
        "time,zone,class,mean,peak,samples",
        "2026-03-02T18:00:00+05:30,'=bay,car,3.0,5,3",
        "2026-03-02T19:00:00+05:30,'=bay,car,,,0",
        "2026-03-02T20:00:00+05:30,'=bay,car,0.0,0,1",
    ]


@pytest.mark.parametrize(("day", "length"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_a_day_on_which_the_clocks_change_has_all_its_hours(store, day, length):
    zone = ZoneInfo("Europe/Berlin")
    first = (datetime.fromisoformat(day).replace(tzinfo=zone).astimezone(UTC) - NOON) / timedelta(hours=1)
    keep(store, {first + n: scene() for n in range(length + 1)}, counts=lambda h: {"": {"car": int(h - first)}})
    with store.reading() as session:
        assert [count.peak for count in counts_over_time(session, "yard", zone)] == list(range(length + 1))
        assert [count.samples for count in counts_over_time(session, "yard", zone, "day")] == [length, 1]
        assert peak_counts(session, at(first), at(first + 3)) == {"yard": {"car": 2}}
