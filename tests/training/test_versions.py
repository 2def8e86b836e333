import numpy as np
import pytest

from edgewatch.config import CameraSettings, InferenceSettings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.tables.learning import VersionState
from edgewatch.training.versions import (
    get_version,
    list_versions,
    load_live_detector,
    promote,
    reject,
    report_failure,
    roll_back,
)
from tests.support.learning import CAR, PERSON, add_version, fixed_detector


@pytest.fixture
def camera(tmp_path):
    stock = fixed_detector(tmp_path / "stock", person=PERSON)
    return CameraSettings(source="", look_for=["car", "person"], detector=str(stock))


def states(store):
    with store.reading() as session:
        return [version.state for version in reversed(list_versions(session, "yard"))]


def test_with_no_version_the_stock_detector_runs(store, settings, camera):
    assert load_live_detector(store, settings, "yard", camera).classes == ("person",)


def test_the_live_version_is_joined_with_the_stock_detector(store, settings, camera):
    version = add_version(store, car=CAR)
    detector = load_live_detector(store, settings, "yard", camera)
    found = detector.detect(ArrayPicture(np.zeros((36, 64, 3), np.uint8)))
    assert (detector.name, sorted(found.labels)) == (version.id, ["car", "person"])


def test_rollbacks_walk_back_past_what_was_rolled_back_and_tell_the_runner(store):
    for _ in range(3):
        add_version(store)
    with store.writing() as session:
        revision = get_camera(session, "yard").revision
        promote(session, get_version(session, "yard", 1))
        assert roll_back(session, "yard").number == 3
        assert roll_back(session, "yard").number == 2
        assert roll_back(session, "yard") is None
        assert get_camera(session, "yard").revision == revision + 4
        with pytest.raises(EdgewatchError, match="nothing to roll back"):
            roll_back(session, "yard")


def test_a_rejected_version_needs_force(store):
    add_version(store, state=VersionState.WAITING)
    with store.writing() as session:
        reject(session, version := get_version(session, "yard", 1), "ada")
        with pytest.raises(EdgewatchError, match="force"):
            promote(session, version)
        promote(session, version, force=True)
    assert states(store) == ["live"]


def test_damaged_and_missing_files_are_rolled_back_on_loading(store, settings, camera):
    sound, damaged, missing = (add_version(store) for _ in range(3))
    store.files.put(damaged.model, store.files.get(damaged.model)[:-1] + b"?")
    store.files.delete(missing.model)
    assert load_live_detector(store, settings, "yard", camera).name == sound.id
    assert states(store) == ["live", "failed", "failed"]


def test_a_device_that_cannot_start_is_no_fault_of_the_version(store, settings, camera):
    add_version(store)
    elsewhere = settings.model_copy(update={"inference": InferenceSettings(device="coreml")})
    with pytest.raises(EdgewatchError):
        load_live_detector(store, elsewhere, "yard", camera)
    assert states(store) == ["live"]


def test_a_failure_that_is_reported_twice_rolls_back_once(store):
    _, failing = add_version(store), add_version(store)
    assert [report_failure(store, "yard", failing.id, "out of memory") for _ in range(2)] == [True, False]
    assert states(store) == ["live", "failed"]
