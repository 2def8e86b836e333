import errno
import io
import zipfile

import pytest

from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.tables.access import Role
from edgewatch.storage.database.tables.learning import VersionState
from edgewatch.web.api import labels
from tests.support.learning import add_version, review
from tests.support.review import client_of

YARD = "/api/cameras/yard"


def test_a_camera_with_no_versions_and_then_with_a_rate(client, store):
    assert client.get(f"{YARD}/models").status_code in (400, 404)
    review(store, 3)
    review(store, truth={})
    models, history = client.get(f"{YARD}/models").json(), client.get(f"{YARD}/correction-rate").json()
    assert (models["live"], models["versions"], models["labels"]["boxes"]) == (0, [], {"car": 3})
    assert [point["audits"]["value"] for point in history["points"]] == [0, 0, 0, 0.25]
    assert history["now"] == models["rate"]


@pytest.mark.parametrize(("events", "title"), [(None, "the stock detector"), ({"thresholds": {"car": 0.7}}, "Frigate")])
def test_version_0_is_called_what_it_is(client, store, events, title):
    review(store)
    with store.writing() as session:
        camera = get_camera(session, "yard")
        camera.configured = {**camera.configured, "frigate_events": events}
    assert client.get(f"{YARD}/models").json()["stock_title"] == title


def test_approval_and_a_rollback_that_a_second_click_does_not_repeat(client, store):
    first, _ = add_version(store), add_version(store, state=VersionState.WAITING)
    assert client.post(f"{YARD}/versions/2/promote").json()["rolls_back_to"] == 1
    assert [client.post(f"{YARD}/versions/2/rollback").status_code for _ in range(2)] == [200, 409]
    models = client.get(f"{YARD}/models").json()
    assert (models["live"], models["events"][0]["user"]) == (1, "admin")
    assert client.get(f"{YARD}/versions/1/model.onnx").content == store.files.get(first.model)


def test_one_training_at_a_time_and_only_while_a_runner_could_take_it(client, store):
    review(store)
    assert "edgewatch run" in client.post(f"{YARD}/training").json()["detail"]
    with store.writing() as session:
        get_camera(session, "yard").status_time = utc_now()
    reviewer = client_of(store, "rae", Role.REVIEWER)
    assert len({reviewer.post(f"{YARD}/training").json()["id"] for _ in range(2)}) == 1
    assert client.delete(f"{YARD}/training").status_code == 204
    assert client.get(f"{YARD}/training").json()["error"] == "Training was stopped."


@pytest.mark.parametrize(
    "request_line",
    ["POST versions/1/promote", "POST versions/1/reject", "POST versions/1/rollback", "DELETE training", "PUT labels"],
)
def test_only_an_admin_changes_what_is_live(store, request_line):
    add_version(store)
    method, address = request_line.split()
    assert client_of(store, "rae", Role.REVIEWER).request(method, f"{YARD}/{address}").status_code == 403


def test_labels_go_out_and_in_as_archives(client, store, monkeypatch):
    review(store)
    archive = client.get(f"{YARD}/labels", params={"format": "yolo"}).content
    assert "data.yaml" in zipfile.ZipFile(io.BytesIO(archive)).namelist()
    assert client.put("/api/cameras/gate/labels", content=archive).json()["added"] == 1
    assert client.put(f"{YARD}/labels", content=b"text").json()["detail"].startswith("Cannot unpack labels.zip")
    monkeypatch.setattr(labels, "LARGEST_UPLOAD", 10)
    assert client.put(f"{YARD}/labels", content=archive).status_code == 413
    assert not list((store.data_dir / "scratch").iterdir())


def test_an_upload_to_a_full_disk_says_so(client, store, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    review(store)
    archive = client.get(f"{YARD}/labels").content
    monkeypatch.setattr(store.files, "put", full)
    answer = client.put("/api/cameras/other/labels", content=archive)
    assert (answer.status_code, answer.json()["detail"]) == (503, "Nothing was saved: the disk is full.")
