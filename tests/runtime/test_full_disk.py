"""The real daemon on a file system that is really full. `tests/storage/journal/test_reserve.py` has the finer cases."""

from contextlib import closing

import httpx

from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import ItemRow
from edgewatch.storage.journal.journal import OUTBOX, Journal
from edgewatch.storage.journal.reserve import RESERVE_BYTES
from tests.support import needs
from tests.support.daemon import daemon
from tests.support.faults import on_a_small_disk, take_all_room
from tests.support.processes import free_port, running, wait_until
from tests.support.upkeep import stored


def stop_and_start(folder):
    data, port = folder / "data", free_port()
    # Neither the camera nor the broker answers, so there is an alert, and it has to wait.
    camera = {"source": f"rtsp://127.0.0.1:{free_port()}/yard", "offline_after": 3600}
    settings = {"cameras": {"yard": camera}, "mqtt": {"host": "127.0.0.1", "port": free_port()}, "web": {"port": port}}
    with daemon(folder, settings) as first:
        first.wait_for(lambda: reserve_size(data) == RESERVE_BYTES, "the reserve")
    first.config.write_text(first.config.read_text().replace("3600", "1"))
    command = [needs.EDGEWATCH, "run", "--config", first.config]

    def ask(path):
        return httpx.get(f"{first.url}{path}", trust_env=False, timeout=60).text

    def wait_with_one_alert():
        wait_until(lambda: "edgewatch_mqtt_unsent_events 1.0" in ask("/metrics"), "the alert")

    take_all_room(data)
    with running(command, port=port):
        take_all_room(data)
        wait_until(lambda: "the disk is full" in ask("/readyz"), "the refusal", 180)
        wait_with_one_alert()
    with closing(Journal(data)) as journal:
        (alert,) = journal.oldest(OUTBOX, 9)

    recording = take_all_room(data)
    with running(command, port=port):
        wait_with_one_alert()
        recording.unlink()
        wait_until(lambda: ask("/readyz").strip() == "ready", "the daemon to be ready")
    with closing(Store(data)) as store, closing(Journal(data)) as journal:
        assert journal.oldest(OUTBOX, 9) == [alert]
        assert stored(store, ItemRow.id) == [alert.body["payload"]["item"]]


def reserve_size(data):
    return sum(file.stat().st_size for file in data.glob("runner/reserve"))


def test_an_alert_outlasts_a_stop_and_a_start_on_a_full_disk(tmp_path):
    on_a_small_disk(stop_and_start, tmp_path, 48)
