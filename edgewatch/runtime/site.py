"""What all of a runner's cameras share."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from edgewatch.config import Settings
from edgewatch.inference.embedder import Embedder
from edgewatch.integrations.frigate.feed import FrigateFeed
from edgewatch.integrations.report import Tally
from edgewatch.integrations.router import Router
from edgewatch.runtime.sample_log import SampleLog
from edgewatch.runtime.second_look import SecondLookModel
from edgewatch.storage.database.standby import Standby
from edgewatch.storage.database.store import Store
from edgewatch.storage.journal.journal import Journal


@dataclass(frozen=True)
class Site:
    settings: Settings
    store: Store
    journal: Journal
    embedder: Embedder
    live: bool
    """False in a replay."""
    frigate_feed: FrigateFeed | None = None
    router: Router = field(default_factory=Router)
    second_look: SecondLookModel = field(default_factory=lambda: SecondLookModel(None))
    standby: Standby | None = None
    """Where the store is on other machines, cameras read their setup from this copy."""
    tallies: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    sample_log: SampleLog = field(default_factory=SampleLog)

    def folder_of(self, camera: str) -> Path:
        return self.journal.folder_of(camera)
