"""No stored picture is read without its camera's masks, and an item's other pictures live and die with it."""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import numpy as np

from edgewatch.config import CameraSettings
from edgewatch.config.retention import RetentionSettings
from edgewatch.core.pictures import ArrayPicture, decode_image
from edgewatch.core.types import Frame, Reason, Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.runtime.delivery import deliver
from edgewatch.storage import erasing
from edgewatch.storage.backup.archive import named_files
from edgewatch.storage.database import writes
from edgewatch.storage.database.cameras import effective_settings, get_camera
from edgewatch.storage.database.health import moved_record, view_record
from edgewatch.storage.database.records import StoredItem
from edgewatch.storage.database.tables.media import MediaKind, MediaRow
from edgewatch.storage.database.tables.watching import ItemState
from edgewatch.storage.journal.journal import Changes, Journal, Record
from edgewatch.storage.retention import apply_retention
from edgewatch.storage.runner_privacy import follow_masks_at_start
from tests.support.review import JPEG, NOON, client_of
from tests.support.upkeep import stored

GREY = ArrayPicture(np.full((200, 400, 3), 128, np.uint8))
MASK = [[0.1, 0.1], [0.2, 0.1], [0.2, 0.9], [0.1, 0.9]]
TO_THE_RIGHT = SimpleNamespace(matrix=[[1, 0, 0.3], [0, 1, 0]])
ITEM = StoredItem("item", "yard", NOON, NOON, NOON.date(), [Reason.FAR], frame_ids=["frame"])


def write(store, *records):
    with closing(Journal(store.data_dir)) as journal:
        journal.commit({"yard": Changes([*records, *records])})
        deliver(journal, store)


def add_item(store, item=ITEM):
    before, after = (Sample(NOON + timedelta(seconds=seconds), GREY, "") for seconds in (-2, 2))
    frame = Frame(Sample(NOON, GREY, ""), ordinary_jpeg=JPEG, ordinary_time=NOON - timedelta(days=1), id="frame")
    clip = writes.media_record("yard", "item", MediaKind.CLIP, b"mp4", before.time, after.time)
    camera = writes.camera_record("yard", CameraSettings(source=""), "runner")
    write(store, camera, *writes.item_writes(item, [frame], before, after), clip)


def draw(store, *masks):
    with store.writing() as session:
        camera = get_camera(session, "yard")
        camera.edited = camera.edited | {"privacy_masks": list(masks)}


def black_at(image):
    """In which tenths of its width."""
    return [tenth for tenth in range(10) if image[len(image) // 2, int((tenth + 0.5) * image.shape[1] / 10)].max() < 9]


def test_a_new_mask_is_on_every_earlier_picture_and_destroys_none(store):
    add_item(store)
    client, paths = client_of(store), ["frames/frame/image", "frames/frame/ordinary", "items/item/before"]
    paths += ["items/item/after", "frames/frame/image?size=100"]
    for masks, black in (([MASK], [1]), ([], [])):
        draw(store, *masks)
        assert [black_at(decode_image(client.get(f"/api/{path}").content)) for path in paths] == [black] * 5


def test_a_mask_also_covers_where_its_area_went_and_where_it_was(store):
    add_item(store)
    draw(store, MASK)

    def lefts():
        with store.reading() as session:
            return [mask[0][0] for mask in effective_settings(get_camera(session, "yard")).privacy_masks]

    for view, expected in (("second", [0.1, 0.4]), ("third", [0.1, 0.7])):
        write(store, moved_record("yard", TO_THE_RIGHT), view_record("yard", view, TO_THE_RIGHT))
        assert lefts() == expected
    draw(store, [[0.9, 0.1], [0.99, 0.1], [0.99, 0.9], [0.9, 0.9]])
    assert lefts() == [0.9]
    assert black_at(store.pictures.picture("frames/fr/frame.jpg").bgr()) == [3, 9]


def test_a_mask_drawn_while_the_runner_was_stopped_takes_the_pictures_from_every_outbox(store):
    add_item(store)
    draw(store, MASK)
    queues, alert = ("outbox", "outbox/mail"), Record("event", {"payload": {"camera": "yard"}}, JPEG)
    with closing(Journal(store.data_dir)) as journal:
        journal.commit({"yard": Changes(outbox=[replace(alert, queue=queue) for queue in queues])})
        follow_masks_at_start(store, journal, {"yard": CameraSettings(source="")})
        assert [record.data for queue in queues for record in journal.oldest(queue, 9)] == [None, None]


def test_a_newer_after_replaces_the_older(store):
    add_item(store)
    write(store, *writes.item_writes(ITEM, after=Sample(NOON, GREY, "")))
    assert sorted(stored(store, MediaRow.kind)) == ["after", "before", "clip", "frame", "ordinary"]
    assert store.files.sizes().keys() == named_files(store)


def test_a_range_takes_the_clip_that_reaches_into_it(store):
    add_item(store)
    erasing.begin(store, erasing.of_range(store, "yard", NOON + timedelta(seconds=1), utc_now(), None), "ada")
    assert sorted(stored(store, MediaRow.kind)) == ["before", "frame", "ordinary"]
    assert store.files.sizes().keys() == named_files(store)


def test_retention_takes_all_pictures_of_an_item_under_weather(store):
    add_item(store, replace(ITEM, state=ItemState.WEATHER))
    apply_retention(store, RetentionSettings(), utc_now() + timedelta(days=91))
    assert (stored(store, MediaRow.key), store.files.sizes()) == ([], {})
