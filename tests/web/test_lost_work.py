"""In Chromium: no slip of the hand, colleague or expired login loses work or records what nobody saw."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.tables.access import SecretRow
from edgewatch.storage.database.tables.watching import ItemRow
from tests.support.browser import PASSWORD, PHONE, button, drag, expect_item, log_in, on_screen, served, tab
from tests.support.review import NOON, add_item, detection

CAR = detection("car", (0.1, 0.1, 0.2, 0.3))
MASK = [[300, 100], [390, 100], [390, 190]]


def item_of(client, item_id):
    return client.get(f"/api/items/{item_id}").json()


def labels_of(client, item_id):
    frames = item_of(client, item_id)["frames"]
    return [frame["label"] and [box["label"] for box in frame["label"]["boxes"]] for frame in frames]


def test_a_double_tap_judges_one_item(store, client, browser, url):
    first, second = (add_item(store, novelty=novelty) for novelty in (3, 2))
    with tab(browser, **PHONE) as page:
        log_in(page, f"{url}/#/items/{first}")
        expect_item(page, first)
        # The second tap comes as soon as the next item is there, however busy this machine is.
        page.evaluate("""() => new MutationObserver((_, observer) => {
            observer.disconnect();
            setTimeout(() => [...document.querySelectorAll(".verdicts button")]
                .find((button) => button.textContent.startsWith("Nothing")).click());
        }).observe(document.querySelector(".pane"), { childList: true })""")
        button(page, "Nothing").tap()
        expect_item(page, second)
        expect(button(page, "Nothing")).to_be_enabled()
    assert [item_of(client, one)["state"] for one in (first, second)] == ["reviewed", "open"]


def test_u_undoes_only_ones_own_verdict_and_a_colleagues_takes_a_question(store, client, page, url):
    first, second = (add_item(store, novelty=novelty) for novelty in (3, 2))
    log_in(page, url)
    button(page, "Nothing").click()
    expect_item(page, second)
    client.post(f"/api/items/{second}/verdict", json={"kind": "normal"}).raise_for_status()
    expect(page.locator(".verdicts")).to_contain_text("Normal now by admin")
    page.keyboard.press("u")
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert [item_of(client, one)["state"] for one in (first, second)] == ["open", "reviewed"]

    page.goto(f"{url}/#/items/{second}")
    page.locator(".verdicts").get_by_role("button", name="Undo").click()
    page.get_by_role("dialog", name="Undo the verdict of admin?").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Undone: Normal now")


def test_drawn_boxes_outlast_esc_back_and_the_end_of_the_login(store, client, page, url):
    item_id = add_item(store, detections=[CAR])
    log_in(page, f"{url}/#/rules")
    page.get_by_role("link", name="Review").click()
    button(page, "Correct").click()
    drag(page, (200, 100), (300, 150))
    question = page.get_by_role("dialog", name="Discard your changes?")
    for _ in range(4):
        page.keyboard.press("Escape")
    page.evaluate("history.back()")
    question.get_by_role("button", name="Cancel").click()

    with store.writing() as session:
        session.execute(delete(SecretRow).where(SecretRow.user_name == "ada"))
    page.evaluate("document.querySelector('.bench form').requestSubmit()")
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Log in").click()
    button(page, "Save boxes").click()
    expect(page.get_by_role("status")).to_contain_text("Saved: Corrected")
    assert labels_of(client, item_id) == [["car", "car"]]


def test_two_admins_keep_each_others_masks(store, client, page, url):
    add_item(store)
    log_in(page, f"{url}/#/cameras/yard")
    button(page, "Zones and masks").click()
    button(page, "Privacy mask").click()
    drag(page, (10, 10), (100, 80))
    client.patch("/api/cameras/yard/settings", json={"privacy_masks": [MASK]}).raise_for_status()
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("now drawn with yours")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    theirs, mine = client.get("/api/cameras/yard/status").json()["edited"]["privacy_masks"]
    assert (theirs, mine[0]) == (MASK, pytest.approx([10, 10], abs=1))


def test_two_people_keep_each_others_changes_to_a_rule(store, client, page, url):
    add_item(store)
    terms = {"name": "Night", "label": "person", "hours": {"start": "22:00", "end": "06:00"}}
    rule = f"/api/rules/{client.post('/api/cameras/yard/rules', json=terms).json()['id']}"
    log_in(page, f"{url}/#/rules")
    button(page, "Change the rule").click()
    page.get_by_label("At least").fill("3")
    client.patch(rule, json={"terms": terms | {"hours": {"start": "20:00", "end": "06:00"}}}).raise_for_status()
    button(page, "Save rule").click()
    expect(page.get_by_text("Somebody else has just changed this rule")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(1)
    button(page, "Save rule").click()
    expect(page.locator(".rule-row")).to_contain_text("3 or more: person anywhere · 20:00")


def test_no_camera_is_called_watched_once_the_server_has_stopped(store, page, login):
    add_item(store)
    with store.writing() as session:
        camera = get_camera(session, "yard")
        camera.status, camera.status_time = {"up": True, "learning": False}, utc_now() + timedelta(1)
    with served(store) as url:
        log_in(page, f"{url}/#/cameras")
        expect(page.locator(".camera-tile")).to_contain_text("Watching")
    expect(page.locator(".camera-tile")).not_to_contain_text("Watching")
    expect(page.get_by_role("alert")).to_contain_text("edgewatch is not answering")


def two_pictures(store):
    """An item whose main picture has a car, and whose other picture, a minute earlier, has two vans."""
    item_id = add_item(store, novelty=3, frames=2, detections=[CAR])
    with store.writing() as session:
        earlier = session.get(ItemRow, item_id).frames[1]
        earlier.time = NOON - timedelta(minutes=1)
        earlier.detections = [detection("van", (left, 0.6, left + 0.1, 0.8)) for left in (0.4, 0.6)]
    return item_id


def test_pictures_are_in_time_order_each_with_its_own_time_and_boxes(store, page, url):
    two_pictures(store)
    log_in(page, url)
    page.locator(".strip button").first.click()
    expect(page.locator(".item .stage-note")).to_have_text("2 Mar 2026, 11:59:00 · 2 van")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".item .stage-note")).to_have_text("2 Mar 2026, 12:00:00 · 1 car")


def test_right_for_similar_items_saves_the_boxes_and_pictures_that_it_showed(store, client, page, url):
    first, second = two_pictures(store), add_item(store, detections=[CAR])
    log_in(page, url)
    expect_item(page, first)
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("s")
    expect(page.locator(".tiles .mark:not(.flagged)")).to_have_count(3)
    expect(page.locator(".tiles .mark.flagged")).to_have_count(2)
    page.get_by_role("dialog").get_by_role("button", name="Right").click()
    expect(page.get_by_role("status")).to_contain_text("for 2 items")
    assert (labels_of(client, first), labels_of(client, second)) == ([None, ["van", "van"]], [["car"]])


def test_the_editor_draws_the_highlighted_class_and_deleted_boxes_stay_gone(store, client, page, url):
    item_id = add_item(store, detections=[CAR, detection("van", (0.5, 0.1, 0.6, 0.3))])
    log_in(page, url)
    button(page, "Correct").click()
    page.mouse.click(*on_screen(page, 220, 40))
    expect(page.locator(".class-row [aria-pressed=true]")).to_contain_text("van")
    regions = page.locator("dialog .mark.region").count()
    drag(page, (300, 100), (380, 180))
    button(page, "Save boxes").click()
    expect(page.get_by_role("status")).to_contain_text("Saved: Corrected")
    assert labels_of(client, item_id) == [["car", "van", "van"]] and regions == 1

    emptied = add_item(store, detections=[CAR])
    client.post(f"/api/items/{emptied}/verdict", json={"kind": "corrected", "boxes": []}).raise_for_status()
    page.goto(f"{url}/#/items/{emptied}")
    expect(page.locator(".item .stage-note")).to_contain_text("no boxes")
