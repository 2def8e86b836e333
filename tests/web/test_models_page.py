from playwright.sync_api import expect

from edgewatch.storage.database.tables.learning import VersionState
from tests.support.browser import add_login, log_in, served, tab
from tests.support.learning import add_version, review


def test_an_admin_approves_rolls_back_moves_labels_and_retrains(browser, store, tmp_path):
    camera = "yard <b>/#1"
    review(store, camera=camera, truth={})
    add_version(store, camera, VersionState.WAITING)
    add_login(store)
    with served(store, {camera: None}) as url, tab(browser) as page:
        log_in(page, f"{url}/#/models")
        expect(page.get_by_role("img", name="Correction rate over time")).to_be_visible()
        page.get_by_role("button", name="Approve").first.click()
        expect(page.get_by_role("heading", name="Live: version 1")).to_be_visible()
        expect(page.get_by_text("Nobody has recently checked the boxes of version 1.")).to_be_visible()
        page.get_by_role("button", name="Roll back").first.click()
        expect(page.get_by_role("heading", name="Live: the stock detector")).to_be_visible()

        page.get_by_role("button", name="Export").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        download.value.save_as(tmp_path / "labels.zip")
        page.get_by_role("button", name="Import").click()
        page.get_by_label("A .zip file").set_input_files(tmp_path / "labels.zip")
        page.get_by_role("dialog").get_by_role("button", name="Import").click()
        expect(page.get_by_text("1 was already here")).to_be_visible()

        page.get_by_role("button", name="Retrain now").click()
        expect(page.get_by_role("progressbar", name="Training")).to_be_visible()


def test_a_double_click_on_roll_back_goes_back_one_version(browser, store):
    for _ in range(3):
        add_version(store)
    add_login(store)
    with served(store, {"yard": None}) as url, tab(browser) as page:
        log_in(page, f"{url}/#/models")
        roll_back = page.get_by_role("button", name="Roll back").first
        roll_back.click()
        expect(page.get_by_role("heading", name="Live: version 2")).to_be_visible()
        roll_back.dispatch_event("click", {"detail": 2})
        page.wait_for_timeout(300)
        page.reload()
        expect(page.get_by_role("heading", name="Live: version 2")).to_be_visible()
