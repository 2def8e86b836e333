"""Stops and starts on a file system that is really full, and whose other user takes whatever room turns up."""

import logging
import os
import shutil
import sys
from contextlib import closing

from edgewatch.config import Settings
from edgewatch.runtime.claims import joined
from edgewatch.storage.backup.create import back_up
from edgewatch.storage.backup.restore import restore
from edgewatch.storage.database.store import Store
from edgewatch.storage.journal import reserve
from edgewatch.storage.journal.journal import DISTANCES, FILE, OUTBOX, REFUSED, WRITES, Changes, Journal, Record
from tests.support.faults import on_a_small_disk, take_all_room


def item(name, picture_bytes=1000):
    picture = os.urandom(picture_bytes)
    writes = [Record(FILE, {"key": name}, picture), Record("item", {"id": name, "frames": [{"image": name}]})]
    alert = Record("event", {"payload": {"camera": "yard", "item": name}}, picture)
    return {"yard": Changes([*writes, Record(DISTANCES, {})], [alert], {name: "1"}, [(1.0, name)])}


def held(journal):
    queues = {queue: (journal.waiting(queue), journal.oldest(queue, 10**6)) for queue in (WRITES, OUTBOX, REFUSED)}
    return queues, list(journal.state("yard").items()), journal.replayed("yard")


def stop_and_start_with_no_room(folder):
    settings = Settings(data_dir=(data := folder / "data"))
    with joined(settings) as (_, journal):
        journal.top_up_reserve()
        # More waits on the disk than the reserve could hold.
        journal.commit(item("large", reserve.RESERVE_BYTES // 2))
        journal.commit(item("earlier"))
        journal.scrub()
        take_all_room(data)
        journal.commit(item("first", 100_000) | {"gate": Changes(state={"a": "1"})})
        journal.commit({"yard": Changes(state={"earlier": None})})
        journal.remove(journal.oldest(OUTBOX, 2)[1:])
        journal.set_aside(journal.oldest(WRITES, 2)[1])
        expected = held(journal)
    for name in ("second", "third"):
        recording = take_all_room(data)
        with joined(settings) as (_, journal):
            assert held(journal) == expected and journal.refusal == "the disk is full"
            journal.commit(item(name))
            expected = held(journal)

    with closing(Store(data)) as store:
        restore(Settings(data_dir=folder / "restored"), back_up(store, folder).path)
    assert not (folder / "restored" / "runner" / "reserve").exists()
    recording.unlink()
    for place in (folder / "restored", data):
        with closing(Journal(place)) as journal:
            assert held(journal) == expected and journal.refusal is None
            picture = journal.oldest(OUTBOX, 9)[-1].data
            journal.remove(journal.oldest(OUTBOX, 9))
            journal.top_up_reserve()
        with closing(Journal(place)) as journal:
            assert journal.waiting(OUTBOX) == 0
        room = (place / "runner" / "reserve").read_bytes()
        assert len(room) == reserve.RESERVE_BYTES and picture not in room


def wait_with_more_than_the_reserve_holds(folder):
    settings, names = Settings(data_dir=(data := folder / "data")), [str(number) for number in range(40)]
    with joined(settings) as (_, journal):
        journal.top_up_reserve()
        journal.scrub()
        take_all_room(data)
        for name in names:
            journal.commit(item(name, reserve.RESERVE_BYTES // 40))
    take_all_room(data)
    with joined(settings) as (_, journal):
        writes, alerts = journal.oldest(WRITES, 999), journal.oldest(OUTBOX, 999)
        items, files = ([record.body for record in writes if record.kind == kind] for kind in ("item", FILE))
        assert [body["id"] for body in items] == [alert.body["payload"]["item"] for alert in alerts] == names
        pictured = [body["id"] for body in items if body["frames"]]
        assert 5 < len(pictured) < 20 and pictured == [file["key"] for file in files][: len(pictured)]

        flood = [Record("event", {"payload": os.urandom(50_000).hex()}) for _ in range(reserve.RESERVE_BYTES // 40_000)]
        journal.commit({"yard": Changes(outbox=flood)})
    with joined(settings) as (_, journal):
        assert journal.oldest(OUTBOX, 999)[-1].body == flood[-1].body


def both(folder):
    logging.basicConfig(level=logging.INFO, stream=sys.stdout)
    reserve.RESERVE_BYTES = 4 * 2**20
    stop_and_start_with_no_room(folder)
    for path in (folder / "data").iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    wait_with_more_than_the_reserve_holds(folder)


def test_a_stop_on_a_full_disk_keeps_what_waited_and_gives_up_pictures_first(tmp_path, capfd):
    on_a_small_disk(both, tmp_path, 24)
    log = capfd.readouterr().out
    assert "the newest pictures are left out" in log and "of the oldest unsent records are lost" in log


def test_a_torn_reserve_does_not_keep_the_daemon_from_starting(tmp_path, caplog):
    with closing(Journal(tmp_path)) as journal:
        journal.top_up_reserve()
        journal.commit(item("kept"))
        expected = held(journal)
    reserve.Reserve(journal.folder).write(b"PK half a zip")
    with closing(Journal(tmp_path)) as journal:
        assert held(journal) == expected and "damaged" in caplog.text
