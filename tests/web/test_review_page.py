"""What Review says and offers, in Chromium."""

import re
from datetime import timedelta

from playwright.sync_api import expect

from edgewatch.core.types import Change, Reason
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.tables.access import Role, UserRow
from edgewatch.storage.database.tables.media import MediaKind, MediaRow
from edgewatch.storage.database.tables.watching import ItemRow, ItemState
from tests.support.browser import PHONE, button, expect_item, log_in, tab
from tests.support.review import JPEG, NOON, add_item, detection


def set_columns(store, item_id, **columns):
    with store.writing() as session:
        for name, value in columns.items():
            setattr(session.get(ItemRow, item_id), name, value)
    return item_id


def report(store, **status):
    with store.writing() as session:
        camera = get_camera(session, "yard")
        camera.status, camera.status_time = {"up": True, "learning": False} | status, utc_now() + timedelta(1)


def test_an_item_leads_with_its_title_and_pictures_and_is_closed_with_a_note(store, client, page, url):
    add_item(store, novelty=9, days_ago=0, detections=[detection("van", (0.1, 0.1, 0.2, 0.3))])
    cabins = set_columns(store, add_item(store), title="Container removed", change=Change.REMOVED, priority=10)
    set_columns(store, add_item(store), state=ItemState.WEATHER, title="Lens flare")
    with store.writing() as session:
        for kind, time in ((MediaKind.BEFORE, NOON - timedelta(minutes=30)), (MediaKind.AFTER, NOON)):
            where = {"camera": "yard", "view_id": get_camera(session, "yard").view_id, "item_id": cabins}
            session.add(MediaRow(key=store.files.put(f"{kind}.jpg", JPEG), kind=kind, time=time, until=time, **where))
    report(store, second_look_problem="The second look is still downloading.")
    log_in(page, url)
    expect(page.locator(".item h2")).to_have_text("Container removed")
    expect(page.locator(".story button")).to_have_text(["Before 11:30", "After 12:00", "Close-up"])
    expect(page.locator(".list")).to_contain_text("The second look is still downloading.")
    expect(page.get_by_text("How unusual")).to_be_hidden()

    rows = page.locator(".item-row strong")
    page.get_by_text("Filters").click()
    for name, value, title in (("Change", "removed", "Container removed"), ("Reason", "rule", None)):
        page.get_by_label(name, exact=True).select_option(value)
        expect(rows).to_have_text([title] if title else [])
        page.get_by_label(name, exact=True).select_option("")
    button(page, "Weather and light").click()
    expect(rows).to_have_text(["Lens flare"])

    button(page, "Open").click()
    expect_item(page, cabins)
    button(page, "Close with a note").click()
    page.get_by_label("Note", exact=True).fill("Collected by <b>Acme</b>")
    page.keyboard.press("Enter")
    button(page, "Reviewed").click()
    expect(page.locator(".verdicts")).to_contain_text(re.compile("Seen by ada.*Collected by <b>Acme</b>"))
    for query, total in (("label=van", 1), ("label=car", 0), ("since=2026-03-03", 0), ("until=2026-03-02", 1)):
        assert client.get(f"/api/items?{query}").json()["total"] == total


def test_each_kind_of_item_is_offered_the_verdicts_that_apply_with_what_they_do(store, page, url):
    moved = set_columns(store, add_item(store, reasons=[Reason.MOVED], regions=[]), ongoing=True)
    rule = add_item(store, reasons=[Reason.RULE], detections=[detection("car", (0.1, 0.1, 0.2, 0.3))])
    cases = [
        (add_item(store), ["Seen", "Nothing", "Normal now", "Make it a rule"], "This thing goes quiet"),
        (rule, ["Seen", "Wrong alert", "Right", "Correct"], "does not quiet the rule"),
        (moved, ["Seen", "Normal now"], "does not clear Moved"),
    ]
    report(store)
    log_in(page, url)
    for item_id, offered, words in cases:
        page.goto(f"{url}/#/items/{item_id}")
        expect(page.locator(".verdict .button span")).to_have_text(offered)
        expect(page.locator(".verdicts")).to_contain_text(words)
    expect(page.locator(".item .notice")).to_contain_text("clears by itself only if the camera is put back")


def test_the_page_follows_what_happens_elsewhere(store, client, page, url):
    first, second, third = (add_item(store, novelty=novelty, days_ago=novelty) for novelty in (1, 2, 3))
    log_in(page, url)
    expect_item(page, first)
    set_columns(store, first, state=ItemState.DISPLACED)
    expect_item(page, second)
    client.post(f"/api/items/{second}/erase").raise_for_status()
    expect_item(page, third)
    with store.writing() as session:
        session.get(UserRow, "ada").role = Role.REVIEWER
    expect(page.locator(".who")).to_contain_text("reviewer")


def test_on_a_phone_no_caption_overprints_and_no_button_is_out_of_sight(store, client, browser, url):
    boxes = [detection("person", (left, 0.3, left + 0.02, 0.5)) for left in (0.1, 0.13, 0.16, 0.97)]
    item_id = add_item(store, detections=boxes)
    with tab(browser, **PHONE) as page:
        log_in(page, f"{url}/#/items/{item_id}")
        captions = page.locator(".item .overlay text:visible")
        expect(captions).to_have_count(2)
        last = captions.last.bounding_box()
        assert last["x"] + last["width"] <= PHONE["viewport"]["width"]

        client.post("/api/users", json={"name": "a-colleague-with-a-long-name", "role": "reviewer"})
        button(page, "More").click()
        page.get_by_role("dialog").get_by_role("link", name="Access").click()
        expect(button(page, "Remove a-colleague-with-a-long-name")).to_be_in_viewport(ratio=1)


def test_a_refusal_is_a_sentence(client, store):
    add_item(store)
    detail = client.post("/api/cameras/yard/rules", json={"name": " ", "label": "car", "count": 0}).json()["detail"]
    assert detail == "The value of “name” cannot be empty. The value of “count” must be 1 or more."


def test_a_rule_needs_no_class_and_its_automatic_name_and_class_follow_its_terms(store, client, page, url):
    add_item(store)
    log_in(page, f"{url}/#/rules")
    button(page, "New rule").click()
    page.get_by_label("Alert on").fill("person")
    button(page, "Save rule").click()
    button(page, "Change the rule").click()
    page.get_by_label("Alert when").select_option("left")
    button(page, "Save rule").click()
    expect(page.locator(".rule-row strong")).to_have_text("Something left")
    expect(page.locator(".rule-row")).to_contain_text("Something left anywhere · for 5 min")
    assert client.get("/api/cameras/yard/status").json()["look_for"] == []
