"""What all of a runner's cameras share."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from edgewatch.config import Settings
from edgewatch.integrations.frigate.feed import FrigateFeed
from edgewatch.integrations.frigate.timeline import Timeline
from edgewatch.integrations.report import Tally
from edgewatch.store.database import Store
from edgewatch.store.journal import Journal
from edgewatch.store.standby import Standby
from edgewatch.vision.embedder import Embedder


@dataclass(frozen=True)
class Site:
    settings: Settings
    store: Store
    journal: Journal
    embedder: Embedder
    live: bool
    """False in a replay."""
    frigate_feed: FrigateFeed | None = None
    timeline: Timeline | None = None
    standby: Standby | None = None
    """Where the store is on other machines, cameras are briefed from this copy."""
    tallies: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))

    @property
    def alerting(self) -> bool:
        return self.live and bool(self.settings.mqtt or self.timeline)

    def folder_of(self, camera: str) -> Path:
        return self.journal.folder_of(camera)
