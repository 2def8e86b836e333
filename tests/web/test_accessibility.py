"""axe-core on every page and on the forms that open from them, in both themes."""

from importlib.util import find_spec

import numpy as np
import pytest
from playwright.sync_api import expect

from edgewatch.corpus.api import make_map
from edgewatch.storage.database.tables.learning import VersionState
from tests.support import needs
from tests.support.browser import PHONE, button, log_in, tab
from tests.support.corpus import digit_folder, opened
from tests.support.history import index_all, keep_a_visit, use_red_model
from tests.support.learning import add_version
from tests.support.review import NOON, add_item, detection

# By route: its address, what it shows once it has loaded, and the buttons that open a form.
PAGES = {
    "review": ("review", ".item-row", []),
    "items/:id": ("items/{item}", ".item .mark", ["Correct"]),
    "cameras": ("cameras", "h2:has-text('yard')", ["Add a camera"]),
    "cameras/:name": ("cameras/yard", "h1:has-text('yard')", ["Settings", "Zones and masks"]),
    "teach/:name": ("teach/yard", "h1:has-text('Teach')", []),
    "history": ("history", "[aria-label^='Counts of ball']", []),
    "search": ("search?words=ball", ".history-visits a", []),
    "rules": ("rules", "h1:has-text('Rules')", ["New rule"]),
    "digest": (f"digest?day={NOON.date()}", ".digest-item", []),
    "models": ("models", "button:has-text('Approve')", ["Import"]),
    "explore": ("explore", ".explore-tile", []),
    "notifications": ("notifications", "h1:has-text('Notifications')", ["Add a notification", "Set a broker"]),
    "system": ("system", ".check", []),
    "access": ("access", "table", ["Add user"]),
    "api": ("api", "details", []),
}
# Preloading copies the style sheets inline, which the content security policy forbids.
_OPTIONS = {"resultTypes": ["violations"], "preload": False}
_ROUTES = "import('./static/routes.js').then(({ routes }) => routes.map((route) => route.path))"


@pytest.fixture
def axe():
    if not find_spec("axe_playwright_python"):
        needs.missing("the package axe-playwright-python")
    from axe_playwright_python.sync_playwright import Axe

    return Axe()


@pytest.fixture
def item(store, tmp_path, monkeypatch):
    """An item's id, on a site that gives each page something to show."""
    use_red_model(monkeypatch)
    keep_a_visit(store, counts=lambda hours: {"": {"ball": 1}}), index_all(store)
    add_version(store, "yard", VersionState.WAITING)
    np.save(places := tmp_path / "places.npy", [(row, 0) for row in range(6)])
    make_map(opened(digit_folder(tmp_path / "set", each=2), store.data_dir), coordinates=places)
    return add_item(store, detections=[detection("car", (0.1, 0.1, 0.3, 0.5))])


def serious_findings(axe, page, where):
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        # Of the rules, only those about colour can have another result in the second theme.
        only = {"runOnly": ["color-contrast", "link-in-text-block"]} if theme == "dark" else {}
        for rule in axe.run(page, options=_OPTIONS | only).response["violations"]:
            if rule["impact"] in ("serious", "critical"):
                yield from (f"{where}, {theme}: {node['html']} {node['failureSummary']}" for node in rule["nodes"])


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])
def test_axe_finds_nothing_serious_on_any_page_in_either_theme(axe, browser, item, url, screen):
    # Without transitions, no colour is measured half way between the themes.
    with tab(browser, reduced_motion="reduce", **screen) as page:
        page.goto(start := f"{url}/#/nowhere")
        expect(button(page, "Log in")).to_be_visible()
        assert set(page.evaluate(_ROUTES)) == PAGES.keys()
        found = list(serious_findings(axe, page, "login"))
        log_in(page, start)
        for route, (address, loaded, openers) in PAGES.items():
            page.goto(start)  # Otherwise the page before could be taken for this one.
            expect(page.get_by_text("There is no page at this address.")).to_be_visible()
            page.goto(f"{url}/#/{address.format(item=item)}")
            expect(page.locator("main").locator(loaded).first).to_be_visible()
            found += serious_findings(axe, page, route)
            for name in openers:
                button(page, name).first.click()
                expect(page.get_by_role("dialog")).to_be_visible()
                found += serious_findings(axe, page, f"{route}, {name}")
                page.keyboard.press("Escape")
                expect(page.get_by_role("dialog")).to_be_hidden()
    assert not found, "\n".join(found)
