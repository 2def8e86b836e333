from contextlib import closing

import pytest
from sqlalchemy import select

from edgewatch.config import CameraSettings, Settings
from edgewatch.storage.database.rules import camera_rules, delete_rule
from edgewatch.storage.database.standby import Standby
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import FrameRow, RuleRow
from edgewatch.storage.errors import StoreAwayError
from edgewatch.training.versions import live_version, load_live_detector
from tests.support.learning import add_version
from tests.support.review import JPEG, add_item

YARD = CameraSettings(source="", look_for=["car"])


@pytest.fixture
def stores(tmp_path):
    with closing(Store(tmp_path / "shared")) as store, closing(Standby(tmp_path / "own", store)) as standby:
        yield store, standby


def away(key):
    raise StoreAwayError("The bucket cannot be reached.")


def test_only_the_files_in_use_are_kept(stores):
    store, standby = stores
    standby.refresh("yard")
    assert standby.files.sizes() == {}
    add_item(store)
    first = add_version(store)
    with store.writing() as session:
        frame = session.scalar(select(FrameRow))
        rule = RuleRow(
            camera="yard", view_id=frame.view_id, settings={"name": "skip"}, frame_id=frame.id, created_by=""
        )
        session.add(rule)
    standby.refresh("yard")
    assert standby.files.sizes().keys() == {first.model, frame.image} and standby.files.get(frame.image) == JPEG

    second = add_version(store)
    with store.writing() as session:
        delete_rule(session, session.get(RuleRow, rule.id))
    standby.refresh("yard")
    assert standby.files.sizes().keys() == {second.model}
    assert standby.files.get(first.model) == store.files.get(first.model)
    with standby.reading() as session:
        assert camera_rules(session, "yard") == []


def test_a_promotion_while_the_bucket_is_away_waits_and_is_not_rolled_back(stores, monkeypatch):
    store, standby = stores
    first = add_version(store)
    standby.refresh("yard")
    second = add_version(store)
    monkeypatch.setattr(store.files, "get", away)
    with pytest.raises(StoreAwayError):
        standby.refresh("yard")
    with pytest.raises(StoreAwayError):
        load_live_detector(store, Settings(), "yard", YARD)
    assert load_live_detector(store, Settings(), "yard", YARD, standby=standby).name == first.id
    with store.reading() as session:
        assert live_version(session, "yard").id == second.id
