"""Drawing a privacy mask, and erasing, in Chromium."""

from playwright.sync_api import expect

from edgewatch.core.pictures import decode_image
from edgewatch.storage.database.tables.watching import ItemRow
from tests.support.browser import add_login, drag, log_in, served, tab
from tests.support.review import add_item
from tests.support.upkeep import stored


def test_an_admin_erases_an_item_and_a_range_and_draws_a_mask(store, client, browser):
    first, _, kept = (add_item(store, days_ago=days) for days in range(3))
    add_login(store)
    with served(store) as url, tab(browser) as page:

        def press(name):
            scope = page.locator("dialog[open]").last if page.locator("dialog[open]").count() else page
            scope.get_by_role("button", name=name, exact=True).click()

        def erase_for_good():
            expect(page.get_by_role("dialog", name="Erase for good?")).to_contain_text("1 item, 1 frame and 0 labels")
            expect(page.locator("dialog")).to_have_count(1)
            press("Erase")
            expect(page.locator(".toast")).to_contain_text("Erased 1 item")
            expect(page.locator("dialog")).to_have_count(0)

        log_in(page, f"{url}/#/items/{first}")
        press("Erase this item")
        erase_for_good()
        page.locator(".item").get_by_role("link", name="yard").click()
        press("Erase")
        page.get_by_label("From").fill("2026-03-01T11:00")
        page.get_by_label("Until").fill("2026-03-01T12:00")
        press("Continue")
        erase_for_good()
        assert stored(store, ItemRow.id) == [kept]

        press("Zones and masks")
        press("Privacy mask")
        drag(page, (100, 50), (300, 150))
        press("Save")
        expect(page.locator(".camera-top .mark.private")).to_have_count(1)
    picture = decode_image(client.get("/api/cameras/yard/picture").content)
    assert (picture[100, 200].max(), picture[10, 10].min()) == (0, 128)
