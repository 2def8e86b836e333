import os
from contextlib import closing

import pytest

from edgewatch.storage.journal import file as journal_file
from edgewatch.storage.journal import journal as module
from edgewatch.storage.journal.journal import DISTANCES, FILE, OUTBOX, WRITES, Changes, Journal, Record
from tests.support.faults import disk_full

PICTURE = Record(FILE, {"key": "a.jpg"}, bytes(10_000))
ITEM = Record("item", {"id": "a", "frames": [{"image": "a.jpg"}]})
ALERT = Record("event", {"payload": {"camera": "yard"}}, bytes(10_000))


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path)) as opened:
        yield opened


def test_what_waits_is_bounded_and_pictures_give_way_to_items_and_alerts(journal, monkeypatch, caplog):
    monkeypatch.setattr(module, "BACKLOG_BYTES", 30_000)
    for _ in range(400):
        journal.commit({"yard": Changes([PICTURE, ITEM, Record(DISTANCES, {})], [ALERT])})
    writes, alerts = journal.oldest(WRITES, 9999), journal.oldest(OUTBOX, 9999)
    assert [record.kind for record in writes[:9]] == [FILE, "item", DISTANCES] * 3
    assert all(record.body == {"id": "a", "frames": []} for record in writes[9:])
    assert [bool(alert.data) for alert in alerts[:5]] == [True] * 3 + [False] * 2
    assert 100 < len(alerts) == journal.waiting(OUTBOX) < 400 and 100 < len(writes) == journal.waiting(WRITES) < 400
    assert caplog.text.count("wait for the store") == caplog.text.count("wait for the broker") == 1

    journal.withdraw_pictures("yard")
    journal.remove(writes)
    journal.commit({"yard": Changes([PICTURE], [ALERT])})
    assert journal.oldest(WRITES, 9)[0].data and journal.oldest(OUTBOX, 9999)[-1].data


def test_a_full_disk_loses_nothing_if_room_is_made_before_the_stop(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_file, "_RETRY_SECONDS", 0)
    with closing(Journal(tmp_path)) as journal:
        journal.commit({"yard": Changes(outbox=[ALERT])})
        with disk_full(os.getpid()):
            journal.remove(journal.oldest(OUTBOX, 9))
            journal.commit({"yard": Changes([PICTURE, ITEM], state={"kept": "1"})})
            assert "the disk is full" in journal.refusal
            with pytest.raises(Exception, match="disk"):
                journal.scrub()
    with closing(Journal(tmp_path)) as journal:
        assert (journal.waiting(OUTBOX), journal.state("yard"), journal.refusal) == (0, {"kept": "1"}, None)
        assert [record.data for record in journal.oldest(WRITES, 9)] == [PICTURE.data, None]
