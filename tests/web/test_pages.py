"""The pages in Chromium, with no runner behind them."""

import re
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from time import monotonic
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from edgewatch.core.pictures import ArrayPicture, decode_image
from edgewatch.core.types import Detections, Frame, Reason, Sample
from edgewatch.storage.database.tables.access import Role
from edgewatch.storage.database.tables.watching import ItemRow
from tests.support.browser import PHONE, button, drag, expect_item, log_in, on_screen, tab
from tests.support.review import JPEG, add_item, detection

MARKUP = '=<img src=x>/+"#1'


def checked_boxes(client, item_id):
    boxes = client.get(f"/api/items/{item_id}").json()["frames"][0]["label"]["boxes"]
    return [(box["label"], pytest.approx(box["xyxy"], abs=1.5)) for box in boxes]


def test_the_verdicts_fit_at_every_width_and_a_lone_class_is_named_in_a_crowd(store, page, url):
    cars = [detection("car", (place / 15, 0.1, place / 15 + 0.05, 0.3)) for place in range(14)]
    item_id = add_item(store, detections=[*cars, detection("snowplough", (0.3, 0.5, 0.6, 0.9))])
    with store.writing() as session:
        session.get(ItemRow, item_id).alerted = True
    log_in(page, url)
    expect(page.locator(".item .mark text")).to_have_text([re.compile("snowplough")])
    for width in (901, 1101, 1241, 1280, 1340):
        page.set_viewport_size({"width": width, "height": 800})
        last = page.locator(".verdicts button").last.bounding_box()
        assert last["x"] + last["width"] < width


def test_boxes_are_moved_resized_relabelled_deleted_and_added(store, client, page, url):
    edges = [(0.1, 0.1, 0.2, 0.3), (0.3, 0.1, 0.4, 0.3), (0.5, 0.1, 0.6, 0.3)]
    unsure = [detection("car", (0.7, 0.1, 0.8, 0.3), 0.3), detection("car", (0.85, 0.1, 0.95, 0.3), 0.3)]
    item_id = add_item(store, MARKUP, detections=[detection("car", xyxy) for xyxy in edges] + unsure)
    log_in(page, url)
    expect(page.locator(".item .title a")).to_have_text(MARKUP)
    page.keyboard.press("c")
    drag(page, (60, 40), (70, 50))
    drag(page, (90, 70), (100, 90))
    page.mouse.click(*on_screen(page, 140, 40))
    page.keyboard.press("Delete")
    page.mouse.click(*on_screen(page, 220, 40))
    for key in ("Delete", "u"):
        page.keyboard.press(key)
    page.mouse.click(*on_screen(page, 300, 40))
    page.keyboard.press("+")
    drag(page, (150, 100), (250, 150))
    page.get_by_label("New class").fill(MARKUP)
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    page.get_by_role("dialog", name="Discard your changes?").get_by_role("button", name="Cancel").click()
    button(page, "Save boxes").click()

    expect(page.get_by_role("status")).to_contain_text("Saved: Corrected")
    assert checked_boxes(client, item_id) == [
        ("car", [50, 30, 100, 90]),
        ("car", [200, 20, 240, 60]),
        ("car", [280, 20, 320, 60]),
        (MARKUP, [150, 100, 250, 150]),
    ]


def test_bulk_verdicts_undo_together_and_nobody_is_overwritten(store, client, page, url):
    first, second = (add_item(store, novelty=novelty) for novelty in (3, 2))
    elsewhere = add_item(store, regions=[(0.6, 0.6, 0.8, 0.8)])
    log_in(page, url)
    expect_item(page, first)
    page.keyboard.press("s")
    expect(page.locator(".tiles label")).to_have_count(2)
    page.get_by_role("dialog").get_by_role("button", name="Nothing").click()
    expect_item(page, elsewhere)
    page.keyboard.press("u")
    expect(page.locator(".item-row")).to_have_count(3)
    expect_item(page, first)

    page.keyboard.press("c")
    expect(page.get_by_role("dialog")).to_be_visible()
    client.post(f"/api/items/{first}/verdict", json={"kind": "normal"}).raise_for_status()
    button(page, "Save boxes").click()
    expect(page.get_by_role("alert")).to_contain_text("admin has already reviewed this item")
    button(page, "Cancel").click()
    expect(page.locator(".verdicts")).to_contain_text("Normal now by admin")
    assert client.get(f"/api/items/{second}").json()["state"] == "open"


def test_an_alerts_link_waits_for_its_item_to_be_stored(store, page, url):
    log_in(page, f"{url}/#/items/late")
    expect(page.get_by_text("This item is not here")).to_be_visible()
    early = add_item(store, frames=0)
    with store.writing() as session:
        session.get(ItemRow, early).id = "late"
    expect_item(page, "late")


