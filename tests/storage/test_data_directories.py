"""Data that earlier versions made opens whole, and data of a later one is left alone."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from sqlalchemy import select

from edgewatch.config import CameraSettings, Settings
from edgewatch.core.types import Reason
from edgewatch.corpus.stored import SetFolder
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.mqtt import Publisher
from edgewatch.runtime.replay import replay
from edgewatch.runtime.service import run_daemon
from edgewatch.runtime.timekeeping import Timekeeper
from edgewatch.storage.backup.archive import named_files
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.database.tables import Base
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow
from edgewatch.storage.journal.journal import REFUSED, WRITES
from edgewatch.training.versions import live_version, load_live_detector
from tests.storage.make_data_directory import ARCHIVES, LEFT, PASSWORD, RIGHT, row_counts
from tests.support.broker import mosquitto
from tests.support.processes import wait_until
from tests.support.review import anonymous_client
from tests.support.upkeep import stored
from tests.support.yard import yards

EVERY_ARCHIVE = sorted(ARCHIVES.glob("*.zip"))


@pytest.fixture(params=EVERY_ARCHIVE, ids=lambda path: path.stem)
def contents(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return json.loads((tmp_path / "contents.json").read_text())


def test_one_archive_has_a_row_in_every_table(tmp_path):
    tables = []
    for archive in EVERY_ARCHIVE:
        shutil.unpack_archive(archive, tmp_path)
        tables.append(json.loads((tmp_path / "contents.json").read_text())["rows"].keys())
    assert Base.metadata.tables.keys() in tables, "run python -m tests.storage.make_data_directory"


def test_the_store_opens_whole(contents, tmp_path):
    with closing(Store(tmp_path / "data")) as store:
        assert contents["rows"].items() <= row_counts(store).items()
        with store.reading() as session:
            assert all(session.execute(select(Base.metadata.tables[name])).all() for name in contents["rows"])
            live = live_version(session, "gate")
        assert named_files(store) <= store.files.sizes().keys()
        camera = CameraSettings(source="", look_for=["car"])
        assert load_live_detector(store, Settings(), "gate", camera).name == live.id
        assert SetFolder.every(store.data_dir)[0].load().table.columns["uniqueness"].tolist() == [0.25, 1]

        api = anonymous_client(store)
        assert api.post("/api/session", json={"name": "ada", "password": PASSWORD}).is_success
        pages = ["status", "distances", "health", "models", "correction-rate", "training", "labels"]
        paths = ["cameras", "rules", "users", "tokens", "sets", "cameras/yard/status", "cameras/yard/health"]
        paths += [f"cameras/gate/{page}" for page in pages]
        paths += [f"items/{item_id}" for item_id in stored(store, ItemRow.id)]
        paths += [f"frames/{frame_id}/image" for frame_id in stored(store, FrameRow.id)]
        assert [path for path in paths if api.get(f"/api/{path}").status_code != 200] == []


def test_the_runner_goes_on_where_it_was(contents, tmp_path, caplog):
    with yards(tmp_path / "data") as new_yard, mosquitto(tmp_path) as broker, broker.subscribed() as inbox:
        yard = new_yard(**contents["camera"])
        novelty, journal = yard.pipeline.novelty, yard.site.journal
        assert (novelty.reference_size, sorted(novelty.item_boxes)) == (contents["reference_size"], contents["things"])
        assert set(contents["unsent_kinds"]) <= {record.kind for record in journal.oldest(WRITES, 999)}
        assert journal.was_replayed("yard", 0.0, "'first.jpg'") and Timekeeper(journal)

        yard.time = datetime.fromisoformat(contents["time"])
        yard.show(LEFT, RIGHT)
        assert [item.details.get("rule") for item in yard.items(Reason.RULE)].count("At the door") == 1
        assert (journal.waiting(WRITES), journal.waiting(REFUSED)) == (0, 0)
        assert yard.obey(Command.CAPTURE)["item_id"] and list(yard.pipeline.briefing.appearances)

        (publisher := Publisher(Settings(mqtt=broker.settings).mqtt, journal, "http://pages")).start()
        try:
            wait_until(lambda: {event["id"] for event in inbox.events("edgewatch/+/alert/#")} >= {*contents["events"]})
        finally:
            publisher.stop(30)
    assert "damaged" not in caplog.text


@pytest.mark.parametrize(
    ("database", "change"),
    [
        (DATABASE_FILE, "UPDATE alembic_version SET version_num = '9999'"),
        ("runner/journal.db", "PRAGMA user_version = 9999"),
    ],
)
def test_a_newer_directory_is_refused_untouched(tmp_path, database, change):
    shutil.unpack_archive(EVERY_ARCHIVE[-1], tmp_path)
    Store(tmp_path / "data").close()
    with closing(sqlite3.connect(tmp_path / "data" / database)) as connection, connection:
        connection.execute(change)

    def everything():
        files = (path for path in tmp_path.rglob("*") if path.is_file() and path.name != "lock")
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}

    before, camera = everything(), CameraSettings(source="")
    settings = Settings(data_dir=tmp_path / "data", cameras={"yard": camera})
    for start in (lambda: run_daemon(settings), lambda: replay(settings, "yard", camera, iter([]))):
        with pytest.raises(EdgewatchError, match="newer edgewatch"):
            start()
    assert everything() == before
