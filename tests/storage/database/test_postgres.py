from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.postgres import TimedConnection
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import Trigger
from edgewatch.storage.errors import StoreAwayError
from edgewatch.training.trainings import request_training
from tests.support.cable import cable_to
from tests.support.postgres import postgres


@pytest.fixture(scope="module")
def new_database():
    with postgres() as new:
        yield new


def test_a_silent_server_fails_the_call_and_the_next_one_reconnects(new_database, tmp_path, monkeypatch):
    with cable_to(new_database()) as cable, closing(Store(tmp_path, cable.url)) as store:
        with pytest.raises(OperationalError, match="no answer within"), store.writing() as session:
            ensure_camera(session, "yard")
            monkeypatch.setattr(TimedConnection, "longest_silence", 0.3)
            cable.fault = "silent"
            ensure_camera(session, "gate")
        monkeypatch.undo()
        cable.fault = None
        with store.reading() as session:
            assert session.scalar(text("SELECT count(*) FROM cameras")) == 0


def test_a_database_that_may_be_away_is_set_up_once_it_is_there(new_database, tmp_path):
    with cable_to(new_database()) as cable:
        cable.fault = "closed"
        with pytest.raises(StoreAwayError, match="Cannot open the database"):
            Store(tmp_path, cable.url)
        with closing(Store(tmp_path, cable.url, may_be_away=True)) as store:
            with pytest.raises(StoreAwayError), store.reading():
                pass
            cable.fault = None
            with store.writing() as session:
                assert ensure_camera(session, "yard").revision == 0


def test_requests_from_many_machines_at_once_make_one_training(new_database, tmp_path):
    def ask(_):
        with store.writing() as session:
            return request_training(session, "yard", Trigger.PERSON).id

    with closing(Store(tmp_path, new_database())) as store, ThreadPoolExecutor(4) as pool:
        with store.writing() as session:
            ensure_camera(session, "yard")
        assert len(set(pool.map(ask, range(8)))) == 1
