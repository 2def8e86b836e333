from datetime import timedelta

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from edgewatch.core.types import Reason
from edgewatch.core.wall_clock import utc_now
from edgewatch.inference.builtin import BUILT_INS
from edgewatch.inference.towers import Towers
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.tables.watching import CommandRow, ItemRow, OutageRow
from tests.support.browser import add_login, log_in, served, tab
from tests.support.review import add_item


def test_the_camera_page_shows_the_history_and_an_admin_accepts_the_new_view(browser, store):
    add_item(store, reasons=[Reason.MOVED], details={"message": "yard has moved by 5.1%.", "shift": [13, 0]})
    add_login(store)
    with store.writing() as session:
        session.scalars(select(ItemRow)).one().ongoing = True
        now, camera = utc_now(), get_camera(session, "yard")
        camera.status, camera.status_time = {"up": True, "learning": False, "faults": ["moved"]}, now + timedelta(1)
        session.add(OutageRow(camera="yard", start=now - timedelta(seconds=12), end=now, why="<b>Refused.</b>"))

    with served(store) as url, tab(browser) as page:
        log_in(page, f"{url}/#/cameras/yard")
        expect(page.get_by_role("heading", level=1)).to_contain_text("Moved")
        expect(page.get_by_role("row", name="Short outage")).to_contain_text("12 s<b>Refused.</b>")
        page.get_by_role("link", name="Moved").click()
        expect(page.get_by_role("heading", name="The camera has moved")).to_be_visible()
        page.get_by_role("button", name="Accept the new view").click()
        with page.expect_response("**/view"):
            page.get_by_role("button", name="Accept", exact=True).click()
        with store.writing() as session:
            command = session.scalars(select(CommandRow)).one()
            command.result = {"view_id": command.payload["view_id"]}
        expect(page.get_by_text("The new view is accepted.")).to_be_visible()
    assert (command.kind, command.payload["realign"]) == ("accept_view", True)


@pytest.mark.parametrize(
    ("problem", "tone"),
    [(Towers(BUILT_INS["siglip-base"], None, True).status.message, "info"), ("Cannot download the model.", "bad")],
)
def test_a_model_that_is_on_its_way_is_not_shown_as_a_fault(browser, store, problem, tone):
    add_item(store)
    add_login(store)
    with store.writing() as session:
        camera = get_camera(session, "yard")
        camera.status, camera.status_time = {"up": True, "detector_problem": problem}, utc_now() + timedelta(1)

    with served(store) as url, tab(browser) as page:
        log_in(page, f"{url}/#/cameras/yard")
        expect(page.locator(f".notice.{tone}", has_text=problem)).to_be_visible()
