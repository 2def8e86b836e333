"""From an empty data directory to a watched camera and a notification, in Chromium against the running daemon."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PASSWORD, PHONE, button, drag, log_in, tab
from tests.support.daemon import daemon
from tests.support.onvif import onvif_camera
from tests.support.receivers import webhook
from tests.support.streams import mediamtx, numbered_frames, write_clip

LOGIN = ("admin", "p@ss#1")


@pytest.fixture
def camera(tmp_path):
    """The stream's URL, and the address at which it is offered over ONVIF."""
    write_clip(tmp_path / "clip.mp4", numbered_frames(10, (640, 360)), fps=5, gop=5)
    with mediamtx(tmp_path, login=LOGIN) as server, server.publish(tmp_path / "clip.mp4") as url:
        streams = {"main": (server.url("main"), (2560, 1440)), "sub": (url, (640, 360))}
        with onvif_camera(LOGIN, streams) as address:
            yield url, address


def expect_state(page, name, state):
    expect(page.get_by_role("heading", level=1)).to_have_text(re.compile(f"^{name}({state})$"))


def add_camera(page, camera, by_onvif):
    url, address = camera
    button(page, "Add a camera").click()
    if by_onvif:
        button(page, "Address (ONVIF)").click()
    form = page.locator("dialog form:visible")
    form.get_by_label("Camera's address" if by_onvif else "URL").fill(address if by_onvif else url)
    form.get_by_label("User name").fill(LOGIN[0])
    form.get_by_label("Password").fill(LOGIN[1])
    if by_onvif:
        button(page, "List its streams").click()
        expect(page.get_by_role("radio", name=re.compile("sub.*Recommended"))).to_be_checked()
    button(page, "Try it").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("H.264, 5 a second.*Every 1 s"))
    page.get_by_label("Name", exact=True).fill("gate")
    button(page, "Add camera").click()
    expect_state(page, "gate", "Learning|Watching")


def look_for_something_and_send_a_test(page):
    button(page, "Type a word").click()
    page.keyboard.insert_text("person")
    page.keyboard.press("Enter")
    expect(page.locator(".steps .done")).to_have_count(2)
    # The test needs no boxes, and the detector is what would cost the most.
    button(page, "Stop looking for person").click()
    page.get_by_role("link", name="Set up notifications").click()
    with webhook() as hook:
        button(page, "Add a notification").click()
        page.get_by_label("Name", exact=True).fill("Office")
        page.get_by_label("Send through").select_option(label="A webhook (for your own program)")
        page.get_by_label("Address").fill(hook.url)
        button(page, "Save").click()
        button(page, "Send a test").click()
        expect(page.get_by_text("A test was sent to Office.")).to_be_visible()
    assert len(hook.requests) == 1
    page.evaluate("location.hash = '#/system'")
    expect(page.get_by_role("row", name="gate")).to_be_visible()
    expect(page.get_by_text("None is waiting.")).to_be_visible()


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])
def test_a_camera_is_added_renamed_paused_and_removed_across_a_restart(browser, camera, tmp_path, screen):
    with tab(browser, **screen) as page:
        with daemon(tmp_path, {}) as running:
            page.goto(running.wait_for(lambda: re.search(r"http\S+/welcome/\S+", running.log), "the first link")[0])
            page.get_by_label("Name").fill("ada")
            page.get_by_label("Password").fill(PASSWORD)
            button(page, "Create login").click()
            add_camera(page, camera, by_onvif=not screen)
            look_for_something_and_send_a_test(page)

            page.goto(f"{running.url}/#/cameras/gate")
            button(page, "Zones and masks").click()
            button(page, "Privacy mask").click()
            drag(page, (20, 20), (200, 120))
            button(page, "Save").click()
            button(page, "Settings").click()
            page.get_by_label("Name", exact=True).fill("Front gate")
            page.get_by_label("Seconds between pictures").fill("1")
            button(page, "Save").click()
            running.wait_for(lambda: running.metric("samples_total", camera="Front gate"), "samples under the new name")
            button(page, "Pause").click()
            page.get_by_role("dialog").get_by_role("button", name="Pause").click()
            expect_state(page, "Front gate", "Paused")
            first_log = running.log

        with daemon(tmp_path, {}) as running:
            log_in(page, f"{running.url}/#/cameras")
            page.get_by_role("heading", name="Front gate").click()
            expect_state(page, "Front gate", "Paused")
            button(page, "Resume").click()
            expect_state(page, "Front gate", "Learning|Watching")
            (kept,) = running.api.get("/api/cameras").json()
            assert (kept["interval"], len(kept["edited"]["privacy_masks"])) == (1, 1)
            button(page, "Settings").click()
            button(page, "Remove camera").click()
            page.get_by_label("Erase its data").check()
            button(page, "Remove").click()
            expect(page.get_by_text("No cameras yet")).to_be_visible()
            running.wait_for(lambda: "Front gate" not in running.api.get("/metrics").text, "the camera to stop")
    assert not re.search("Traceback|p@ss|p%40ss", first_log + running.log)
