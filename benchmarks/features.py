"""Each feature through its page, the API and its command, at a site's usual size and at ten times that.

All times are CPU time. A page's is the server's and the tab's until it shows its answer, and a command's includes
Python's start. Each is done once, so what has to be loaded first is counted.
"""

import gc
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import httpx
from playwright.sync_api import Page

from benchmarks.corpus_peer_jobs import timed
from benchmarks.daemon import scratch
from benchmarks.filled_site import CAMERA, DAY, MASKED_CAMERA, fill
from edgewatch.config import Settings
from edgewatch.inference.text_image import load_siglip
from edgewatch.storage.database.store import Store
from tests.support.browser import add_login, chromium, log_in, served, tab
from tests.support.needs import EDGEWATCH
from tests.support.receivers import SECRET, webhook
from tests.support.review import api_token

SCALES, TARGETS = (1, 10), 4
WAYS = ("API", "Page", "Command")


class Feature(NamedTuple):
    name: str
    request: str
    """A path of the API, after its method if that is not GET."""
    page: str = ""
    """Its address, and after a space what it shows once it has the answer."""
    command: str = ""
    body: dict[str, object] | None = None


FEATURES = [
    Feature("A clip", "items/{clip}/clip", "items/{clip} button:has-text('clip')"),
    Feature("A clip from before a mask", "items/{masked_clip}/clip"),
    Feature("Timeline", f"history/timeline?camera={CAMERA}", f"history?camera={CAMERA} .history-viewer",
            f"history timeline --camera {CAMERA} --json"),
    Feature("When did this change?", f"history/changes?camera={CAMERA}&box=400,380,580,480",
            command=f"history changes --camera {CAMERA} --box 400,380,580,480"),
    Feature("Counts by hour", f"history/counts?camera={CAMERA}", f"history?camera={CAMERA} select[aria-label*=count]"),
    Feature("Counts as CSV", f"history/counts.csv?camera={CAMERA}", command=f"history counts --camera {CAMERA}"),
    Feature("Preparing search, while the words are typed", "POST history/search/prepare"),
    Feature("Search", "history/search?words=white+van", "search?words=crane .history-visits", "history search crane"),
    Feature("Digest", f"digest?day={DAY}", f"digest?day={DAY} h1", f"digest --day {DAY}"),
    Feature("Notifications", "notifications", "notifications h1", "notifications list"),
    Feature("A test notification", "POST notifications/{target}/test", command="notifications test target-0"),
    Feature("System", "system", "system table"),
    Feature("Review by days and change", f"items?since={DAY}&change=appeared",
            f"review?since={DAY}&change=appeared .item", f"queue list --since {DAY} --until {DAY} --change appeared"),
    Feature("Review by a class that is rare", "items?label=dog", command="queue list --class dog"),
    Feature("Cameras", "cameras", "cameras h1", "cameras list"),
    Feature("Changing a camera", f"PATCH cameras/{CAMERA}/setup", f"cameras/{CAMERA} h1",
            f"cameras change {CAMERA} --interval 3", body={"interval": 4}),
    Feature("Renaming a camera", f"PATCH cameras/{CAMERA}/setup", command="cameras rename gate yard",
            body={"name": "gate"}),
]  # fmt: skip


def seconds_of(work: Callable[[], object]) -> float:
    return float(timed(work)[1][1])


def ask(api: httpx.Client, request: str, body: dict[str, object] | None) -> None:
    method, _, path = request.rpartition(" ")
    api.request(method or "GET", path, json=body).raise_for_status()


def page_seconds(page: Page, url: str, shown: str) -> float:
    page.goto("about:blank")
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    server = seconds_of(lambda: (page.goto(url), page.locator(shown).first.wait_for(state="attached")))
    metrics = {one["name"]: one["value"] for one in devtools.send("Performance.getMetrics")["metrics"]}
    page.wait_for_load_state("networkidle")
    return server + metrics["TaskDuration"]


def measure(scale: int) -> list[dict[str, float]]:
    load_siglip(Settings().inference)  # A daemon has checked the model's files at its start.
    gc.freeze()  # As a daemon does after its imports.
    measured = []
    with scratch() as folder, closing(Store(folder / "edgewatch-data")) as store, webhook() as hook:
        clips, headers = fill(store, scale), {"Authorization": f"Bearer {api_token(store)}"}
        add_login(store)
        with (
            served(store) as url,
            httpx.Client(base_url=f"{url}/api", headers=headers, timeout=300, trust_env=False) as api,
            chromium() as browser,
            tab(browser) as page,
        ):
            forms = [{"name": f"target-{n}", "webhook": hook.url, "secret": SECRET} for n in range(TARGETS * scale)]
            targets = [api.post("notifications", json=form).raise_for_status().json() for form in forms]
            ids = {"clip": clips[CAMERA], "masked_clip": clips[MASKED_CAMERA], "target": targets[0]["id"]}
            log_in(page, url)
            page.goto("about:blank")
            for feature in FEATURES:
                taken = {"API": seconds_of(partial(ask, api, feature.request.format(**ids), feature.body))}
                if feature.page:
                    address, shown = feature.page.format(**ids).split(" ")
                    taken["Page"] = page_seconds(page, f"{url}/#/{address}", shown)
                if feature.command:
                    words = [EDGEWATCH, *feature.command.split()]
                    taken["Command"] = seconds_of(
                        partial(subprocess.run, words, cwd=folder, capture_output=True, check=True)
                    )
                print(f"{feature.name} at {scale}x: {taken}", file=sys.stderr, flush=True)
                measured.append(taken)
    return measured


def main() -> None:
    # A process for each size, so that neither finds anything loaded by the other.
    with ProcessPoolExecutor(len(SCALES), get_context("spawn")) as pool:
        by_scale = list(pool.map(measure, SCALES))
    print(f"| CPU seconds, usual / tenfold | {' | '.join(WAYS)} |\n|---|---:|---:|---:|")
    for feature, usual, large in zip(FEATURES, *by_scale, strict=True):
        cells = (f"{usual[way]:.2f} / {large[way]:.2f}" if way in usual else "" for way in WAYS)
        print(f"| {feature.name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
