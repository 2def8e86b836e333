"""The word preview and the guided flow, on frames of campus.mp4 with the real models."""

from contextlib import nullcontext
from datetime import timedelta
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from edgewatch.config import InferenceSettings
from edgewatch.core.geometry import iou, to_pixels
from edgewatch.core.pictures import decode_image
from edgewatch.core.types import Frame, Sample
from edgewatch.inference.word_model import load_word_model
from edgewatch.review.labels import standing_labels
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.commands import Command, send
from tests.support.browser import log_in
from tests.support.campus import CONES, campus_picture
from tests.support.review import NOON, add_item


@pytest.fixture
def live(store):
    with store.writing() as session:
        ensure_camera(session, "yard").status = {"size_wh": (768, 576)}
    frames = [Frame(Sample(NOON + timedelta(seconds=n), campus_picture(n), ""), light="day") for n in (0, 20)]
    camera = SimpleNamespace(latest=lambda: frames[0], varied_frames=lambda _: frames, tap=lambda _: nullcontext())
    return {"yard": camera}


def labels_of(store):
    with store.reading() as session:
        return standing_labels(session, "yard")


def test_a_word_is_previewed_unsaved_and_only_what_was_confirmed_becomes_a_label(store, page, url):
    load_word_model(InferenceSettings())
    log_in(page, f"{url}/#/cameras/yard")
    page.get_by_label("Classes to look for").fill("路锥")
    expect(page.locator(".notice", has_text="English")).to_be_visible()
    page.get_by_label("Classes to look for").fill("traffic cone")
    expect(page.get_by_text("found in 2 recent pictures")).to_be_visible()
    assert page.locator(".word-frames .mark").count() >= 6
    assert not labels_of(store) and not list(store.data_dir.rglob("*.jpg"))

    page.get_by_role("button", name="Train this camera on it").click()
    expect(confirm := page.get_by_role("button", name="are right")).to_be_enabled()
    shown = page.locator(".crop").count()
    page.locator(".crop").first.click()
    confirm.click()
    page.go_back()
    page.reload()
    expect(page.locator(".crop[aria-pressed=true]")).to_have_count(1)
    confirm.click()
    page.get_by_role("button", name="Skip this picture").dblclick()
    expect(page.get_by_role("heading", name="picture 2 of 2")).to_be_visible()
    page.get_by_role("button", name="Skip it, and train").click()
    expect(page.get_by_role("progressbar", name="Training")).to_be_visible()

    labels = labels_of(store)
    assert sum(len(label.boxes) for label in labels) == shown - 1
    assert all(label.classes == ["traffic cone"] and [0, 0, 1, 1] not in label.areas for label in labels)


def test_one_drawn_box_starts_the_same_flow(store, page, url):
    log_in(page, f"{url}/#/teach/yard")
    page.get_by_label("Name").fill("<b>thing</b>")
    page.get_by_role("button", name="Draw one box").click()
    expect(page.get_by_role("img", name="The camera on")).to_be_visible()
    stage = page.locator(".overlay").bounding_box()
    left, top, right, bottom = (
        to_pixels(CONES[1], (stage["width"], stage["height"]))[0] + [stage["x"], stage["y"]] * 2
    ).tolist()
    page.mouse.move(left, top)
    page.mouse.down()
    page.mouse.move(right, bottom, steps=3)
    page.mouse.up()
    page.get_by_role("button", name="are right").click()
    page.get_by_role("button", name="All are boxed", exact=True).click()
    page.get_by_role("button", name="All are boxed: train").click()
    expect(page.get_by_role("progressbar", name="Training")).to_be_visible()
    for label in labels_of(store):
        assert (label.classes, label.areas) == (["<b>thing</b>"], [[0, 0, 1, 1]])
        assert (iou([box["xyxy"] for box in label.boxes], CONES).max(axis=0) > 0.4).all()
    assert len(labels_of(store)) == 2


def test_held_frames_get_later_masks_and_go_with_an_erasure(store, client):
    add_item(store)
    [frame] = client.post("/api/cameras/yard/teaching/frames", json={}).json()
    client.patch("/api/cameras/yard/settings", json={"privacy_masks": [[[0, 0], [200, 0], [200, 200], [0, 200]]]})
    image = decode_image(client.get(address := f"/api/teaching/frames/{frame['id']}/image").content)
    assert image[100, 50, 0] < 10 < image[100, 350, 0]
    with store.writing() as session:
        send(session, "yard", Command.ERASE)
    assert client.get(address).status_code == 404


def test_sending_twice_adds_nothing_and_a_struck_out_box_is_background(store, client):
    add_item(store)
    [frame] = client.post("/api/cameras/yard/teaching/frames", json={}).json()
    frames = [{"id": frame["id"], "boxes": [[0, 0, 40, 20]], "wrong": [[200, 100, 240, 120], [100, 0, 400, 200]]}]
    for label in ("cone", "Cone", "van"):
        client.post("/api/cameras/yard/teaching/labels", json={"label": label, "frames": frames}).raise_for_status()
    areas = [[0, 0, 0.1, 0.1], [0.5, 0.5, 0.6, 0.6]]
    assert [(label.classes, label.areas) for label in labels_of(store)] == [(["cone"], areas), (["van"], areas)]
    assert client.get("/api/cameras/yard/status").json()["look_for"] == ["cone", "van"]


@pytest.mark.parametrize("word", ["", "cone " * 200, "路锥"])
def test_a_word_that_cannot_be_looked_for_gets_a_reason(store, client, word):
    add_item(store)
    answer = client.get("/api/cameras/yard/teaching/word", params={"word": word})
    assert answer.status_code == 400 and answer.json()["detail"].endswith(".")
