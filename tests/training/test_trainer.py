"""Real training processes, whose work is a training command so that it is quick and can be held."""

import os
import signal
import subprocess
import sys
from collections import deque
from pathlib import Path

import pytest

from edgewatch.config import CameraSettings, LearningSettings, Settings
from edgewatch.storage.database.tables.learning import Trigger
from edgewatch.training.trainer import Trainer, model_key
from edgewatch.training.trainings import SILENCE, cancel_training, latest_training, request_training
from edgewatch.training.versions import list_versions
from tests.support import needs
from tests.support.learning import CAR, PERSON, fixed_detector, review
from tests.support.processes import running, wait_until

COMMAND = """
import os, pathlib, shutil, sys, time
folder, labels, out = map(pathlib.Path, sys.argv[1:])
assert (labels / "data.yaml").exists() and "EDGEWATCH_MQTT__PASSWORD" not in os.environ
(folder / "new").write_text(f"{os.getppid()} {os.getpid()}")
(folder / "new").rename(folder / "pids")
while not (folder / "go").exists():
    time.sleep(0.05)
shutil.copytree(folder / "good", out / "model")
"""


@pytest.fixture
def settings(settings, store, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEWATCH_MQTT__PASSWORD", "hunter2")
    for day in range(12):
        review(store, days_ago=day)
    fixed_detector(tmp_path / "good", car=CAR)
    camera = CameraSettings(source="rtsp://a:hunter2@x", detector=str(fixed_detector(tmp_path / "stock", car=PERSON)))
    command = [sys.executable, "-c", COMMAND, str(tmp_path), "{labels}", "{out}"]
    learning = LearningSettings(niceness=1, command=command)
    return settings.model_copy(update={"cameras": {"yard": camera}, "learning": learning})


@pytest.fixture
def trainer(store, settings):
    with store.writing() as session:
        assert request_training(session, "yard", Trigger.PERSON) is request_training(session, "yard", Trigger.PERSON)
    yield (trainer := Trainer(store, settings, ["yard"]))
    trainer.stop()


def training_of(store):
    with store.reading() as session:
        return latest_training(session, "yard")


def held(store, folder, tick):
    """The pids of the training process and of its command, once that runs."""

    def running_or_failed():
        tick()
        training = training_of(store)
        assert not (training and training.error), training.error
        return (folder / "pids").exists()

    wait_until(running_or_failed, "the command to run", 180)
    pids = [int(pid) for pid in (folder / "pids").read_text().split()]
    (folder / "pids").unlink()
    return pids


def wait_gone(pids):
    def gone():
        states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True, text=True)
        return all(state.startswith("Z") for state in states.stdout.split())

    wait_until(gone, "the processes to end")


def test_a_killed_training_starts_again_and_makes_one_version(store, trainer, tmp_path):
    worker, command = held(store, tmp_path, trainer.tick)
    assert os.getpriority(os.PRIO_PROCESS, worker) == min(19, os.nice(0) + 1)
    assert "hunter2" not in subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(worker)], text=True)
    store.files.put(model_key(training_of(store).claim), b"written just before the kill")
    os.kill(worker, signal.SIGKILL)
    held(store, tmp_path, trainer.tick)
    wait_gone([command])
    (tmp_path / "go").touch()
    wait_until(lambda: trainer.tick() or training_of(store).ended_at, "the training to end", 180)
    with store.reading() as session:
        [version] = list_versions(session, "yard")
    assert (training_of(store).crashes, version.state, version.origin) == (1, "live", "command")
    assert 0 < version.frames < 12
    assert list(store.files.sizes("models")) == [version.model]
    assert "hunter2" not in str(version.settings)


def test_training_starts_whatever_else_the_config_holds(store, settings, trainer, tmp_path):
    others = {
        "cameras": settings.cameras | {"gate": {"source": "rtsp://x", "frigate_events": {"thresholds": {"car": 0.7}}}},
        "mqtt": {"host": "127.0.0.1"},
        "notifications": {"hook": {"webhook": "http://127.0.0.1/hook", "secret": "a secret of enough length"}},
        "secret_key": "k" * 32,
    }
    trainer.reconfigure(Settings.model_validate(settings.model_dump(exclude_unset=True) | others))
    held(store, tmp_path, trainer.tick)
    assert training_of(store).crashes == 0


@pytest.mark.parametrize(("waited", "starved"), [(0, False), (1000, True)])
def test_a_training_that_mostly_waits_for_a_processor_says_so(store, trainer, tmp_path, waited, starved):
    held(store, tmp_path, trainer.tick)
    child = trainer._child
    child.is_starved()
    moment, so_far = child.waits[-1]
    child.waits, child.beaten = deque([(moment - 100, so_far - waited)]), 0
    trainer.tick()
    assert training_of(store).starved == starved


def test_a_cancelled_training_ends_its_processes_and_leaves_nothing(store, trainer, tmp_path):
    pids = held(store, tmp_path, trainer.tick)
    with store.writing() as session:
        cancel_training(session, "yard")
    wait_until(lambda: trainer.tick() or not list(Path(store.data_dir, "scratch").iterdir()), "the folder to go")
    wait_gone(pids)


def test_training_dies_with_its_parent_and_is_taken_up_after_the_silence(store, settings, tmp_path, monkeypatch):
    monkeypatch.delenv("EDGEWATCH_MQTT__PASSWORD")
    (config := tmp_path / "config.yaml").write_text(settings.model_dump_json(exclude_unset=True))
    with running([needs.EDGEWATCH, "retrain", "--camera", "yard", "--config", config]) as parent:
        pids = held(store, tmp_path, parent.poll)
        parent.kill()
    wait_gone(pids)

    trainer, claim = Trainer(store, settings, ["yard"]), training_of(store).claim
    with store.writing() as session:
        latest_training(session, "yard").heartbeat -= 2 * SILENCE
    store.files.put(model_key(claim), b"written just before the kill")
    trainer.tick()
    assert not store.files.sizes("models")
    assert training_of(store).claim not in (claim, None)
    trainer.stop()
    assert (training_of(store).claim, training_of(store).ended_at) == (None, None)
