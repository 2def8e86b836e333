"""When one target's notifications are sent."""

import logging
import time
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import takewhile

from edgewatch.config import Settings
from edgewatch.config.rules import Hours
from edgewatch.core import wall_clock
from edgewatch.integrations.digest.message import digest_message
from edgewatch.integrations.events import QUEUED_EVENT, Event, EventType
from edgewatch.integrations.notifications.channels import Channel, NotSentError, RejectedError, open_channel
from edgewatch.integrations.notifications.messages import Notice, events_message
from edgewatch.integrations.saved import Target
from edgewatch.integrations.sender import Sender
from edgewatch.storage.database.store import Store
from edgewatch.storage.formats import Format
from edgewatch.storage.journal.journal import NO_CAMERA, OUTBOX, Changes, Journal, Record

logger = logging.getLogger(__name__)

QUEUES = f"{OUTBOX}/notifications/"
_LATE_AFTER_SECONDS = 60
_TRIES_AS_IT_IS = 2
"""After so many failures, a message is also tried without its picture, and then the one behind it."""


@dataclass(frozen=True)
class Pace:
    """How events are gathered into messages."""

    gather_seconds: float
    """How long the first waits for others."""
    gap_seconds: float
    """The least time between two messages."""
    most_events: int


FOR_PEOPLE = Pace(gather_seconds=2, gap_seconds=20, most_events=300)
FOR_WEBHOOKS = Pace(gather_seconds=1, gap_seconds=0, most_events=10)


@dataclass(frozen=True)
class DigestDay:
    """The day of a digest that waits in a queue, or of the last one that was queued."""

    day: date


DIGEST_DAY = Format("digest day", DigestDay)


class Notifier(Sender):
    """Sends one target its events and its daily digest."""

    def __init__(
        self,
        target: Target,
        journal: Journal,
        store: Store,
        settings: Settings,
        own_url: str,
    ) -> None:
        super().__init__(journal, QUEUES + target.id, f"Notification {target.name}")
        self.target = target
        """May be replaced while it runs."""
        self._store, self._settings, self._timezone, self._own_url = store, settings, settings.timezone, own_url
        self._opened: tuple[Target, Channel] | None = None
        self._gathering_since: float | None = None
        self._next_at = 0.0
        self._last_late = journal.newest_number(self.queue)

    @property
    def _base_url(self) -> str:
        return self.target.base_url(self._settings.web, self._own_url)

    def wants(self, event: Event) -> bool:
        settings = self.target.settings
        # People want to hear that a camera is back, but not that somebody has left a zone.
        if event.type is EventType.CLEARED and event.kind == "rule" and not settings.webhook:
            return False
        kind = "model" if event.type is EventType.MODEL else event.kind
        return kind in settings.kinds and (not settings.cameras or event.camera in settings.cameras)

    def send_next(self) -> float | None:
        channel, settings = self._channel(), self.target.settings
        pace, now = FOR_WEBHOOKS if settings.webhook else FOR_PEOPLE, wall_clock.utc_now().astimezone(self._timezone)
        self._queue_digest(now)
        if not self.waiting or _is_within(settings.quiet_hours, now):
            return None
        self._gathering_since = self._gathering_since or time.monotonic()
        if (rest := max(self._gathering_since + pace.gather_seconds, self._next_at) - time.monotonic()) > 0:
            return rest
        if records := self._journal.oldest(self.queue, pace.most_events):
            self._deliver(channel, list(takewhile(lambda one: one.kind != DIGEST_DAY.name, records)) or records[:1])
            self._next_at = time.monotonic() + pace.gap_seconds
        if not self.waiting:
            self._gathering_since = None
        return 0

    def _channel(self) -> Channel:
        target = self.target
        if self._opened is None or self._opened[0] != target:
            self._opened = target, open_channel(target)
        return self._opened[1]

    def _deliver(self, channel: Channel, records: list[Record]) -> None:
        try:
            self._send(channel, records)
        except NotSentError as error:
            self._last_late = self._journal.newest_number(self.queue)
            if not isinstance(error, RejectedError) or self._failures < _TRIES_AS_IT_IS:
                raise
            self._get_past(channel, records)

    def _get_past(self, channel: Channel, records: list[Record]) -> None:
        """One message that a working target will never take must not hold up the rest for ever."""
        try:
            self._send(channel, records, with_pictures=False)
        except RejectedError as error:
            behind = self._journal.oldest(self.queue, len(records) + 1)[len(records) :]
            if not self.target.settings.webhook or len(records) + len(behind) < 2:
                raise
            # A webhook has said that it is the content. If it takes the second event, it objects to the first.
            try:
                self._send(channel, records[:1], with_pictures=False)
            except RejectedError:
                self._send(channel, (records + behind)[1:2], with_pictures=False)
                self._journal.remove(records[:1])
                logger.error("%s: one event is given up, since the next was taken. %s", self._title, error)

    def _send(self, channel: Channel, records: list[Record], *, with_pictures: bool = True) -> None:
        if records[0].kind == DIGEST_DAY.name:
            day, cameras = DIGEST_DAY.load(records[0].body).day, self.target.settings.cameras
            # Runners that share a database each tell of their own cameras.
            runner_id = self._journal.runner_id if self._settings.database_url else None
            message = digest_message(self._store, self._timezone, day, self._base_url, cameras, runner_id)
        else:
            notices = [Notice(self._payload(record), record.data if with_pictures else None) for record in records]
            message = events_message(notices, self._base_url, self._timezone)
        channel.send(message if with_pictures else replace(message, picture=None))
        self._journal.remove(records)

    def _payload(self, record: Record) -> dict[str, object]:
        event = QUEUED_EVENT.load(record.body)
        late = record.number <= self._last_late or event.age > _LATE_AFTER_SECONDS
        return event.sent_payload(self._base_url, late=late) | {"type": event.topic.split("/")[1]}

    def _queue_digest(self, now: datetime) -> None:
        settings, key = self.target.settings, f"digest/{self.target.id}"
        if "digest" not in settings.kinds or not wall_clock.is_set():
            return
        due = DigestDay(now.date() - timedelta(days=1 if now.time() >= settings.digest_at else 2))
        saved = self._journal.state(NO_CAMERA).get(key)
        days_on = (due.day - DIGEST_DAY.loads(saved).day).days if saved else None
        # A later `digest_at` takes the due day back by one. Any further back, it was the clock that was wrong.
        if days_on not in (0, -1):
            is_new = days_on is not None and days_on > 0
            queued = [replace(Record.of(DIGEST_DAY, due), queue=self.queue)] if is_new else []
            self._journal.commit({NO_CAMERA: Changes(outbox=queued, state={key: DIGEST_DAY.dumps(due)})})


def _is_within(hours: Hours | None, now: datetime) -> bool:
    if hours is None:
        return False
    has_begun, has_ended = now.time() >= hours.start, now.time() >= hours.end
    return has_begun and not has_ended if hours.start < hours.end else has_begun or not has_ended
