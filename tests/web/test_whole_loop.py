"""Chromium against the running daemon, with a camera on MediaMTX and alerts through Mosquitto."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from edgewatch.core.geometry import iou, to_pixels
from edgewatch.sources.simulator import CarPark
from tests.support.broker import mosquitto
from tests.support.browser import PASSWORD, drag, log_in, tab
from tests.support.daemon import daemon
from tests.support.streams import mediamtx, write_clip

SIZE = (640, 360)
FPS = 5


def car_park_clip(path):
    """A loop in which a bay is empty and then taken. Returns the pixels of the car that takes it."""
    scene = CarPark(0)
    (quiet, few), (busy, many) = (scene.render(datetime(2026, 6, day, 11, tzinfo=UTC)) for day in (7, 9))
    cars = many[[label == "car" for label in many.labels]].xyxy
    arrivals = to_pixels(cars[iou(cars, few.xyxy).max(axis=1, initial=0) < 0.25], SIZE)
    write_clip(path, [quiet.bgr(SIZE)] * 6 * FPS + [busy.bgr(SIZE)] * 6 * FPS, fps=FPS, gop=FPS)
    return max(arrivals.tolist(), key=lambda box: box[3])


@pytest.fixture
def site(tmp_path):
    car = car_park_clip(tmp_path / "clip.mp4")
    with (
        mediamtx(tmp_path) as server,
        server.publish(tmp_path / "clip.mp4") as stream,
        mosquitto(tmp_path) as broker,
        broker.subscribed() as inbox,
        daemon(tmp_path, {"cameras": {"yard": {"source": stream, "interval": 1}}, "mqtt": broker.settings}) as running,
    ):
        yield running, inbox, car


def test_a_newcomer_logs_in_watches_reviews_and_is_alerted(browser, site):
    running, inbox, car = site
    with tab(browser) as page:
        page.goto(running.wait_for(lambda: re.search(r"http\S+/welcome/\S+", running.log), "the first link")[0])
        page.get_by_label("Name").fill("ada")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Log out").click()
        log_in(page, f"{running.url}/#/cameras/yard")

        watch_live(page, running)
        give_each_verdict(page, running)
        make_a_rule(page, running, car)

        (alert, *_) = inbox.wait_for("edgewatch/yard/alert/rule")
        assert alert["rule"] == "Bay taken"
        page.goto(alert["url"])
        expect(page.get_by_role("heading", name="Bay taken")).to_be_visible()
        page.get_by_role("button", name="Wrong alert").click()
        expect(page.get_by_role("status")).to_contain_text("Saved: Nothing")
    assert "Traceback" not in running.log


def watch_live(page, running):
    video = page.locator("video")
    expect(page.locator(".live .stage-note")).to_have_text("Live")
    expect(video).to_have_js_property("videoWidth", SIZE[0])
    frames = "video => video.getVideoPlaybackQuality().totalVideoFrames"
    running.wait_for(lambda: video.evaluate(frames) >= 2 * FPS, "WebRTC frames")

    page.get_by_label("Classes to look for").fill("car")
    page.keyboard.press("Enter")
    expect(page.locator(".live .mark").first).to_be_attached()
    page.get_by_role("button", name="Send this picture to review").click()
    page.get_by_role("button", name="Open it").click()
    expect(page.locator(".item .facts")).to_contain_text("The stock detector")


def give_each_verdict(page, running):
    item_id = page.locator(".item").get_attribute("data-id")

    def saved_then_undone(kind, name):
        expect(page.get_by_role("status")).to_contain_text(f"Saved: {name}")
        item = running.api.get(f"/api/items/{item_id}").json()
        assert (item["verdict"]["kind"], item["verdict"]["user"]) == (kind, "ada")
        page.get_by_role("status").get_by_role("button", name="Undo").click()
        expect(page.get_by_role("status")).to_contain_text(f"Undone: {name}")
        assert running.api.get(f"/api/items/{item_id}").json()["history"][-1]["undone_by"] == "ada"
        return item["frames"][0]

    for key, kind, name in (("r", "right", "Right"), ("d", "seen", "Seen")):
        expect(page.get_by_role("button", name=name, exact=True)).to_be_enabled()
        page.keyboard.press(key)
        saved_then_undone(kind, name)

    page.keyboard.press("c")
    drag(page, (60, 10), (130, 70))
    page.get_by_label("New class").fill("tree")
    page.keyboard.press("Enter")
    page.keyboard.press("l")
    expect(page.get_by_role("status")).to_contain_text("Found")
    page.keyboard.press("Enter")
    frame = saved_then_undone("corrected", "Corrected")
    *cars, tree = frame["label"]["boxes"]
    assert tree == {"label": "tree", "xyxy": pytest.approx([60, 10, 130, 70], abs=1.5)}
    assert len(cars) == sum(box["confident"] for box in frame["detections"])


def make_a_rule(page, running, car):
    left, top, right, bottom = car
    page.keyboard.press("a")
    page.get_by_label("Alert on").fill("car")
    page.get_by_label("Name in the alert").fill("Bay taken")
    drag(page, (left, (top + bottom) / 2), (right, bottom + 15))
    page.get_by_role("button", name="Save rule").click()
    expect(page.get_by_role("status")).to_contain_text(re.compile("on this picture|would have missed"))
    assert [item["verdict"]["kind"] for item in running.items(state="reviewed")] == ["rule"]
