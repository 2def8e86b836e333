"""The threads that talk to other systems, from the daemon's start to its stop."""

import logging
import threading
from time import monotonic

from sqlalchemy.exc import DBAPIError

from edgewatch.config import Settings
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.feed import FrigateFeed
from edgewatch.integrations.frigate.timeline import TimelinePoster
from edgewatch.integrations.mqtt import Publisher
from edgewatch.integrations.notifications.notifier import QUEUES, Notifier
from edgewatch.integrations.router import BrokerSink, Router, Sink
from edgewatch.integrations.saved import ROWS, Broker, SavedRows, SavedSettings, read_rows
from edgewatch.integrations.topics import status_topic
from edgewatch.storage.database.store import Store
from edgewatch.storage.journal.journal import NO_CAMERA, Changes, Journal

logger = logging.getLogger(__name__)

_POLL_SECONDS = 2.0
_ROWS_KEY = "saved-sinks"
_ORPHANED_SECONDS = 3600.0
"""How long a removed target's queue is kept, in case a half-written config has left it out."""
_HAND_OVER_SECONDS = 10.0


class Integrations:
    """Owns the router and each sink's sender, and keeps them in step with the config and the pages."""

    def __init__(self, settings: Settings, store: Store, journal: Journal, base_url: str) -> None:
        self._settings, self._store, self._journal, self.base_url = settings, store, journal, base_url
        self.router = Router()
        self.feed = FrigateFeed(None, settings.frigate)
        self.publisher: Publisher | None = None
        self.notifiers: dict[str, Notifier] = {}
        """By the target's id. Replaced as a whole."""
        self._timeline = TimelinePoster(settings, journal) if settings.frigate.timeline_url else None
        self.broker: Broker | None = None
        saved = journal.state(NO_CAMERA).get(_ROWS_KEY)
        self._rows = ROWS.loads(saved) if saved else SavedRows()
        self._applied: tuple[Settings, SavedRows] | None = None
        self._orphaned_since: dict[str, float] = {}
        self._thread = threading.Thread(target=self._run, name="integrations", daemon=True)
        self._wake, self._is_stopping = threading.Event(), False
        if store.is_open:
            self._read_rows()
        self._apply()

    def start(self) -> None:
        self._start_threads()
        self._thread.start()

    def reconfigure(self, settings: Settings) -> None:
        """Returns at once."""
        self._settings = settings
        self.refresh()

    def refresh(self) -> None:
        """Reads what is saved in the database now, instead of within two seconds."""
        self._wake.set()

    def stop(self, timeout: float) -> None:
        """Waits up to `timeout` seconds for the broker to take the last state."""
        self._is_stopping = True
        self.refresh()
        for thread in filter(None, (self.feed, self._timeline, *self.notifiers.values())):
            thread.stop()
        if self.publisher:
            self.publisher.stop(timeout)

    def _run(self) -> None:
        while not self._is_stopping:
            self._wake.clear()
            try:
                self._read_rows()
                self._apply()
                self._start_threads()
                self._drop_orphaned_queues()
            except Exception:
                if not self._is_stopping:
                    logger.exception("The broker's and the notifications' settings could not be applied.")
            self._wake.wait(_POLL_SECONDS)

    def _read_rows(self) -> None:
        try:
            with self._store.reading() as session:
                rows = read_rows(session)
        except (DBAPIError, EdgewatchError):  # The daemon reports a database that is away.
            return
        if rows != self._rows:
            self._journal.commit({NO_CAMERA: Changes(state={_ROWS_KEY: ROWS.dumps(rows)})})
            self._rows = rows

    def _apply(self) -> None:
        settings, rows = self._settings, self._rows
        if self._applied and self._applied[0] is settings and self._applied[1] is rows:
            return
        self._applied, saved = (settings, rows), SavedSettings(settings)
        broker, notifiers = saved.broker(rows), {}
        for target in saved.targets(rows):
            notifier = notifiers[target.id] = self.notifiers.get(target.id) or Notifier(
                target, self._journal, self._store, settings, self.base_url
            )
            if notifier.target != target:
                notifier.target = target
                notifier.retry_now()
        for removed in self.notifiers.keys() - notifiers.keys():
            self.notifiers[removed].stop()
        self.notifiers = notifiers
        if self._timeline:
            self._timeline.settings = settings
        sinks: list[Sink | None] = [BrokerSink() if broker else None, self._timeline, *notifiers.values()]
        self.router.sinks = list(filter(None, sinks))
        if broker != self.broker:
            self._change_broker(broker)

    def _change_broker(self, broker: Broker | None) -> None:
        earlier, self.publisher, self.broker = self.publisher, None, broker
        if earlier:
            earlier.stop(_HAND_OVER_SECONDS)
        self.feed.broker = broker.settings if broker and not broker.problem else None
        if self.feed.broker:
            status = status_topic(self._settings, self._journal.runner_id)
            self.publisher = Publisher(self.feed.broker, self._journal, self.base_url, status)
        elif broker:
            logger.error("The MQTT broker: %s Alerts are kept until then.", broker.problem)

    def _start_threads(self) -> None:
        takes_events = any(camera.frigate_events for camera in self._settings.cameras.values())
        for thread in (self.publisher, self._timeline, self.feed if takes_events else None, *self.notifiers.values()):
            if thread and thread.ident is None and not self._is_stopping:
                thread.start()

    def _drop_orphaned_queues(self) -> None:
        wanted = {sink.queue for sink in self.router.sinks}
        orphaned = [queue for queue in self._journal.queues() if queue.startswith(QUEUES) and queue not in wanted]
        self._orphaned_since = {queue: self._orphaned_since.get(queue, monotonic()) for queue in orphaned}
        for queue, since in self._orphaned_since.items():
            while monotonic() - since > _ORPHANED_SECONDS and (records := self._journal.oldest(queue, 100)):
                self._journal.remove(records)
