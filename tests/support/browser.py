"""Chromium under Playwright, and the web app on loopback for it to visit."""

import os
import threading
from contextlib import contextmanager

import uvicorn
from playwright.sync_api import expect, sync_playwright

from edgewatch.config import Settings, WebSettings
from edgewatch.storage.database import access
from edgewatch.storage.database.tables.access import Role
from edgewatch.web.app import create_app
from edgewatch.web.serving import listen
from tests.support import needs

PASSWORD = "correct horse"
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
_PATIENCE_MS = int(os.environ.get("BROWSER_PATIENCE_MS", 60_000))
_NO_OUTSIDE_TRAFFIC = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter,AutofillServerCommunication",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--no-first-run", *_NO_OUTSIDE_TRAFFIC]
        with playwright.chromium.launch(executable_path=needs.program("chromium"), args=arguments) as browser:
            yield browser


@contextmanager
def tab(browser, **options):
    """A page with cookies of its own. It fails the test if a script throws or breaks the content security policy."""
    problems = []
    with browser.new_context(**{"viewport": {"width": 1280, "height": 800}, "locale": "en-GB"} | options) as context:
        context.set_default_timeout(_PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        try:
            yield page
        finally:
            assert not problems, "\n".join(problems)


@contextmanager
def served(store, live=None, **settings):
    """The address of the app, served from a thread of this process."""
    app = create_app(store, Settings(data_dir=store.data_dir, timezone="UTC", **settings), {} if live is None else live)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    with listen(WebSettings(port=0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def add_login(store, name="ada", role=Role.ADMIN):
    password_hash = access.hash_password(PASSWORD)
    with store.writing() as session:
        access.add_user(session, name, role, password_hash)


def log_in(page, url, name="ada"):
    page.goto(url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_role("navigation")).to_be_visible()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_item(page, item_id):
    expect(page.locator(".item")).to_have_attribute("data-id", item_id)


def on_screen(page, x, y):
    """Where a pixel of the frame in the open editor is on the screen."""
    overlay = page.locator("dialog .overlay")
    _, _, width, height = map(float, overlay.get_attribute("viewBox").split())
    box = overlay.bounding_box()
    return box["x"] + x / width * box["width"], box["y"] + y / height * box["height"]


def drag(page, start, end):
    """Between two pixels of the frame in the open editor."""
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=3)
    page.mouse.up()
