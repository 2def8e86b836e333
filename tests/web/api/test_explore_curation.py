import io
import time
import zipfile

import numpy as np
import pytest

from edgewatch.core.pictures import decode_image
from edgewatch.core.types import Detections
from edgewatch.corpus.jobs import predicting
from edgewatch.storage.database.tables.access import Role
from tests.support.corpus import flawed_coco, prepared, texture, write_image
from tests.support.learning import review
from tests.support.review import add_item, client_of


@pytest.fixture
def base(store, tmp_path):
    corpus = prepared(flawed_coco(tmp_path / "set"), store.data_dir, predictions=tmp_path / "found.json")
    return f"/api/sets/{corpus.folder.id}"


def finished(client, base, **job):
    assert client.post(f"{base}/job", json=job).status_code == 202
    while (state := client.get(f"{base}/job").json())["running"]:
        time.sleep(0.2)
    return state


def test_two_people_never_overwrite_each_other(client, store, base):
    other = client_of(store, "bo", Role.REVIEWER)
    suspect = other.get(f"{base}/suspects?check=labels").json()["suspect"]
    [sample], decision = suspect["samples"], {"check": "labels", "key": suspect["key"]}
    made = client.post(f"{base}/suspects", json=decision | {"action": "accept"}).json()
    assert other.post(f"{base}/suspects", json=decision | {"action": "drop"}).status_code == 409
    stale = {"boxes": [], "revision": sample["revision"]}
    assert other.put(f"{base}/rows/{sample['row']}/boxes", json=stale).status_code == 409
    assert other.get(base).json()["last_decision"] is None
    assert other.delete(f"{base}/decisions/{made['id']}").status_code == 403
    assert [other.get(f"{base}/export").status_code, other.post(f"{base}/job", json={"kind": "read"}).status_code] == [
        403
    ] * 2
    assert [decision["id"] for decision in other.get(f"{base}/decisions").json()] == [made["id"]]


def test_a_page_from_before_the_files_changed_decides_and_exports_nothing(client, base, tmp_path):
    selection = {"rows": [0], "content": client.get(base).json()["content"]}
    write_image(tmp_path / "set" / "a.png", texture(99))
    assert "read the set again" in client.get(f"{base}/export").json()["detail"]
    assert finished(client, base, kind="read")["error"] is None
    assert client.post(f"{base}/decisions", json={"selection": selection, "action": "drop"}).status_code == 409


def test_predictions_from_the_page_are_checked_and_made_once(client, base, monkeypatch):
    class Detector:
        name, classes, confidence_threshold, calls = "cars", ("car",), 0.5, 0

        def detect(self, picture):
            Detector.calls += 1
            return Detections.from_labels([[0.125, 0.125, 0.4375, 0.4583]], ["car"], 0.9)

    monkeypatch.setattr(predicting, "load_detector", lambda *_: Detector())
    assert finished(client, base, kind="predict")["error"] is None
    assert finished(client, base, kind="slices")["error"] is None
    state = client.get(base).json()
    assert (Detector.calls, state["detector"]["words"], "slice" in state["fields"]) == (22, [], True)
    assert [box["label"] for box in client.get(f"{base}/rows/6").json()["sample"]["predictions"]] == ["car"]
    assert "yard" in finished(client, base, kind="predict", camera="yard")["error"]


def test_files_go_to_a_cameras_review_once(client, store, base):
    add_item(store)
    body = {"selection": {"where": ["split=val"]}, "camera": "yard"}
    assert client.post(f"{base}/review", json=body).json() == {"sent": 3, "left_out": 0}
    assert client.post(f"{base}/review", json=body).json() == {"sent": 0, "left_out": 3}
    assert client.get("/api/items").json()["total"] == 4


def test_a_cameras_set_shows_embeds_and_exports_its_frames_masked(client, store):
    review(store)
    before = prepared(None, store.data_dir, camera="yard")
    width, height = before.entries.sizes_wh[0]
    mask = [[0, 0], [width, 0], [width, height / 2], [0, height / 2]]
    assert client.patch("/api/cameras/yard/settings", json={"privacy_masks": [mask]}).is_success
    after = prepared(None, store.data_dir, camera="yard")
    assert after.entries.digests != before.entries.digests
    base = f"/api/sets/{after.folder.id}"
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{base}/export").content))
    for jpeg in (client.get(f"{base}/rows/0/image").content, archive.read(archive.namelist()[0])):
        image = decode_image(jpeg)
        assert image[: len(image) // 3].max() < 10 < image[-5:].max()


def test_a_search_by_words_becomes_a_field_to_sort_by(client, store, tmp_path):
    for name, bgr in (("blue", (255, 0, 0)), ("green", (0, 200, 0)), ("red", (0, 0, 255))):
        write_image(tmp_path / "set" / f"{name}.png", np.full((64, 64, 3), bgr, np.uint8))
    base = f"/api/sets/{prepared(tmp_path / 'set', store.data_dir).folder.id}"
    field = finished(client, base, kind="search", text="the colour = red")["result_field"]
    assert client.get(f"{base}/samples", params={"sort": field}).json()["samples"][0]["name"] == "red.png"
