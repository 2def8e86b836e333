"""Finding cameras and changing their settings in Chromium, with no daemon."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, drag, log_in
from tests.support.http_camera import http_camera
from tests.support.onvif import discoverable, probe_match
from tests.support.review import add_item

FRIGATE = """cameras:
  drive: {ffmpeg: {inputs: [{path: "http://HOST/open/snapshot", roles: [detect]}]}}
  shed: {ffmpeg: {inputs: [{path: "http://HOST/open/nothing", roles: [detect]}]}}
"""


def test_cameras_are_found_only_when_asked_and_frigates_are_tried_before_they_are_added(
    client, page, url, tmp_path, monkeypatch
):
    with discoverable(monkeypatch, probe_match("127.0.0.1:8000")) as probes, http_camera(tmp_path) as server:
        log_in(page, f"{url}/#/cameras")
        button(page, "Add a camera").click()
        button(page, "Address (ONVIF)").click()
        assert not probes
        button(page, "Find cameras").click()
        button(page, "Acme Dome D4 127.0.0.1:8000").click()
        expect(page.get_by_label("Camera's address")).to_have_value("127.0.0.1:8000")

        button(page, "Frigate").click()
        page.get_by_label("Frigate's config").fill(FRIGATE.replace("HOST", server.host))
        page.get_by_label("Frigate's address").fill("127.0.0.1")
        button(page, "List its cameras").click()
        expect(page.locator(".offer")).to_contain_text(["Single pictures", "404"])
    button(page, "Add the ticked cameras").click()
    expect(page.locator(".camera-tile h2")).to_have_text(["drive"])


def test_the_crop_the_location_and_the_source_are_changed(store, client, page, url, tmp_path):
    add_item(store)
    log_in(page, f"{url}/#/cameras/yard")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Recordings only")
    button(page, "Settings").click()
    button(page, "Crop").click()
    drag(page, (100, 50), (300, 150))
    button(page, "Save").click()

    button(page, "Settings").click()
    page.get_by_label("Location of the site").fill("51,5")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("latitude and longitude")
    page.get_by_label("Location of the site").fill("51.5, -0.12")
    button(page, "Save").click()

    button(page, "Settings").click()
    button(page, "Address and login").click()
    with http_camera(tmp_path) as server:
        page.get_by_label("Stream or snapshot URL").fill(f"http://{server.host}/open/snapshot")
        button(page, "Try it").click()
        button(page, "Save").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Not watched")
    assert client.get("/api/cameras").json()[0]["crop"] == pytest.approx([100, 50, 300, 150], abs=1)
    assert client.get("/api/location").json()["location"] == {"latitude": 51.5, "longitude": -0.12}
