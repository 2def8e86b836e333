from edgewatch.config import Settings
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.tables.learning import Trigger
from edgewatch.training.overview import describe_models
from edgewatch.training.trainings import cancel_training, request_training
from edgewatch.training.versions import camera_settings, roll_back
from tests.support.learning import add_version, review


def models_of(store, settings):
    with store.reading() as session:
        return describe_models(session, store.pictures, settings, "yard")


def test_a_frame_checked_during_a_training_is_new_to_its_version(store, settings):
    review(store)
    with store.writing() as session:
        training = request_training(session, "yard", Trigger.PERSON)
    review(store)
    version = add_version(store)
    with store.writing() as session:
        session.merge(training).version_id = version.id
    assert models_of(store, settings).labels.new_frames == 1


def test_a_stopped_training_stands_in_the_history(store, settings):
    review(store)
    with store.writing() as session:
        request_training(session, "yard", Trigger.PERSON)
        cancel_training(session, "yard", "ada")
    assert [(event.kind, event.user) for event in models_of(store, settings).events] == [("training_stopped", "ada")]


def test_a_version_is_live_since_the_rollback_to_it(store, settings):
    add_version(store)
    second = add_version(store)
    with store.writing() as session:
        roll_back(session, "yard")
    assert models_of(store, settings).live_since > second.promoted_at


def test_a_crop_chosen_in_the_pages_counts_unless_the_config_sets_one(store):
    review(store)
    with store.writing() as session:
        get_camera(session, "yard").chosen = {"crop": [0, 0, 0.5, 1]}
        for written, crop in [({}, (0, 0, 0.5, 1)), ({"crop": [0, 0, 1, 0.5]}, (0, 0, 1, 0.5))]:
            settings = Settings(cameras={"yard": {"source": "rtsp://127.0.0.1/yard", **written}})
            assert camera_settings(session, settings, "yard").crop == crop
