from contextlib import closing
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.distances import Thinner, log_distances
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import DistanceRow

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)


def test_old_history_is_thinned_and_keeps_its_peaks_and_its_count(tmp_path):
    with closing(Store(tmp_path)) as store:
        thinner = Thinner(store, "yard")
        assert not thinner.step()
        with store.writing() as session:
            ensure_camera(session, "yard")
            for days in (40, 3, 0):
                times = [NOW - timedelta(days=days, seconds=-2 * number) for number in range(3600)]
                rows = [{"camera": "yard", "time": time, "distance": 0.1, "threshold": 0.2} for time in times]
                rows[1234]["distance"] = 0.9
                log_distances(session, rows)
            log_distances(session, [rows[0] | {"time": NOW.replace(year=2199)}])  # From a clock that ran ahead.
        while thinner.step():
            pass
        with store.reading() as session:
            rows = list(session.scalars(select(DistanceRow).order_by("time")))
    assert [row.samples for row in rows] == [1800] * 2 + [30] * 120 + [1] * 3601
    assert [row.time for row in rows if row.distance == 0.9] == [
        NOW - timedelta(days=days, seconds=-2468) for days in (40, 3, 0)
    ]
