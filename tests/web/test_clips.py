"""From a rule on an RTSP stream to its clip in a browser."""

import io
import itertools

import av
import cv2
import pytest
from playwright.sync_api import expect

from tests.support import needs
from tests.support.browser import add_login, button, chromium, log_in, tab
from tests.support.daemon import daemon
from tests.support.streams import Playlist, mediamtx, write_clip


def pictures(mp4):
    with av.open(io.BytesIO(mp4)) as clip:
        return [frame.to_ndarray(format="bgr24") for frame in clip.decode(video=0)]


@pytest.fixture(scope="module")
def alerted(tmp_path_factory):
    """A daemon that has seen someone enter a room, the item's address, and the empty room."""
    folder = tmp_path_factory.mktemp("clips")
    with av.open(needs.footage("clips/one-by-one-person-detection.mp4")) as source:
        frames = [f.to_ndarray(width=384, height=216, format="bgr24") for f in itertools.islice(source.decode(), 100)]
    playlist = Playlist([write_clip(folder / "empty.mp4", frames[:10])])
    with mediamtx(folder) as server, server.publish(playlist) as url:
        camera = {"source": url, "interval": 1, "look_for": ["person"], "rules": [{"name": "in", "label": "person"}]}
        with daemon(folder, {"cameras": {"room": camera}}) as running:
            running.wait_for_samples("room", 5)
            playlist.append(write_clip(folder / "person.mp4", frames[90:]))
            rule = running.wait_for(lambda: [item for item in running.items() if "rule" in item["reasons"]], "an item")
            address = f"/api/items/{rule[0]['id']}"
            running.wait_for(lambda: running.api.get(address).json()["clip"], "its clip")
            yield running, address, frames[0]


def test_the_clip_shows_the_seconds_before_and_after(alerted):
    running, address, empty = alerted
    whole = running.api.get(f"{address}/clip", params={"download": True})
    has_person = [cv2.absdiff(picture, empty).mean() > 5 for picture in pictures(whole.content)]
    assert not any(has_person[:30]) and all(has_person[-80:])
    assert whole.headers["Content-Disposition"].startswith('attachment; filename="room-20')
    for wanted, status, content in (
        ("0-1", 206, whole.content[:2]),
        ("-5", 206, whole.content[-5:]),
        ("9" * 9 + "-", 416, b""),
    ):
        part = running.api.get(f"{address}/clip", headers={"Range": f"bytes={wanted}"})
        assert (part.status_code, part.content) == (status, content)
    assert running.api.get("/api/items/absent/clip").status_code == 404


def test_it_plays_and_seeks_on_a_phone(alerted):
    running, address, _ = alerted
    add_login(running.store)
    with chromium() as browser, tab(browser, viewport={"width": 390, "height": 780}, has_touch=True) as page:
        log_in(page, running.url)
        page.goto(f"{running.url}/#{address.removeprefix('/api')}")
        button(page, "Play clip").tap()
        video = page.locator("video")
        expect(video).to_have_js_property("videoWidth", 384)
        expect(video).to_have_js_property("paused", False)
        video.evaluate("video => { video.currentTime = video.duration - 0.3 }")
        expect(video).to_have_js_property("ended", True)


def test_a_mask_that_is_drawn_later_covers_the_clip(alerted):
    running, address, _ = alerted
    left_half = {"privacy_masks": [[[0, 0], [192, 0], [192, 216], [0, 216]]]}
    running.api.patch("/api/cameras/room/settings", json=left_half).raise_for_status()
    for query in ({}, {"h265": True}):
        shown = pictures(running.api.get(f"{address}/clip", params=query).content)
        assert all(picture[:, :188].max() < 30 < picture[:, 200:].mean() for picture in shown)
