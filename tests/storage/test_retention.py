import os
from collections import Counter
from datetime import timedelta

import pytest

from edgewatch.config.retention import RetentionSettings
from edgewatch.core.types import Reason
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.backup.archive import named_files
from edgewatch.storage.database.tables.learning import Trigger, VersionState
from edgewatch.storage.database.tables.review import HoldRow, LabelRow
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow, ItemState
from edgewatch.storage.retention import apply_retention
from edgewatch.training.trainings import request_training
from edgewatch.training.versions import read_model, roll_back
from tests.support.learning import add_version
from tests.support.review import JPEG, add_item
from tests.support.upkeep import reviewed, stored

DEFAULTS = RetentionSettings()


def in_days(days):
    return utc_now() + timedelta(days=days)


def capped(frames):
    return DEFAULTS.model_copy(update={"max_disk": frames * len(JPEG)})


def displaced(store, *, held=False, **columns):
    with_id = add_item(store, **columns)
    with store.writing() as session:
        item = session.get_one(ItemRow, with_id)
        item.state = ItemState.DISPLACED
        session.add_all(HoldRow(frame_id=frame.id, until=in_days(500)) for frame in item.frames if held)
    return with_id


def test_what_a_killed_process_left_behind_goes_after_a_day(store):
    add_item(store)
    with store.writing() as session:
        under_way = request_training(session, "yard", Trigger.PERSON).id
    names = ["files/frames/.a.partial", "runner/.b.partial", "scratch/ended/model", f"scratch/{under_way}/model"]
    for path in (paths := [store.data_dir / name for name in names]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    for days, left in ((0, paths), (2, paths[-1:])):
        for path in {*paths, *(path.parent for path in paths)}:
            os.utime(path, (in_days(-days).timestamp(),) * 2)
        apply_retention(store, DEFAULTS, utc_now())
        assert [path for path in paths if path.exists()] == left


def test_an_empty_store(store):
    assert apply_retention(store, DEFAULTS, utc_now()).stored_bytes == 0


def test_old_footage_that_was_stored_lately_stays(store):
    displaced(store, days_ago=3000)
    assert apply_retention(store, DEFAULTS, in_days(89)).deleted_files == 0
    assert apply_retention(store, RetentionSettings(max_age="off"), in_days(900)).deleted_files == 0


@pytest.mark.parametrize(("limits", "days"), [(DEFAULTS, 91), (capped(0), 2)])
def test_what_is_needed_outlasts_either_limit(store, limits, days):
    kept = [reviewed(store, "right", frames=3), reviewed(store, "rule"), displaced(store, held=True)]
    accepted, gone = reviewed(store, "normal", frames=2), displaced(store)
    kept.append(reviewed(store, "normal", followed=False))
    first, _ = add_version(store), add_version(store)

    done = apply_retention(store, limits, in_days(days))

    assert Counter(stored(store, FrameRow.item_id)) == Counter(kept)
    assert accepted in stored(store, ItemRow.id)
    assert gone not in stored(store, ItemRow.id)
    assert len(stored(store, LabelRow.id)) == 1
    assert store.files.sizes().keys() == named_files(store)
    assert (done.deleted_files, done.is_over_cap) == (5, limits is not DEFAULTS)
    with store.writing() as session:
        assert read_model(store, roll_back(session, "yard")) == read_model(store, first)


def test_the_cap_takes_the_least_needed_and_oldest_first_and_no_more_than_it_must(store):
    order = [displaced(store, days_ago=1), displaced(store), reviewed(store, "normal", days_ago=9)]
    order += [add_item(store, reasons=[Reason.RULE], days_ago=20), add_item(store, days_ago=30)]
    assert apply_retention(store, capped(0), utc_now()).deleted_files == 0
    for left in (5, 4, 3, 2, 1):
        assert not apply_retention(store, capped(left), in_days(2)).is_over_cap
        assert set(stored(store, FrameRow.item_id)) == set(order[-left:])


def test_an_open_item_never_grows_too_old_but_the_cap_holds_where_nobody_reviews(store):
    _, newer = add_item(store, days_ago=2), add_item(store)
    assert apply_retention(store, DEFAULTS, in_days(900)).deleted_files == 0
    assert not apply_retention(store, capped(1), in_days(2)).is_over_cap
    assert stored(store, ItemRow.id) == [newer]


def test_open_items_and_refused_versions_can_expire_but_labels_never(store):
    labelled, _ = reviewed(store, "right"), add_item(store)
    add_version(store, state=VersionState.REFUSED)
    waiting = add_version(store, state=VersionState.WAITING)
    apply_retention(store, RetentionSettings(include_open=True), in_days(91))
    assert stored(store, ItemRow.id) == stored(store, FrameRow.item_id) == [labelled]
    assert list(store.files.sizes("models")) == [waiting.model]
