from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from sqlalchemy import func, select

from edgewatch.config import CameraSettings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Frame, Reason, Sample, VerdictKind
from edgewatch.errors import EdgewatchError
from edgewatch.review.verdicts import give_verdict, undo_verdict
from edgewatch.runtime.delivery import deliver
from edgewatch.storage.database import writes
from edgewatch.storage.database.records import StoredItem
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import DistanceRow, ItemRow, ItemState
from edgewatch.storage.journal.journal import REFUSED, WRITES, Changes, Journal
from tests.support.postgres import postgres

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
ITEM = StoredItem("item", "yard", NOON, NOON, NOON.date(), [Reason.FAR])
CAMERA = writes.camera_record("yard", CameraSettings(source="x"), "runner")


def item_with(*frame_ids, new=(), **changes):
    frames = [Frame(Sample(NOON, ArrayPicture(np.zeros((8, 8, 3), np.uint8)), ""), id=name) for name in new]
    return writes.item_writes(replace(ITEM, frame_ids=list(frame_ids), **changes), frames)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_writes_can_be_repeated_and_never_overrule_a_person(tmp_path, database):
    with ExitStack() as stack:
        url = stack.enter_context(postgres())() if database == "postgresql" else None
        store, journal = (stack.enter_context(closing(thing)) for thing in (Store(tmp_path, url), Journal(tmp_path)))

        def send(*records):
            journal.commit({"yard": Changes([*records, *records])})
            deliver(journal, store)
            with store.reading() as session:
                item = session.get(ItemRow, "item")
                frame_ids = [frame.id for frame in item.frames]
            assert sorted(path.stem for path in (tmp_path / "files").rglob("*.jpg")) == sorted(frame_ids)
            return item.state, frame_ids

        distances = writes.distances_record("yard", [(NOON, 0.1, 0.2, None)])
        for_no_camera = writes.distances_record("unknown", [(NOON, 0.1, 0.2, None)])
        assert send(CAMERA, for_no_camera, distances, *item_with("aa", new=["aa"])) == ("open", ["aa"])
        assert (journal.waiting(WRITES), journal.waiting(REFUSED)) == (0, 2)
        assert send(*item_with("bb", "aa", new=["bb"])) == ("open", ["bb", "aa"])
        assert send(*item_with("bb", state=ItemState.DISPLACED)) == ("displaced", ["bb"])
        with store.writing() as session:
            verdict = give_verdict(session, "item", VerdictKind.NORMAL, "ada")
        assert send(*item_with("cc", new=["cc"], state=ItemState.DISPLACED)) == ("reviewed", ["bb"])
        with store.writing() as session:
            undo_verdict(session, verdict.id, "ada")
            assert session.scalar(select(func.count()).select_from(DistanceRow)) == 1
        assert send(*item_with("dd", new=["dd"])) == ("open", ["dd", "bb"])


def test_a_journal_has_one_owner_and_keeps_its_runners_id(tmp_path):
    with closing(Journal(tmp_path)) as first:
        first.commit({"yard": Changes([CAMERA], state={"kept": "1", "gone": None})})
        with pytest.raises(EdgewatchError, match="Another edgewatch"):
            Journal(tmp_path)
    with closing(Journal(tmp_path)) as second:
        assert (second.runner_id, second.state("yard"), second.waiting(WRITES)) == (first.runner_id, {"kept": "1"}, 1)
    (tmp_path / "runner" / "journal.db").write_bytes(b"damaged" * 1000)
    with pytest.raises(EdgewatchError, match="move it away"):
        Journal(tmp_path)


def test_records_that_come_again_after_a_crash_take_no_picture_from_its_frame(tmp_path):
    with closing(Store(tmp_path)) as store, closing(Journal(tmp_path)) as journal:
        later = [*item_with("aa"), *item_with("bb", "aa", new=["bb"])]
        for records in ([CAMERA, *item_with("aa", new=["aa"])], later, later):
            journal.commit({"yard": Changes(records)})
            deliver(journal, store)
    assert sorted(path.stem for path in (tmp_path / "files").rglob("*.jpg")) == ["aa", "bb"]
