import json
import sys
from contextlib import closing

import pytest
from pydantic import SecretStr
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.config import CameraSettings, LearningSettings
from edgewatch.core.types import new_id
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import Trigger
from edgewatch.training import retraining
from edgewatch.training.overview import describe_models
from edgewatch.training.own_models import card_of
from edgewatch.training.supervisor import LearningSupervisor
from edgewatch.training.trainings import cancel_training, latest_training, request_training
from edgewatch.training.versions import list_versions, roll_back
from tests.support.learning import CAR, PERSON, add_version, fixed_detector, review
from tests.support.postgres import postgres
from tests.support.processes import wait_until

COPY = [sys.executable, "-c", "import shutil, sys; shutil.copytree(*sys.argv[1:], dirs_exist_ok=True)"]


@pytest.fixture
def settings(settings, store, tmp_path):
    """The stock detector puts the car in the wrong place, and the model in `good` in the right one."""
    for day in range(9):
        review(store, days_ago=day)
    fixed_detector(tmp_path / "good", car=CAR)
    camera = CameraSettings(source="", detector=str(fixed_detector(tmp_path / "stock", car=PERSON)))
    return settings.model_copy(update={"cameras": {"yard": camera}})


def train(store, settings, command, **learning):
    with store.writing() as session:
        request_training(session, "yard", Trigger.PERSON).claim = claim = new_id()
    learning = LearningSettings(command=command, **learning)
    retraining.run_training(store, settings.model_copy(update={"learning": learning}), claim)
    with store.reading() as session:
        return latest_training(session, "yard"), list_versions(session, "yard")


def register(store, settings, path):
    return retraining.register(store, settings, "yard", card_of(path), lambda *_: None)


@pytest.mark.parametrize(
    ("command", "error"),
    [
        (["no-such-trainer"], "cannot be run"),
        ([sys.executable, "-c", "raise SystemExit('out of ideas')"], "status 1. out of ideas"),
        ([sys.executable, "-c", ""], "must leave one"),
        ([sys.executable, "-c", "import sys; open(sys.argv[1], 'w').write('text')", "{out}/a.onnx"], "not an ONNX"),
    ],
)
def test_a_failed_command_says_why_and_makes_no_version(store, settings, command, error):
    training, versions = train(store, settings, command)
    assert (error in training.error, versions) == (True, [])


def test_with_approval_a_better_version_waits(store, settings, tmp_path):
    _, [version] = train(store, settings, [*COPY, str(tmp_path / "good"), "{out}"], promotion="approval")
    assert (version.state, version.report["promote"]) == ("waiting", True)


@pytest.mark.parametrize(
    ("meanwhile", "states"), [(roll_back, ["waiting", "rolled_back"]), (cancel_training, ["live"])]
)
def test_what_a_person_did_meanwhile_stands(store, settings, tmp_path, monkeypatch, meanwhile, states):
    def run_command(*_):
        with store.writing() as session:
            meanwhile(session, "yard")
        return card_of(tmp_path / "good" / "card.yaml")

    add_version(store, car=PERSON)
    monkeypatch.setattr(retraining, "run_command", run_command)
    assert [version.state for version in train(store, settings, ["unused"])[1]] == states
    assert len(list(store.data_dir.glob("files/models/*"))) == len(states)


def test_a_registered_file_goes_through_the_gate_and_only_the_last_refused_file_is_kept(store, settings, tmp_path):
    tried = [register(store, settings, tmp_path / name / "card.yaml") for name in ("good", "stock", "good")]
    assert [version.state for version in tried] == ["live", "refused", "refused"]
    assert {path.stem for path in store.data_dir.glob("files/models/*")} == {tried[0].id, tried[2].id}


def test_a_file_that_lacks_a_taught_class_is_refused(store, settings, tmp_path):
    add_version(store, car=PERSON, plough=(0.8, 0.8, 0.9, 0.9))
    camera = settings.cameras["yard"].model_copy(update={"look_for": ["plough"]})
    version = register(
        store, settings.model_copy(update={"cameras": {"yard": camera}}), tmp_path / "good" / "card.yaml"
    )
    assert (version.state, version.report["reason"]) == ("refused", "It would no longer find plough.")


def test_the_models_commands(store, settings, tmp_path):
    (config := tmp_path / "config.yaml").write_text(settings.model_dump_json(exclude_unset=True))

    def models(*words):
        words = ["models", *map(str, words), "--camera", "yard", "--config", str(config)]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    printed = models("register", tmp_path / "good" / "model.onnx", "--layout", "edgewatch", "--class", "car")
    assert "0.00 -> 1.00" in printed
    assert "Version 1 is live" in printed
    assert models("show", 1) == printed
    assert "Correction rate: unknown" in models("list")
    models("export", 1, "--out", tmp_path / "copy")
    assert "the stock detector" in models("rollback")
    assert json.loads(models("register", tmp_path / "copy" / "card.yaml", "--json"))["state"] == "live"
    models("promote", 1)
    assert [version["state"] for version in json.loads(models("list", "--json"))[0]["versions"]] == ["replaced", "live"]
    with pytest.raises(EdgewatchError, match="no version 7"):
        models("reject", 7)


def test_from_verdicts_to_a_rollback_on_postgresql(settings, tmp_path):
    with postgres() as new_database, closing(Store(settings.data_dir, url := new_database())) as store:
        learning = LearningSettings(command=[*COPY, str(tmp_path / "good"), "{out}"], niceness=1)
        settings = settings.model_copy(update={"database_url": SecretStr(url), "learning": learning})
        for day in range(12):
            review(store, days_ago=day, truth={"car": CAR}, detections=[])
        supervisor, events = LearningSupervisor(store, settings, ["yard"]), []
        try:
            wait_until(lambda: events.extend(supervisor.tick().events) or len(events) > 1, "the training", 180)
        finally:
            supervisor.stop()
        assert [event.kind for event in events] == ["drift", "recovered", "promoted"]
        with store.writing() as session:
            roll_back(session, "yard")
            assert describe_models(session, store.pictures, settings, "yard").versions[0].state == "rolled_back"
