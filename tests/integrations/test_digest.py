from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from typer.testing import CliRunner

from edgewatch.cli.notifications import app
from edgewatch.core.pictures import decode_image
from edgewatch.core.types import Reason
from edgewatch.integrations.digest.message import digest_message
from edgewatch.integrations.digest.summary import summarise
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.distances import log_distances
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import ModelEventRow
from edgewatch.storage.database.tables.watching import ItemRow
from tests.support.postgres import postgres
from tests.support.review import NOON, add_item, client_of

DAY, MIDNIGHT = NOON.date(), NOON.replace(hour=0)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as opened:
        yield opened


def sampled(store, camera, *hours, every=120, is_live=True, start=MIDNIGHT):
    """Logs samples in these spans of hours."""
    seconds = [at for since, until in hours for at in range(since * 3600, until * 3600 + 1, every)]
    with store.writing() as session:
        ensure_camera(session, camera).file_keys = ["source"] if is_live else None
        session.flush()
        row = {"camera": camera, "distance": 1, "threshold": 2}
        log_distances(session, [row | {"time": start + timedelta(seconds=at)} for at in seconds])


def titled(store, title, camera="yard", **columns):
    item_id = add_item(store, camera, **columns)
    with store.writing() as session:
        session.get(ItemRow, item_id).title = title
    return item_id


def message_of(store, *cameras):
    return digest_message(store, ZoneInfo("UTC"), DAY, "http://pages", cameras, None)


def test_a_quiet_day_says_so_in_a_line_and_a_day_without_cameras_is_not_quiet(store):
    assert message_of(store).text == "No camera was watched."
    sampled(store, "yard", (-1, 25))
    sampled(store, "gate", (-1, 25))
    add_item(store, days_ago=1)
    message = message_of(store)
    assert (message.text, message.picture) == ("A quiet day: nothing to report from all 2 cameras.", None)


def test_a_day_has_its_top_items_counts_faults_blind_time_and_model_changes(store):
    sampled(store, "yard", (-1, 3), (5, 25))
    titled(store, "Bag left", novelty=2)
    titled(store, "Cabins removed", "gate", novelty=3)
    client_of(store).post(f"/api/items/{titled(store, 'A leaf', novelty=9)}/verdict", json={"kind": "nothing"})
    add_item(store, reasons=[Reason.DOUBT])
    add_item(store, reasons=[Reason.COVERED])
    with store.writing() as session:
        session.add(ModelEventRow(camera="gate", time=NOON, kind="promoted", message="Version 2 is live."))
    assert message_of(store).text.split("\n\n") == [
        "3 unusual things, 1 unsure detection. Waiting for review: 3.",
        "Top items:\n1. 12:00 gate: Cabins removed\n2. 12:00 yard: Bag left",
        "Faults:\nyard: covered from 12:00 to 12:05",
        "Not watched:\nyard: 2 h 5 min",
        "Models:\n12:00 gate: Version 2 is live.",
    ]
    assert client_of(store, timezone="UTC").get("/api/digest").json()["watched_cameras"] == 1
    assert "yard" not in message_of(store, "gate").text
    words = ["digest", "--day", str(DAY), "--camera", "gate", "--data-dir", str(store.data_dir)]
    printed = CliRunner().invoke(app, words, env={"EDGEWATCH_TIMEZONE": "UTC"}).output
    assert printed == f"Digest for Monday 2 March 2026\n{message_of(store, 'gate').text}\n"


def test_its_picture_has_the_mask_that_was_drawn_since(store):
    add_item(store)
    assert decode_image(message_of(store).picture)[200, 500].min() > 100
    with store.writing() as session:
        ensure_camera(session, "yard").edited = {"privacy_masks": [[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]]}
    assert decode_image(message_of(store).picture)[200, 500].max() < 10


@pytest.mark.parametrize(
    ("hours", "options", "blind_hours"),
    [
        ([(-1, 25)], {"every": 3600}, 0),
        ([(-1, 4), (16, 25)], {"every": 3600}, 12),
        ([(-9, -5), (30, 31)], {}, 24),
        ([(-9, -5)], {}, 24),
        ([(-1, 20)], {}, 4),
        ([(-1, 20)], {"is_live": False}, 0),
        ([(10, 25)], {}, 0),
    ],
    ids=["time-lapse", "its gap", "stopped all day", "never back", "died", "replay ended", "added that day"],
)
def test_blind_time(store, hours, options, blind_hours):
    sampled(store, "yard", *hours, **options)
    with store.reading() as session:
        assert summarise(session, ZoneInfo("UTC"), DAY).blind_seconds.get("yard", 0) == blind_hours * 3600


def test_the_day_on_which_the_clocks_go_back_has_25_hours(store):
    sampled(store, "yard", (0, 1), start=datetime(2025, 10, 20, tzinfo=UTC))
    with store.reading() as session:
        assert summarise(session, ZoneInfo("Europe/Oslo"), date(2025, 10, 26)).blind_seconds == {"yard": 25 * 3600}


def test_after_a_replay_the_default_day_is_the_newest_items(store):
    add_item(store, days_ago=3)
    assert client_of(store).get("/api/digest").json()["day"] == "2026-02-27"


def test_postgresql_gives_the_same_digest(store, tmp_path):
    with postgres() as new_database, closing(Store(tmp_path / "shared", new_database())) as shared:
        for one in (store, shared):
            sampled(one, "yard", (-1, 3), (5, 25))
            add_item(one)
            add_item(one, reasons=[Reason.COVERED])
        assert "yard: 2 h 5 min" in message_of(shared).text == message_of(store).text
