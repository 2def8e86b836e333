from datetime import timedelta

import pytest
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.corpus.cache import Cache
from edgewatch.errors import EdgewatchError
from edgewatch.storage import erasing
from edgewatch.storage.backup.archive import named_files
from edgewatch.storage.database.tables.access import Role
from edgewatch.storage.database.tables.learning import TrainingRow, Trigger
from edgewatch.storage.database.tables.review import LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow, RuleRow
from edgewatch.training.trainings import request_training
from tests.support.review import NOON, add_item, client_of
from tests.support.upkeep import reviewed, stored

AROUND_NOON = {"since": "2026-03-02T12:30", "until": "2026-03-02T13:30"}


def test_an_item_goes_with_its_labels_rules_copies_and_what_was_worked_out_from_it(store):
    item, _copy = reviewed(store, "right", frames=2), reviewed(store, "rule")
    same_time = add_item(store, image=store.files.put("frames/other.jpg", b"another picture"))
    others = [same_time, add_item(store, days_ago=1), add_item(store, "gate")]
    Cache(store.data_dir).put("vectors", [("key", b"features")])
    with store.writing() as session:
        request_training(session, "yard", Trigger.PERSON)
    client, files = client_of(store), set(store.files.sizes())

    assert client_of(store, "bob", Role.REVIEWER).post(f"/api/items/{item}/erase").status_code == 403
    planned = client.post(f"/api/items/{item}/erase?dry_run=true").json()
    assert planned["summary"].startswith("2 items, 3 frames, 1 label and the rule 'like")
    assert set(store.files.sizes()) == files
    erased = client.post(f"/api/items/{item}/erase").json()

    assert client.get(f"/api/commands/{erased['command_id']}").json()["done"]
    assert sorted(stored(store, ItemRow.id)) == sorted(others)
    assert stored(store, LabelRow.id) == stored(store, VerdictRow.id) == stored(store, RuleRow.id) == []
    assert len(files - store.files.sizes().keys()) == 3
    assert named_files(store) <= store.files.sizes().keys()
    assert Cache(store.data_dir).get("vectors", ["key"]) == {}
    assert stored(store, TrainingRow.error) == ["Training was stopped."]
    assert client.post(f"/api/items/{item}/erase").status_code == 404


def test_a_range_takes_frames_and_ordinary_frames_of_that_time_from_items_that_stay(store):
    lasting, frameless = reviewed(store, "right", frames=2), add_item(store, frames=0)
    ordinary = {days: store.files.put(f"frames/ordinary-{days}.jpg", b"x") for days in (0, 5)}
    for days, key in ordinary.items():
        add_item(store, days_ago=-1, ordinary_image=key, ordinary_time=NOON - timedelta(days=days))
    with store.writing() as session:
        session.get_one(ItemRow, lasting).frames[1].time += timedelta(hours=2)
    client = client_of(store, timezone="Europe/Paris")

    assert client.post("/api/cameras/yard/erase", json=AROUND_NOON).json()["summary"] == "1 item, 1 frame and 1 label"

    assert frameless not in stored(store, ItemRow.id)
    assert len(client.get(f"/api/items/{lasting}").json()["frames"]) == 1
    assert set(stored(store, FrameRow.ordinary_image)) == {None, ordinary[5]}
    assert store.files.sizes().keys() == named_files(store)


def test_an_erasure_that_was_interrupted_still_knows_its_files(store, monkeypatch):
    def fail(key):
        raise OSError

    erasure = erasing.of_item(store, add_item(store))
    with monkeypatch.context() as patched, pytest.raises(OSError):
        patched.setattr(store.files, "delete", fail)
        erasing.begin(store, erasure, "ada")
    erasing.sweep(store, 1)
    assert store.files.sizes() == {}


def erase(store, *words, answer=None):
    words = ["erase", "--data-dir", str(store.data_dir), *words]
    return CliRunner().invoke(app, words, answer, env={"EDGEWATCH_TIMEZONE": "UTC"})


def test_the_command_asks_first_and_takes_whole_days(store):
    _, kept = add_item(store), add_item(store, days_ago=1)
    that_day = ["--camera", "yard", "--since", "2026-03-02", "--until", "2026-03-02"]
    assert "1 item, 1 frame and 0 labels" in erase(store, *that_day, answer="n\n").output
    assert len(stored(store, ItemRow.id)) == 2
    assert erase(store, *that_day, answer="y\n").exit_code == 0
    assert stored(store, ItemRow.id) == [kept]


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("", "Give either"),
        ("--camera yard --since 2026-03-02", "Give either"),
        ("--camera yard --since 2026-03-03 --until 2026-03-02", "ends before"),
        ("--camera yard --since 02/03/2026 --until 2026-03-02", "not a time"),
        ("--camera yard --since 0001-01-01 --until 2026-03-02", "years"),
        ("--camera yrad --since 2026-03-02 --until 2026-03-02", "no camera named"),
    ],
)
def test_a_mistaken_command_erases_nothing(store, words, why):
    item = add_item(store)
    error = erase(store, "--yes", *words.split()).exception
    assert isinstance(error, EdgewatchError)
    assert why in str(error)
    assert stored(store, ItemRow.id) == [item]
