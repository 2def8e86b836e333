"""Backing up and restoring. Running on what was restored is in tests/runtime/test_roster.py."""

from contextlib import closing
from datetime import timedelta
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from edgewatch.config import Settings
from edgewatch.config.retention import RetentionSettings
from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.storage import erasing
from edgewatch.storage.backup.archive import MANIFEST, named_files
from edgewatch.storage.backup.create import back_up
from edgewatch.storage.backup.restore import restore
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables import Base
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow
from edgewatch.storage.journal.journal import Journal
from edgewatch.storage.retention import apply_retention
from tests.support.learning import add_version
from tests.support.postgres import postgres
from tests.support.review import add_item, api_token
from tests.support.upkeep import reviewed, stored


def contents(store):
    with store.reading() as session:
        rows = {name: sorted(map(repr, session.execute(select(table)))) for name, table in Base.metadata.tables.items()}
    return rows, {key: store.files.get(key) for key in store.files.sizes()}


def restored(archive, folder, **options):
    restore(Settings(data_dir=folder), archive, **options)
    return closing(Store(folder))


@pytest.fixture
def archive(store, tmp_path):
    reviewed(store, "right"), reviewed(store, "rule", days_ago=1), add_version(store), api_token(store)
    return back_up(store, tmp_path).path


def test_a_backup_is_private_and_never_replaces_a_file(store, archive):
    assert archive.stat().st_mode & 0o777 == 0o600
    with pytest.raises(EdgewatchError, match="exists already"):
        back_up(store, archive)
    with pytest.raises(EdgewatchError, match="not a folder"):
        back_up(store, archive.parent / "unmounted")
    with pytest.raises(EdgewatchError, match="No such file"):
        back_up(store, archive.parent / "nowhere" / "backup.zip")


def test_a_backup_can_be_made_in_1970(store, tmp_path, monkeypatch):
    add_item(store)
    monkeypatch.setattr("time.time", lambda: 60.0)
    assert back_up(store, tmp_path).files == 1


def test_a_site_moves_to_postgresql_and_back_unchanged(store, archive, tmp_path):
    with postgres() as new_database:
        settings = Settings(data_dir=tmp_path / "server", database_url=new_database())
        restore(settings, archive)
        with pytest.raises(EdgewatchError, match="Create an empty one"):
            restore(settings, archive, replace=True)
        with closing(Store.open(settings)) as on_server:
            again = back_up(on_server, tmp_path / "again.zip").path
            accepted, erased = reviewed(on_server, "normal", days_ago=2), reviewed(on_server, "right", days_ago=3)
            erasing.begin(on_server, erasing.of_item(on_server, erased), "ada")
            apply_retention(on_server, RetentionSettings(), utc_now() + timedelta(days=91))
            assert not {accepted, erased} & set(stored(on_server, FrameRow.item_id))
    with restored(again, tmp_path / "back") as back:
        assert contents(back) == contents(store)


def test_what_changes_during_a_backup_leaves_no_row_without_its_file(store, tmp_path):
    kept, erased = add_item(store), add_item(store, days_ago=1)

    def meanwhile(keys):
        erasing.begin(store, erasing.of_item(store, erased), "ada")
        add_item(store)
        return keys

    done = back_up(store, tmp_path, meanwhile)
    with restored(done.path, tmp_path / "back") as back:
        assert (stored(back, FrameRow.item_id), done.missing) == ([kept], [])
        assert back.files.sizes().keys() == named_files(back)


def test_existing_data_is_replaced_only_when_asked_and_then_kept(store, archive, tmp_path):
    with closing(Store(folder := tmp_path / "used")) as used:
        earlier = add_item(used)
    with pytest.raises(EdgewatchError, match="--replace"):
        restore(Settings(data_dir=folder), archive)
    with closing(Journal(folder)), pytest.raises(EdgewatchError, match="Stop it first"):
        restore(Settings(data_dir=folder), archive, replace=True)
    with restored(archive, folder, replace=True) as back, closing(Store(next(folder.glob("replaced-*")))) as aside:
        assert contents(back) == contents(store)
        assert stored(aside, ItemRow.id) == [earlier]


def leave(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def pinned(folder):
    return {file.name: file.read_text() for file in (folder / "certificates").iterdir()}


def test_remembered_certificates_come_back_and_newer_ones_stay(store, archive, tmp_path):
    pins = {"küche.lan_322.pem": "kitchen", "__1_443.pem": "gate"}
    leave(store.data_dir / "certificates", pins | {"yard_322.7.part": "half"})
    with_pins = back_up(store, tmp_path / "with-pins.zip").path
    restore(Settings(data_dir=tmp_path / "new"), with_pins)
    assert pinned(tmp_path / "new") == pins

    leave(tmp_path / "used" / "certificates", newer := {"__1_443.pem": "the new gate"})
    restore(Settings(data_dir=tmp_path / "used"), archive)
    assert pinned(tmp_path / "used") == newer
    restore(Settings(data_dir=tmp_path / "used"), with_pins, replace=True)
    assert pinned(tmp_path / "used") == pins | newer


def test_files_that_other_programs_left_do_not_spoil_a_backup(store, tmp_path):
    add_item(store)
    before = contents(store)
    strays = ["files/frames/.DS_Store", "files/frames/@eaDir/a.jpg", "runner/cameras/._a", "certificates/a copy.pem"]
    leave(store.data_dir, dict.fromkeys(strays, ""))
    with restored(back_up(store, tmp_path).path, tmp_path / "back") as back:
        assert contents(back) == before


def rewritten(archive, members):
    with ZipFile(archive) as source, ZipFile(other := archive.with_name("other.zip"), "w") as target:
        for name, data in ({name: source.read(name) for name in source.namelist()} | members).items():
            target.writestr(name, data)
    return other


@pytest.mark.parametrize("name", ["../outside", "files/../../../outside", "{tmp}/outside", "files\\..\\outside"])
def test_a_path_cannot_leave_the_folder(archive, tmp_path, name):
    with pytest.raises(EdgewatchError, match="which no backup has"):
        restore(Settings(data_dir=tmp_path / "a" / "new"), rewritten(archive, {name.format(tmp=tmp_path): b"x"}))
    assert not list(tmp_path.rglob("*outside"))


def test_nor_can_a_path_in_its_database(store, tmp_path):
    add_item(store, image="../outside.jpg")
    with pytest.raises(EdgewatchError, match="which no backup has"):
        restore(Settings(data_dir=tmp_path / "new"), back_up(store, tmp_path).path)


def test_a_damaged_or_newer_backup_leaves_the_data_as_it_was(store, archive):
    before, whole = contents(store), archive.read_bytes()
    newer = rewritten(archive, {MANIFEST: '{"format": 99, "made_at": "2030-01-01T00:00:00Z"}'}).read_bytes()
    flipped = whole.replace(b"JFIF", b"JFIG", 1)
    for data, why in [(b"", "damaged"), (whole[:-100], "damaged"), (flipped, "Bad CRC"), (newer, "newer edgewatch")]:
        archive.write_bytes(data)
        with pytest.raises(EdgewatchError, match=why):
            restore(Settings(data_dir=store.data_dir), archive, replace=True)
    assert contents(store) == before
