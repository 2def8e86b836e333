"""Erasing and masking what a runner keeps on its own disk, with the real embedder."""

from contextlib import closing
from zoneinfo import ZoneInfo

import pytest

from edgewatch.config import CameraSettings
from edgewatch.core.geometry import box_outline
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Frame, Reason, Sample, VerdictKind
from edgewatch.integrations.events import Event, EventType
from edgewatch.integrations.router import BrokerSink, Router
from edgewatch.storage import erasing
from edgewatch.storage.database import writes
from edgewatch.storage.database.records import StoredItem
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import CommandRow, ItemRow
from edgewatch.storage.journal.journal import OUTBOX, STALE_SNAPSHOTS, WRITES, Changes, Journal
from edgewatch.storage.reference.privacy import mask_reference
from edgewatch.storage.runner_privacy import erase
from tests.support.novelty import MINUTE, WatchedCamera
from tests.support.privacy import WINDOW, files_with_secret, scene, shows_secret
from tests.support.review import NOON, add_item
from tests.support.upkeep import stored


def sample(minutes, *, secret):
    return Sample(NOON + minutes * MINUTE, ArrayPicture(scene(secret=secret)), "yard")


def camera_in(folder, **settings):
    return WatchedCamera(folder, size_wh=(256, 128), **settings)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as opened:
        yield opened


@pytest.mark.parametrize("whole_range", [False, True])
def test_a_stopped_runner_loses_the_pictures_before_it_can_send_them(store, tmp_path, whole_range):
    with closing(Journal(tmp_path)) as journal:
        camera = camera_in(folder := journal.folder_of("yard"))
        for minutes in range(-40, 3):
            camera.see(sample(minutes, secret=minutes >= 0))
        (item,) = camera.items.values()
        camera.judge(item, VerdictKind.NORMAL)
        size_before, frame = camera.stage.reference_size, Frame(sample(0, secret=True))
        entry = StoredItem(item.id, "yard", item.time, item.last_seen, NOON.date(), [Reason.FAR], frame_ids=[frame.id])
        unsent = [writes.camera_record("yard", CameraSettings(source=""), journal.runner_id)]
        unsent += writes.item_writes(entry, [frame])
        router = Router([BrokerSink()])
        (alert,) = router.records(Event("yard", EventType.ALERT, "far", NOON, "", item=item.id, frame=frame))
        journal.commit({"yard": Changes(unsent, [alert], {f"item/{item.id}": "{}", f"look/{item.id}": "{}"})})
        journal.commit({"gate": Changes(outbox=router.records(Event("gate", EventType.ALERT, "far", NOON, "")))})
        with store.writing() as session:
            for record in journal.oldest(WRITES, 1 if whole_range else 9):
                writes.apply(session, record)
    kept = add_item(store, days_ago=1)
    assert files_with_secret(folder)

    in_range = erasing.of_range(store, "yard", NOON, NOON + 9 * MINUTE, ZoneInfo("UTC"))
    erase(store, in_range if whole_range else erasing.of_item(store, item.id), "ada")

    assert all(stored(store, CommandRow.done_at))
    assert stored(store, ItemRow.id) == [kept]
    assert not files_with_secret(tmp_path)
    assert not any(b"JFIF" in path.read_bytes() for path in tmp_path.glob("runner/journal.db*"))
    with closing(Journal(tmp_path)) as journal:
        assert [record.body["topic"] for record in journal.oldest(OUTBOX, 9)] == ["gate/alert/far"]
        assert (journal.waiting(WRITES), journal.waiting(STALE_SNAPSHOTS), journal.state("yard")) == (0, 1, {})
    again = camera_in(folder)
    assert 0 < again.stage.reference_size < size_before
    assert not again.stage.item_boxes
    assert not again.see(sample(20, secret=False)).far
    assert again.see(sample(21, secret=True)).far


def test_a_new_mask_reaches_the_reference_and_older_frames_that_join_it(tmp_path):
    camera = camera_in(tmp_path)
    camera.see(sample(0, secret=True))
    assert files_with_secret(tmp_path)
    assert [mask_reference(tmp_path / "reference", [box_outline(WINDOW)]) for _ in range(2)] == [True, False]
    stage = camera_in(tmp_path, privacy_masks=[WINDOW]).stage
    stage.apply_verdict("verdict", "item", VerdictKind.NORMAL, sample(1, secret=True), [])
    assert stage.reference_size == 2
    assert not any(shows_secret(stage.jpeg_of(entry.sample)) for entry in stage.entries)
    assert not files_with_secret(tmp_path)