def test_an_open_item_shows_how_long_it_has_lasted_by_now(store, page, url):
    item_id = add_item(store)
    log_in(page, url)
    expect_item(page, item_id)
    with store.writing() as session:
        item = session.get(ItemRow, item_id)
        item.last_seen = item.time + timedelta(minutes=17)
    expect(page.locator(".item .title")).to_contain_text("17 min", timeout=30_000)


def test_on_a_phone_fingers_pinch_and_draw(store, client, browser, url):
    item_id = add_item(store, reasons=[Reason.AUDIT], regions=[], detections=[])
    client.patch("/api/cameras/yard/settings", json={"look_for": ["car"]})
    with tab(browser, **PHONE) as page:
        screen = page.context.new_cdp_session(page)

        def swipe(*fingers):
            steps = [[on_screen(page, *finger[step]) for finger in fingers] for step in (0, 1)]
            for kind, points in zip(("touchStart", "touchMove", "touchEnd"), [*steps, []], strict=True):
                touches = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})

        log_in(page, url)
        page.locator(".item-row a").tap()
        button(page, "Correct").tap()
        swipe([(180, 90), (160, 80)], [(220, 110), (240, 120)])
        expect(page.locator("dialog .zoomed")).to_be_visible()
        swipe([(170, 80), (230, 120)])
        expect(page.locator("dialog .mark")).to_have_count(1)
        button(page, "Save boxes").click()
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert checked_boxes(client, item_id) == [("car", [170, 80, 230, 120])]


def test_stills_go_stale_and_zones_and_rules_are_edited(store, client, page, url, live):
    add_item(store, MARKUP)
    picture, found = ArrayPicture(decode_image(JPEG)), Detections.from_labels([(0.1, 0.1, 0.5, 0.5)], ["car"], 0.9)
    age = 0

    def latest():
        return Frame(Sample(datetime.now(UTC), picture, "", monotonic() - age), detections=found)

    live[MARKUP] = SimpleNamespace(latest=latest, tap=lambda _: nullcontext())
    log_in(page, f"{url}/#/cameras")
    page.get_by_role("heading", name=MARKUP).click()
    expect(page.locator(".stage")).to_contain_text("car 90%")
    expect(page.locator(".live .stage-note")).to_contain_text("Live stills")
    age = 600
    expect(page.locator(".live .stage-note")).to_contain_text("Stale · this picture is 10 min old")

    button(page, "Zones and masks").click()
    drag(page, (100, 50), (300, 150))
    page.keyboard.type("gate")
    drag(page, (200, 50), (200, 20))
    button(page, "Ignored area").click()
    drag(page, (10, 160), (80, 190))
    button(page, "Save").click()
    expect(page.locator(".live")).to_contain_text("gate")
    edited = client.get("/api/cameras").json()[0]["edited"]
    corners = [[100, 50], [200, 20], [300, 50], [300, 150], [100, 150]]
    assert edited["zones"] == {"gate": [pytest.approx(corner, abs=1) for corner in corners]}
    assert len(edited["ignore"]) == 1

    page.get_by_role("link", name="Rules").click()
    expect(page.get_by_text("not a safety device")).to_be_visible()
    button(page, "New rule").click()
    page.get_by_label("Alert on").fill("person")
    page.get_by_label("Where").select_option("gate")
    page.get_by_label("Sun", exact=True).uncheck()
    page.get_by_label("From").fill("22:00")
    page.get_by_label("Until").fill("06:00")
    button(page, "Save rule").click()
    button(page, "Change the rule").click()
    page.get_by_label("At least").fill("2")
    button(page, "Save rule").click()
    expect(page.locator(".rule-row")).to_contain_text(
        "2 or more: person in gate · Mon, Tue, Wed, Thu, Fri, Sat · 22:00"
    )
    page.get_by_label("Snooze", exact=True).select_option("3600")
    expect(page.locator(".rule-row")).to_contain_text("Snoozed until")
    button(page, "Delete the rule").click()
    button(page, "Delete").click()
    expect(page.get_by_text("No rules.")).to_be_visible()


def test_a_user_is_invited_and_the_api_is_described(client, page, url):
    log_in(page, f"{url}/#/access")
    button(page, "Add user").click()
    page.get_by_role("dialog").get_by_label("Name").fill("bo")
    page.keyboard.press("Enter")
    page.goto(page.get_by_role("textbox", name="A link for bo").input_value())
    page.get_by_label("Password").fill("bo's own password")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No cameras yet")).to_be_visible()
    assert client.get("/api/users").json()[-1].items() >= {"role": Role.REVIEWER, "has_password": True}.items()

    page.goto(f"{url}/docs")
    page.get_by_text("/api/items/{item_id}/verdict").click()
    expect(page.locator("details[open]")).to_contain_text("rule.hours.start")
    client.post("/api/users/bo/reset")
    page.get_by_role("link", name="Cameras").click()
    expect(button(page, "Log in")).to_be_visible()
