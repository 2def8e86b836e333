from datetime import timedelta

import pytest
from sqlalchemy import func, select

from edgewatch.core.types import Reason
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.tables.learning import ModelEventRow, TrainingRow
from edgewatch.training.drift import follow_rate
from edgewatch.training.trainings import cancel_training
from edgewatch.training.versions import live_version, roll_back
from tests.support.learning import CAR, PERSON, add_version, review


@pytest.fixture
def follow(store, settings):
    """Follows the rate twice, and returns the events so far and the number of trainings."""

    def look(hours_later=0):
        for _ in range(2):
            follow_rate(store, settings, "yard", utc_now() + timedelta(hours=hours_later))
        with store.reading() as session:
            kinds = select(ModelEventRow.kind).where(ModelEventRow.kind != "training_stopped")
            events = session.scalars(kinds.order_by(ModelEventRow.time)).all()
            return events, session.scalar(select(func.count(TrainingRow.id)))

    return look


def end_training(store):
    with store.writing() as session:
        cancel_training(session, "yard")


def test_often_corrected_doubts_are_no_drift(store, follow):
    review(store, 10)
    for _ in range(4):
        review(store, 3, reason=Reason.DOUBT)
        review(store, 5, reason=Reason.DOUBT, truth={})
    assert follow() == ([], 0)


def test_a_camera_can_have_a_threshold_of_its_own(store, follow):
    review(store, 12, truth={})
    with store.writing() as session:
        get_camera(session, "yard").configured = {"correction_threshold": 0.9}
    assert follow() == ([], 0)


def test_a_crossing_alerts_once_and_retrains_again_only_after_the_cool_down_and_new_verdicts(store, follow):
    review(store, 11, truth={})
    assert follow() == ([], 0)
    review(store, truth={})
    assert follow() == (["drift"], 1)
    end_training(store)
    assert follow(hours_later=25) == (["drift"], 1)
    review(store, 12, truth={})
    assert follow() == (["drift"], 1)
    assert follow(hours_later=25) == (["drift"], 2)


def test_a_rate_that_falls_and_rises_alerts_again(store, follow):
    review(store, 12, truth={})
    follow()
    review(store, 36)
    assert follow()[0] == ["drift", "recovered"]
    review(store, 26, truth={})
    assert follow()[0] == ["drift", "recovered", "drift"]


def test_a_rollback_by_hand_is_not_undone_by_the_old_verdicts(store, follow):
    review(store, 12, truth={})
    add_version(store)
    with store.writing() as session:
        roll_back(session, "yard", "ada")
    assert follow(hours_later=25) == (["promoted", "rolled_back"], 0)


@pytest.mark.parametrize(("truth", "live"), [({}, 1), ({"car": CAR, "plough": PERSON}, 2)])
def test_a_clearly_worse_version_is_rolled_back_but_not_for_a_class_that_neither_knew(store, follow, truth, live):
    review(store, 15, model=add_version(store).id)
    review(store, 12, model=add_version(store).id, truth=truth)
    assert follow()[1] == 1
    with store.reading() as session:
        assert live_version(session, "yard").number == live
