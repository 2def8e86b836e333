"""Data that earlier versions made opens whole, and data of a later one is left alone."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, make_url, select

from edgewatch.cli.daemon.service import run_daemon
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.types import Reason
from edgewatch.corpus.stored import SetFolder
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.mqtt import Publisher
from edgewatch.runtime.replay import replay
from edgewatch.runtime.timekeeping import Timekeeper
from edgewatch.storage.backup.archive import named_files
from edgewatch.storage.backup.restore import restore
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.postgres import postgres_engine
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.database.tables import Base
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.watching import CameraRow, FrameRow, ItemRow
from edgewatch.storage.journal.journal import REFUSED, WRITES
from edgewatch.training.versions import live_version, load_live_detector
from tests.storage.make_data_directory import ARCHIVES, LEFT, PASSWORD, RIGHT, row_counts
from tests.support.broker import mosquitto
from tests.support.postgres import postgres
from tests.support.processes import wait_until
from tests.support.review import anonymous_client
from tests.support.upkeep import stored
from tests.support.yard import yards

EVERY_ARCHIVE = sorted(ARCHIVES.glob("*.zip"))


@pytest.fixture(params=[path.stem for path in EVERY_ARCHIVE] + ["0.1.0-released backup"])
def contents(request, tmp_path):
    return unpack(request.param, tmp_path)


def unpack(name, folder):
    """A data directory as it lay on the disk or, with ` backup`, as it is restored from the backup beside it."""
    shutil.unpack_archive(ARCHIVES / f"{name.removesuffix(' backup')}.zip", folder)
    if name.endswith(" backup"):
        shutil.rmtree(folder / "data")
        restore(Settings(data_dir=folder / "data"), folder / "backup.zip")
    return json.loads((folder / "contents.json").read_text())


def test_the_released_rows_gain_ids_priorities_and_media(tmp_path):
    released = unpack("0.1.0-released", tmp_path)
    with closing(Store(tmp_path / "data")) as store, store.reading() as session:
        assert {name: n for name, n in row_counts(store).items() if name in released["rows"]} == released["rows"]
        assert len(set(stored(store, CameraRow.id))) == released["rows"]["cameras"]
        assert all(item.priority == item.novelty for item in session.scalars(select(ItemRow)))
        frames = session.scalars(select(FrameRow)).all()
        assert set(stored(store, MediaRow.key)) == {key for f in frames for key in (f.image, f.ordinary_image) if key}
        # This mask was drawn in the pages after the frames were stored.
        simulated = [frame.image for frame in frames if frame.camera == released["simulated"]["camera"]]
        assert simulated and not any(store.pictures.picture(key).bgr()[-20:, -40:].any() for key in simulated)


def test_the_released_schema_is_migrated_on_postgresql(tmp_path):
    shutil.unpack_archive(ARCHIVES / "0.1.0-released.zip", tmp_path)
    config = Config()
    config.set_main_option("script_location", "edgewatch.storage.database:migrations")
    with postgres() as new_database:
        url, old = new_database(), create_engine(f"sqlite:///{tmp_path / 'data' / DATABASE_FILE}")
        with old.connect() as source, (new := postgres_engine(make_url(url))).begin() as target:
            config.attributes["connection"] = target
            command.upgrade(config, "0001")
            (tables := MetaData()).reflect(source, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                target.execute(table.insert(), [dict(row) for row in source.execute(select(table)).mappings()])
        old.dispose(), new.dispose()
        with closing(Store(tmp_path / "data")) as on_sqlite, closing(Store(tmp_path, url)) as store:
            assert row_counts(store) == row_counts(on_sqlite)
            for column in (MediaRow.time, MediaRow.key, CameraRow.id, ItemRow.priority):
                assert sorted(stored(store, column)) == sorted(stored(on_sqlite, column))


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
        assert yard.obey(Command.CAPTURE)["item_id"] and list(yard.pipeline.setup.appearances)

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
