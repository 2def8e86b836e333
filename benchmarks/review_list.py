"""How long the review list takes over HTTP with 100,000 items stored: `python -m benchmarks.review_list`."""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from sqlalchemy import insert, text

from edgewatch.core.types import Reason, new_id
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.review import VerdictRow
from edgewatch.storage.database.tables.watching import REASON_BITS, FrameRow, ItemRow
from tests.support.browser import served
from tests.support.postgres import postgres
from tests.support.review import api_token

CAMERAS = 32
REPEATS = 15
REQUESTS = {
    "The list": "items",
    "One camera": "items?camera=camera-7",
    "One reason": "items?reason=doubt",
    "A camera and a reason that nothing matches": "items?camera=camera-7&reason=frozen",
    "A page near the end": "items?after=2026-01-20_9_",
    "Reviewed": "items?state=reviewed",
    "Accepted by edgewatch": "items?accepted=true",
    "One item": "items/{item}",
    "Its similar items": "items/{item}/similar",
    "The cameras, with their open items": "cameras",
}


def fill(store: Store, count: int, open_share: float) -> None:
    """A year of items, each with a frame and its heat map."""
    chance = random.Random(0)
    heat = {"area": [0, 0, 1, 1], "cells": [[0.5] * 20] * 11}
    items, frames, verdicts = [], [], []
    for number in range(count):
        when = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=365 * number / count)
        reason = chance.choices([Reason.FAR, Reason.DOUBT, Reason.AUDIT, Reason.RULE], [5, 3, 2, 1])[0]
        state = "open" if chance.random() < open_share else "reviewed"
        item_id, where = new_id(), {"camera": f"camera-{chance.randrange(CAMERAS)}", "time": when}
        rating = {"reason_bits": REASON_BITS[reason], "novelty": 3 * chance.random()}
        items.append({"id": item_id, "last_seen": when, "day": when.date(), "state": state, **where, **rating})
        left, top = 0.9 * chance.random(), 0.9 * chance.random()
        seen = {"heat": heat, "regions": [{"xyxy": [left, top, left + 0.1, top + 0.1], "novelty": 2}]}
        frames.append({"item_id": item_id, "view_id": "", "width": 1920, "height": 1080, "image": "", **where, **seen})
        if state == "reviewed":
            verdicts.append({"item_id": item_id, "kind": "normal", "user": "ada" if number % 100 else None})
    with store.writing() as session:
        for camera in range(CAMERAS):
            ensure_camera(session, f"camera-{camera}").view_id = ""
        for table, rows in ((ItemRow, items), (FrameRow, frames), (VerdictRow, verdicts)):
            session.execute(insert(table).execution_options(render_nulls=True), rows)
    if store.engine.dialect.name == "postgresql":
        # What autovacuum does within a minute.
        with store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))


def measure(count: int, open_share: float, database_url: str | None) -> list[float]:
    """The median milliseconds of each request."""
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder), database_url)) as store:
        fill(store, count, open_share)
        headers = {"Authorization": f"Bearer {api_token(store)}"}
        with served(store) as url, httpx.Client(base_url=f"{url}/api", headers=headers, trust_env=False) as client:
            item = client.get("items").json()["items"][0]["id"]

            def milliseconds(request: str) -> float:
                start = time.perf_counter()
                client.get(request.format(item=item)).raise_for_status()
                return 1000 * (time.perf_counter() - start)

            return [statistics.median(milliseconds(request) for _ in range(REPEATS)) for request in REQUESTS.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true", help="Start a PostgreSQL server and measure that instead.")
    options = parser.parse_args()
    cases = [(options.items // 10, 0.99), (options.items, 0.99), (options.items, 0.01)]
    with ExitStack() as stack:
        new_database = stack.enter_context(postgres()) if options.postgres else lambda: None
        columns = [measure(count, open_share, new_database()) for count, open_share in cases]
        print("| Median ms |", " | ".join(f"{count:,} items, {share:.0%} open" for count, share in cases), "|")
        print("|---|" + "---:|" * len(cases))
        for name, *times in zip(REQUESTS, *columns, strict=True):
            print(f"| {name} |", " | ".join(f"{milliseconds:.0f}" for milliseconds in times), "|", flush=True)


if __name__ == "__main__":
    main()
