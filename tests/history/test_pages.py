"""The History and Search pages in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, add_login, button, chromium, log_in, served, tab
from tests.support.history import BALL, index_all, keep_a_visit, use_red_model


def draw_box(page, xyxy):
    overlay = page.locator(".history-viewer .overlay")
    overlay.scroll_into_view_if_needed()
    area = overlay.bounding_box()
    start, end = ((area["x"] + x / 320 * area["width"], area["y"] + y / 240 * area["height"]) for x, y in xyxy)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_from_a_box_to_its_changes_and_its_likes_and_back(store, monkeypatch, device):
    use_red_model(monkeypatch), add_login(store)
    keep_a_visit(store, counts=lambda hours: {"": {"ball": 1}}), index_all(store)
    with served(store) as url, chromium() as browser, tab(browser, **device) as page:
        log_in(page, f"{url}/#/history")
        note = page.locator(".stage-note")
        expect(note).to_contain_text("23:00")
        button(page, "Earlier picture").click()
        expect(note).to_contain_text("22:00")
        expect(page.get_by_role("img", name="Counts of ball in the whole picture")).to_be_visible()

        draw_box(page, [BALL[:2], BALL[2:]])
        button(page, "When did this change?").click()
        expect(page.locator(".history-changes li")).to_have_count(2)
        page.get_by_role("button", name="After 2 Mar 2026, 16:00").click()
        expect(note).to_contain_text("16:00")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        button(page, "Find similar").click()
        page.locator(".history-visits a").first.click()
        expect(page.locator(".history-viewer .mark")).to_be_visible()
        page.go_back()
        with page.expect_response("**/history/search/prepare") as prepared:
            page.get_by_label("What to find").fill("<b>ball</b>")
        assert prepared.value.status == 204
        button(page, "Search").click()
        expect(page.locator(".history-visits a").first).to_contain_text("yard")
