"""The threads that talk to other systems, from the daemon's start to its stop."""

from edgewatch.config import Settings
from edgewatch.integrations.frigate.feed import FrigateFeed
from edgewatch.integrations.mqtt import Publisher
from edgewatch.integrations.router import BrokerSink, Router
from edgewatch.integrations.topics import status_topic
from edgewatch.storage.database.store import Store
from edgewatch.storage.journal.journal import Journal


class Integrations:
    """Owns the router and each sink's sender."""

    def __init__(self, settings: Settings, store: Store, journal: Journal, base_url: str) -> None:
        status = status_topic(settings, journal.runner_id)
        self.router = Router([BrokerSink()] if settings.mqtt else [])
        self.publisher = Publisher(settings.mqtt, journal, base_url, status) if settings.mqtt else None
        self.feed = FrigateFeed(settings.mqtt, settings.frigate.topic_prefix) if settings.mqtt else None
        self._settings = settings

    def start(self) -> None:
        if self.publisher:
            self.publisher.start()
        self.reconfigure(self._settings)

    def reconfigure(self, settings: Settings) -> None:
        """Returns at once."""
        self._settings = settings
        if self.feed and not self.feed.is_alive() and any(c.frigate_events for c in settings.cameras.values()):
            self.feed.start()

    def stop(self, timeout: float) -> None:
        """Waits up to `timeout` seconds for the broker to take the last state."""
        if self.publisher:
            self.publisher.stop(timeout)
