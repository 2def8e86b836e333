import pytest
from playwright.sync_api import expect

from tests.support.broker import mosquitto
from tests.support.browser import PHONE, add_login, log_in, served, tab
from tests.support.receivers import pictures_of, smtp, text_of
from tests.support.review import NOON, add_item


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])
def test_an_admin_sets_up_mail_and_the_broker_and_reads_the_digest(store, browser, tmp_path, screen):
    add_login(store)
    item_id = add_item(store, "<i>yard</i>")
    with served(store) as url, tab(browser, **screen) as page, smtp() as box, mosquitto(tmp_path) as broker:
        log_in(page, f"{url}/#/notifications")
        page.get_by_role("button", name="Add a notification").click()
        page.get_by_label("Send through").select_option("email")
        typed = {"Send to": "a+b@example.org", "Send from": "site@example.org", "Mail server": f"127.0.0.1:{box.port}"}
        for label, text in ({"Name": "Office"} | typed).items():
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_label("The server has no encryption").check()
        page.get_by_role("button", name="Save").dblclick()
        page.get_by_role("button", name="Change Office").click()
        page.get_by_label("<i>yard</i>").check()
        page.get_by_label("Quiet from").fill("22:00")
        page.get_by_label("Quiet until").fill("06:00")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("22:00 to 06:00")).to_be_visible()
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_text("A test was sent to Office.")).to_be_visible()
        (mail,) = box.mails
        assert mail["To"] == "a+b@example.org" and pictures_of(mail) and url in text_of(mail)

        page.get_by_role("button", name="Set a broker").click()
        page.get_by_label("Host").fill("127.0.0.1")
        page.get_by_label("Port").fill(str(broker.port))
        page.get_by_role("button", name="Test", exact=True).click()
        expect(page.get_by_text("Connected to 127.0.0.1")).to_be_visible()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("button", name="Change the broker")).to_be_visible()

        page.goto(f"{url}/#/digest?day=2026-03-03")
        expect(page.get_by_text("No camera was watched.")).to_be_visible()
        page.get_by_role("button", name="The day before").click()
        expect(page.get_by_label("Day", exact=True)).to_have_value(str(NOON.date()))
        expect(page.locator(".digest-item img")).to_have_js_property("naturalWidth", 400)
        expect(page.locator(".digest-item")).to_have_attribute("href", f"#/items/{item_id}")
