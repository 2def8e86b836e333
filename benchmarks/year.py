"""A year of the simulated car park through one camera's whole path, with weekly reviews and retention.

`python -m benchmarks.year` prints it by quarter.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from unittest.mock import patch

import cv2
import numpy as np
from sqlalchemy import select, text

from benchmarks.table import Row
from edgewatch.config.retention import RetentionSettings
from edgewatch.learn.verdicts import Check, give_verdict
from edgewatch.pictures import ArrayPicture
from edgewatch.pipeline.delivery import deliver
from edgewatch.sources.simulator import CarPark
from edgewatch.store.database import Store
from edgewatch.store.distances import Thinner
from edgewatch.store.journal import OUTBOX
from edgewatch.store.tables.watching import ItemRow, ItemState
from edgewatch.types import VerdictKind
from edgewatch.upkeep.retention import apply_retention
from edgewatch.watch.novelty import NoveltyWatch
from edgewatch.watch.reference import CAPACITY
from tests.support.yard import Yard, yards

START = datetime(2026, 1, 1, tzinfo=UTC)
DAY, WEEK, QUARTER = timedelta(days=1), timedelta(days=7), timedelta(days=91)
SIZE_WH = (1920, 1080)
MOST_REFERENCE_MEGABYTES = 150
FLAT = 1.25


@dataclass
class Quarter:
    scoring_seconds: list[float] = field(default_factory=list)
    """For each sample that met a full reference."""
    items: list[ItemRow] = field(default_factory=list)
    megabytes: dict[str, float] = field(default_factory=dict)

    @property
    def scoring_milliseconds(self) -> float:
        return 1000 * median(self.scoring_seconds or [float("nan")])


def eventful_park() -> CarPark:
    """Something turns up about twice a week all year, and snow lies for a week in each winter."""
    park = CarPark()
    for event, days in (("balloon", 9), ("skip", 11), ("tent", 13)):
        park.add(event, START + days * DAY, START + (days + 1) * DAY, every=days * DAY)
    park.add("snow", START + 40 * DAY, START + 46 * DAY, every=300 * DAY)
    return park


def is_unscripted(item: ItemRow) -> bool:
    return not np.any(cv2.absdiff(*(park.render(item.time)[0].bgr() for park in (eventful_park(), CarPark()))))


def review_and_tidy(yard: Yard, thinner: Thinner) -> Sequence[ItemRow]:
    journal, store = yard.site.journal, yard.store
    journal.commit({"yard": yard.pipeline.take_log()})
    deliver(journal, store)
    with store.writing() as session:
        items = session.scalars(select(ItemRow).where(ItemRow.state == ItemState.OPEN)).all()
        for item in items:
            # The one verdict that teaches the reference nothing, so that a thing is found again when it returns.
            give_verdict(session, item.id, VerdictKind.CORRECTED, "ada", checks=[Check(boxes=[])])
    yard.obey()
    journal.remove(journal.oldest(OUTBOX, journal.waiting(OUTBOX)))
    apply_retention(store, RetentionSettings(), yard.time)
    while thinner.step():
        pass
    return items


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file()) / 1e6


def database_megabytes(store: Store) -> float:
    """Without its write-ahead log, which stays at about 4 MB."""
    with store.reading() as session:
        return session.scalar(text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")) / 1e6


def live_a_year(every: timedelta) -> list[Quarter]:
    park, quarters = eventful_park(), [Quarter() for _ in range(4)]
    with tempfile.TemporaryDirectory() as scratch, yards(folder := Path(scratch)) as make:
        yard = make()
        yard.time, thinner, reviewed, observe = START, Thinner(yard.store, "yard"), START, NoveltyWatch.observe

        def timed(watch: NoveltyWatch, *arguments: object) -> object:
            started, observation = time.thread_time(), observe(watch, *arguments)
            if len(watch.state.entries) >= CAPACITY - 1:
                quarter.scoring_seconds.append(time.thread_time() - started)
            return observation

        # Retention goes by the machine's clock.
        with patch("time.time", lambda: yard.time.timestamp()), patch.object(NoveltyWatch, "observe", timed):
            for number, quarter in enumerate(quarters, 1):
                while yard.time < START + number * QUARTER:
                    image = park.render(yard.time + every)[0].bgr(SIZE_WH)
                    yard.see(ArrayPicture(image), every.total_seconds())
                    if yard.time - reviewed >= WEEK:
                        quarter.items += review_and_tidy(yard, thinner)
                        reviewed += WEEK
                quarter.megabytes = {
                    "reference": megabytes(folder, "runner/cameras/**/*"),
                    "frames": megabytes(folder, "files/**/*"),
                    "database": database_megabytes(yard.store),
                }
    return quarters


def rows() -> Iterator[Row]:
    quarters = live_a_year(timedelta(hours=17))
    size, limit = max(quarter.megabytes["reference"] for quarter in quarters), MOST_REFERENCE_MEGABYTES
    yield Row("A camera's reference after a simulated year", f"{size:.0f} MB", f"≤ {limit} MB", size <= limit)
    early, late = quarters[1].scoring_milliseconds, quarters[3].scoring_milliseconds
    result = f"{early:.0f} ms, {late:.0f} ms"
    yield Row("Scoring time in its second quarter and its last", result, "flat", late <= FLAT * early)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=7, help="between samples")
    quarters = live_a_year(timedelta(hours=parser.parse_args().hours))
    columns = {
        "Items a day": [f"{len(quarter.items) / QUARTER.days:.2f}" for quarter in quarters],
        "Items with nothing scripted in view": [str(sum(map(is_unscripted, quarter.items))) for quarter in quarters],
        "Scoring a sample, CPU ms": [f"{quarter.scoring_milliseconds:.0f}" for quarter in quarters],
    }
    for part in quarters[0].megabytes:
        columns[f"{part.capitalize()}, MB"] = [f"{quarter.megabytes[part]:.1f}" for quarter in quarters]
    print("| | First quarter | Second | Third | Last |\n|---|---|---|---|---|")
    for name, values in columns.items():
        print(f"| {name} | {' | '.join(values)} |")


if __name__ == "__main__":
    main()
