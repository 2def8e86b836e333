"""A camera keeps all that is its own when it is renamed, and loses it all when it is deleted."""

from contextlib import ExitStack, closing

import pytest

from edgewatch.config import CameraSettings, Settings
from edgewatch.core.wall_clock import utc_now
from edgewatch.runtime.delivery import deliver
from edgewatch.storage import erasing
from edgewatch.storage.database import writes
from edgewatch.storage.database.cameras import effective_settings, ensure_camera, get_camera
from edgewatch.storage.database.registry import cameras_to_watch, list_cameras, register_cameras, rename_camera
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.database.tables import Base
from edgewatch.storage.database.tables.watching import CameraRow, DistanceRow
from edgewatch.storage.encryption import SecretBox
from edgewatch.storage.errors import ConflictError
from edgewatch.storage.journal.journal import Changes, Journal
from edgewatch.storage.runner_privacy import finish_erasures_here
from tests.support.learning import add_version
from tests.support.postgres import postgres
from tests.support.upkeep import reviewed, stored

MASK = [(0.0, 0.0), (0.5, 0.0), (0.5, 0.5)]
YARD, GATE = "rtsp://ada:hunter2@yard.lan/main", "rtsp://gate.lan/main?password=hunter2"


@pytest.fixture
def journal(store):
    with closing(Journal(store.data_dir)) as opened:
        yield opened


def configure(store, journal, **sources):
    register_cameras(store, journal, {name: CameraSettings(source=source) for name, source in sources.items()})


def draw_mask(store, name):
    with store.writing() as session:
        get_camera(session, name).edited = {"privacy_masks": [MASK]}


def masked_cameras(store):
    with store.reading() as session:
        return [camera.name for camera in list_cameras(session) if effective_settings(camera).privacy_masks == [MASK]]


def named_in_rows(store):
    tables = [table for table in Base.metadata.sorted_tables if "camera" in table.columns]
    return {name for table in tables for name in stored(store, table.columns.camera)}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_camera_renamed_in_the_config_keeps_everything(tmp_path, database):
    with ExitStack() as stack:
        url = stack.enter_context(postgres())() if database == "postgresql" else None
        store, journal = (stack.enter_context(closing(thing)) for thing in (Store(tmp_path, url), Journal(tmp_path)))
        configure(store, journal, yard=YARD)
        draw_mask(store, "yard"), reviewed(store, "right"), reviewed(store, "rule"), add_version(store)
        waiting = writes.distances_record("yard", [(utc_now(), 1.0, 2.0, None)])
        journal.commit({"yard": Changes([waiting], state={"health": "{}"})})
        folder, ids = journal.folder_of("yard"), stored(store, CameraRow.id)

        configure(store, journal, north=YARD.replace("hunter2", "new"))
        deliver(journal, store)

        assert (masked_cameras(store), stored(store, CameraRow.id)) == (["north"], ids)
        assert named_in_rows(store) == set(stored(store, DistanceRow.camera)) == {"north"}
        assert (journal.folder_of("north"), journal.state("north")) == (folder, {"health": "{}"})
        assert journal.folder_of("yard") != folder and journal.state("yard") == {}


@pytest.mark.parametrize(
    ("after", "masked"),
    [
        ({"yard": GATE, "gate": YARD}, ["gate"]),
        ({"north": YARD, "yard": "rtsp://new.lan/", "gate": GATE}, ["north"]),
        ({"left": YARD, "right": YARD}, ["left", "right"]),
        ({"gate": YARD}, ["gate", "yard"]),
        ({"yard": "rtsp://moved.lan/", "gate": GATE}, ["yard"]),
        ({"shed": "rtsp://shed.lan/"}, ["yard"]),
    ],
)
def test_masks_stay_with_their_source(store, journal, after, masked):
    configure(store, journal, yard=YARD, gate=GATE)
    draw_mask(store, "yard")
    configure(store, journal, **after)
    assert masked_cameras(store) == masked
    assert len({journal.folder_of(name) for name in after}) == len(after)
    held = b"".join(path.read_bytes() for path in store.data_dir.glob(f"{DATABASE_FILE}*"))
    assert b"hunter2" not in held and b".lan" not in held


def test_writes_under_the_old_name_follow_a_rename_in_the_pages(store, journal):
    configure(store, journal, yard=YARD, gate=GATE)
    with store.writing() as session:
        with pytest.raises(ConflictError):
            rename_camera(session, "yard", "gate")
        rename_camera(session, "yard", " north ")
    journal.commit({"yard": Changes([writes.camera_record("yard", CameraSettings(source=""), journal.runner_id)])})
    deliver(journal, store)
    assert sorted(stored(store, CameraRow.name)) == ["gate", "north"]


def test_a_deleted_camera_leaves_no_data_and_frees_its_name(store):
    with closing(Journal(store.data_dir)) as journal:
        configure(store, journal, yard=YARD)
        journal.commit({"yard": Changes(state={"health": "{}"})})
        (folder := journal.folder_of("yard")).mkdir(parents=True)
    reviewed(store, "right"), reviewed(store, "rule"), add_version(store)
    erasing.delete_camera(store, "yard")
    finish_erasures_here(store)
    with closing(Journal(store.data_dir)) as journal:
        configure(store, journal, yard=YARD)
        assert (journal.state("yard"), folder.exists(), store.files.sizes()) == ({}, False, {})
    assert "yard" not in named_in_rows(store)


def test_the_file_wins_over_the_pages_and_paused_cameras_are_not_watched(store):
    settings = Settings(data_dir=store.data_dir, cameras={"yard": {"source": YARD, "interval": 5}})
    with store.writing() as session:
        ensure_camera(session, "yard").chosen = {"interval": 9, "indoor": True}
        for name in ("gate", "shed"):
            ensure_camera(session, name).sealed_source = SecretBox(settings).encrypt(GATE)
        get_camera(session, "shed").paused = True
        cameras = cameras_to_watch(session, settings, "runner")
    found = {name: (c.source.get_secret_value(), c.interval, c.indoor) for name, c in cameras.items()}
    assert found == {"yard": (YARD, 5, True), "gate": (GATE, 2, False)}
