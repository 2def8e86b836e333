"""A year of the simulated car park through one camera's whole path, with weekly reviews and retention.

`python -m benchmarks.year` prints it by quarter, with a sample every hour, and takes about 15 minutes.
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
from sqlalchemy.orm import selectinload

from benchmarks.table import Row
from edgewatch.analysis.novelty.reference import CAPACITY
from edgewatch.analysis.novelty.watch import NoveltyWatch
from edgewatch.config.retention import RetentionSettings
from edgewatch.core.geometry import in_any_box
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import WHOLE_FRAME, Size, VerdictKind
from edgewatch.review.verdicts import Check, give_verdict
from edgewatch.runtime.delivery import deliver
from edgewatch.sources.simulator import CarPark
from edgewatch.storage.database.distances import Thinner
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow, ItemState
from edgewatch.storage.journal.journal import OUTBOX
from edgewatch.storage.retention import apply_retention
from tests.support.yard import Yard, yards

START = datetime(2026, 1, 1, tzinfo=UTC)
DAY, WEEK, QUARTER = timedelta(days=1), timedelta(days=7), timedelta(days=91)
VISITORS = {"balloon": 9 * DAY, "skip": 11 * DAY, "tent": 13 * DAY}
"""Each stays for a day, this often."""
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
    for event, every in VISITORS.items():
        park.add(event, START + every, START + every + DAY, every=every)
    park.add("snow", START + 40 * DAY, START + 46 * DAY, every=300 * DAY)
    return park


def is_unscripted(item: ItemRow) -> bool:
    return not np.any(cv2.absdiff(*(park.render(item.time)[0].bgr() for park in (eventful_park(), CarPark()))))


def visits_found(quarter: int, items: Sequence[ItemRow]) -> str:
    """A visit is found if an item has a region where it makes the picture differ."""
    found = []
    for event, every in VISITORS.items():
        for came in (START + every * number for number in range(1, 4 * QUARTER // every)):
            if (came - START) // QUARTER == quarter:
                (park := CarPark()).add(event, came, came + DAY)
                frames = [frame for item in items for frame in item.frames if came <= frame.time < came + DAY]
                found.append(any(shows_the_event(frame, park) for frame in frames))
    return f"{sum(found)} of {len(found)}"


def shows_the_event(frame: FrameRow, park: CarPark) -> bool:
    differs = cv2.absdiff(*(scene.render(frame.time)[0].bgr() for scene in (park, CarPark()))).any(axis=2)
    centre = np.argwhere(differs).mean(axis=0, keepdims=True)[:, ::-1] / differs.shape[::-1]
    local = [region["xyxy"] for region in frame.regions if tuple(region["xyxy"]) != WHOLE_FRAME]
    return bool(in_any_box(centre, local)[0])


def review_and_tidy(yard: Yard, thinner: Thinner) -> Sequence[ItemRow]:
    journal, store = yard.site.journal, yard.store
    yard.site.sample_log.save(journal)
    deliver(journal, store)
    open_items = select(ItemRow).where(ItemRow.state == ItemState.OPEN).options(selectinload(ItemRow.frames))
    with store.writing() as session:
        items = session.scalars(open_items).all()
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


def live_a_year(every: timedelta, size_wh: Size) -> list[Quarter]:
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
                    image = park.render(yard.time + every)[0].bgr(size_wh)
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
    quarters = live_a_year(timedelta(hours=17), (1920, 1080))
    size, limit = max(quarter.megabytes["reference"] for quarter in quarters), MOST_REFERENCE_MEGABYTES
    yield Row("A camera's reference after a simulated year", f"{size:.0f} MB", f"≤ {limit} MB", size <= limit)
    early, late = quarters[1].scoring_milliseconds, quarters[3].scoring_milliseconds
    result = f"{early:.0f} ms, {late:.0f} ms"
    yield Row("Scoring time in its second quarter and its last", result, "flat", late <= FLAT * early)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=1, help="between samples")
    quarters = live_a_year(timedelta(hours=parser.parse_args().hours), (640, 360))
    items = [item for quarter in quarters for item in quarter.items]
    columns = {
        "Items a day": [f"{len(quarter.items) / QUARTER.days:.2f}" for quarter in quarters],
        "Visits found": [visits_found(number, items) for number in range(len(quarters))],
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
