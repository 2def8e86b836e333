"""How soon `edgewatch demo` shows each thing that it promises, to somebody who follows its steps in Chromium.

`python -m benchmarks.demo [SCREENSHOTS_DIR]`. The models have been downloaded before.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, expect

from edgewatch.cli.daemon.demo import CAMERA
from tests.support.browser import add_login, button, chromium, log_in, tab
from tests.support.daemon import Daemon, daemon

TITLE, WORD = "Snowplough appeared", "snowplough"


def steps(page: Page, demo: Daemon) -> Iterator[str]:
    """Yield each thing once it shows."""

    def plough() -> dict | None:
        return next((item for item in demo.items() if item["title"] == TITLE), None)

    log_in(page, demo.url)
    page.goto(f"{demo.url}/#/items/{demo.wait_for(plough, 'the plough')['id']}")
    expect(page.get_by_role("heading", name=TITLE)).to_be_visible()
    yield f"The plough's item, among {len(demo.items())} listed"
    page.get_by_role("button", name="Clip").click()
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0.5")
    yield "Its clip"

    page.goto(f"{demo.url}/#/cameras/{CAMERA}")
    page.get_by_label("Classes to look for").press_sequentially(WORD, delay=100)
    button(page, "Add").first.click()
    demo.wait_for(lambda: demo.metric("objects", **{"class": WORD}), "a box on the plough")
    yield f"A box for the typed word `{WORD}`"

    page.goto(f"{demo.url}/#/search")
    page.get_by_label("What to find").press_sequentially("orange truck", delay=100)
    button(page, "Search").click()
    expect(page.locator(".history-visits li").first).to_be_visible()
    yield "A search"

    page.goto(f"{demo.url}/#/digest")
    expect(page.get_by_text(TITLE).first).to_be_visible()
    yield "The digest, with the plough in it"


def main(screenshots: str | None = None) -> None:
    print("| Shown | Seconds from the start |\n|---|---:|")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser, tab(browser) as page:
        started = time.monotonic()
        with daemon(Path(folder), {"inference": {}}, command=["demo"], show_log=False) as demo:
            add_login(demo.store)
            for number, shown in enumerate(steps(page, demo)):
                print(f"| {shown} | {time.monotonic() - started:.0f} |", flush=True)
                if screenshots:
                    page.wait_for_timeout(1000)
                    page.screenshot(path=Path(screenshots, f"{number}.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
