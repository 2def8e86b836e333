from contextlib import closing
from datetime import UTC, datetime, timedelta

from sqlalchemy import event

from edgewatch.integrations.digest.blind_time import gaps_by_camera
from edgewatch.storage.database.store import Store


def test_a_day_that_is_not_over_is_asked_about_with_the_same_query_as_a_whole_one(tmp_path):
    """Each different query would stay in the caches of SQLAlchemy and of every connection, at about 1 MB."""
    start, queries = datetime(2026, 5, 4, tzinfo=UTC), set()
    with closing(Store(tmp_path)) as store, store.reading() as session:
        event.listen(session.connection(), "before_cursor_execute", lambda *details: queries.add(details[2]))
        for hours in (1, 9, 25):
            gaps_by_camera(session, [], (start, start + timedelta(hours=hours)))
    assert len(queries) == 1
