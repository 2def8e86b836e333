"""A restore undoes no erasure, revocation or mask, and does not run under a program that has the data open."""

from contextlib import closing

import pytest

from edgewatch.config import Settings
from edgewatch.errors import EdgewatchError
from edgewatch.storage import erasing
from edgewatch.storage.backup.create import back_up
from edgewatch.storage.backup.restore import restore
from edgewatch.storage.database import access
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.registry import rename_camera
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.database.tables.access import SecretKind, UserRow
from edgewatch.storage.database.tables.watching import CameraRow, ItemRow
from tests.support.review import add_item, api_token
from tests.support.upkeep import stored

MASK = [[0, 0], [1, 0], [1, 1]]


def test_what_was_erased_revoked_or_masked_since_stays_so(store, tmp_path):
    kept, erased, _ = add_item(store), add_item(store, days_ago=1), add_item(store, "shed")
    tokens = [api_token(store), api_token(store), api_token(store, "leaver")]
    archive = back_up(store, tmp_path).path
    erasing.begin(store, erasing.of_item(store, erased), "ada")
    erasing.delete_camera(store, "shed")
    with store.writing() as session:
        access.revoke_token(session, access.find_secret(session, SecretKind.TOKEN, tokens[1]).id)
        access.remove_user(session, access.get_user(session, "leaver"))
        get_camera(session, "yard").edited = {"privacy_masks": [MASK]}
        rename_camera(session, "yard", "north")
    store.close()

    assert restore(Settings(data_dir=store.data_dir), archive, replace=True).erasures == 2

    with closing(Store(store.data_dir)) as back, back.reading() as session:
        assert (stored(back, ItemRow.id), len(back.files.sizes())) == ([kept], 1)
        assert [bool(access.find_secret(session, SecretKind.TOKEN, token)) for token in tokens] == [True, False, False]
        assert stored(back, UserRow.name) == ["admin"]
        assert session.get(CameraRow, "yard").edited["privacy_masks"] == [MASK]


def test_it_is_refused_while_the_pages_are_served(store, tmp_path):
    archive, later = back_up(store, tmp_path).path, add_item(store)
    with pytest.raises(EdgewatchError, match="edgewatch web"):
        restore(Settings(data_dir=store.data_dir), archive, replace=True)
    assert stored(store, ItemRow.id) == [later]


def test_a_damaged_database_is_replaced_and_said_to_know_nothing(store, tmp_path):
    item, archive = add_item(store), back_up(store, tmp_path).path
    store.close()
    (store.data_dir / DATABASE_FILE).write_bytes(b"not a database" * 100)
    assert restore(Settings(data_dir=store.data_dir), archive, replace=True).erasures is None
    with closing(Store(store.data_dir)) as back:
        assert stored(back, ItemRow.id) == [item]
