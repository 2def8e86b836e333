"""A person rule on campus.mp4, through the pipeline with the stock detector, scored against the clip's own boxes."""

import asyncio
import tempfile
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, groupby
from pathlib import Path
from xml.etree import ElementTree

from edgewatch.analysis.rules.counts import in_zone
from edgewatch.config import Settings
from edgewatch.core.geometry import box_outline, to_fractions
from edgewatch.core.types import Detections
from edgewatch.inference.embedder import load_embedder
from edgewatch.integrations.router import BrokerSink, Router
from edgewatch.runtime.replay import feed
from edgewatch.runtime.site import Site
from edgewatch.sources import read_samples
from edgewatch.storage.database.store import Store
from edgewatch.storage.journal.journal import OUTBOX, Journal
from tests.support import needs

SIZE_WH, FPS, INTERVAL = (768, 576), 10, 0.5
ZONE = to_fractions([300, 180, 500, 300], SIZE_WH)[0].tolist()
LONG_SECONDS = 4


@dataclass(frozen=True)
class Result:
    periods: list[tuple[float, float, list[float]]]
    """When the zone was occupied, with the alerts of each period."""
    while_empty: int

    @property
    def long_periods(self) -> int:
        return sum(end - start >= LONG_SECONDS for start, end, _ in self.periods)

    @property
    def with_one_alert(self) -> int:
        return sum(end - start >= LONG_SECONDS and len(alerts) == 1 for start, end, alerts in self.periods)


def read_truth(path: Path) -> list[Detections]:
    frames = []
    for frame in ElementTree.parse(path).getroot():
        centred = [[float(box.attrib[key]) for key in ("xc", "yc", "w", "h")] for box in frame.iter("box")]
        xyxy = [(x - w / 2, y - h / 2, x + w / 2, y + h / 2) for x, y, w, h in centred]
        frames.append(Detections.from_labels(to_fractions(xyxy, SIZE_WH), ["person"] * len(xyxy)))
    return frames


def score(alerts: list[float], truth: list[Detections]) -> Result:
    occupied = [bool(in_zone(boxes.xyxy, box_outline(ZONE)).any()) for boxes in truth]
    periods, left = [], [round(seconds * FPS) for seconds in alerts]
    for is_occupied, run in groupby(range(len(truth)), occupied.__getitem__):
        if is_occupied:
            first, *_, last = (frames := list(run))[:1] + frames
            own = [frame for frame in left if first <= frame <= last]
            left = [frame for frame in left if frame not in own]
            periods.append((first / FPS, (last + 1) / FPS, [frame / FPS for frame in own]))
    return Result(periods, len(left))


def run_rule() -> tuple[list[float], list[float]]:
    """When the rule alerted and when it cleared, in seconds from the start, as its events wait in the outbox."""
    camera = {"source": "", "interval": INTERVAL, "rules": [{"name": "zone", "label": "person", "zone": ZONE}]}
    settings = Settings.model_validate({"cameras": {"campus": camera}, "mqtt": {"host": "never-contacted"}})
    samples = read_samples(str(needs.footage("campus/campus.mp4")), interval=INTERVAL, timezone=settings.timezone)
    first = next(samples)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Store(Path(folder))) as store,
        closing(Journal(Path(folder))) as journal,
    ):
        site = Site(
            settings, store, journal, load_embedder(settings.inference), live=True, router=Router([BrokerSink()])
        )
        asyncio.run(feed(site, "campus", chain([first], samples)))
        events = [record.body for record in journal.oldest(OUTBOX, 1000)]

    def times(topic: str) -> list[float]:
        moments = [datetime.fromisoformat(event["payload"]["time"]) for event in events if event["topic"] == topic]
        return [round((moment - first.time).total_seconds(), 1) for moment in moments]

    return times("campus/alert/rule"), times("campus/cleared/rule")


def main() -> None:
    (alerted, cleared), truth = run_rule(), read_truth(needs.footage("campus/boxes.xml"))
    result, endings = score(alerted, truth), dict(zip(alerted, cleared, strict=False))
    print("| Zone occupied, s | Alert at, s | Cleared at, s |\n|---|---|---|")
    for start, end, alerts in result.periods:
        period = f"**{start} to {end}**" if end - start >= LONG_SECONDS else f"{start} to {end}"
        ends = ", ".join(str(endings.get(alert, "")) for alert in alerts)
        print(f"| {period} | {', '.join(map(str, alerts)) or 'none'} | {ends} |")
    print(f"\nLong periods (bold) with exactly one alert: {result.with_one_alert} of {result.long_periods}.")
    print(f"Alerts while the zone is empty: {result.while_empty}.")


if __name__ == "__main__":
    main()
