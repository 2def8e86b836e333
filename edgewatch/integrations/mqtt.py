"""Publishing the outbox and the retained state. An event leaves the outbox only once the broker has accepted it."""

import json
import logging
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from time import monotonic

from edgewatch.config import MqttSettings
from edgewatch.integrations.broker import (
    TOO_LARGE,
    BrokerError,
    Connection,
    Publication,
    address,
    connect,
    no_echo,
    probe_topic,
    tls_context,
)
from edgewatch.integrations.events import QUEUED_EVENT, QueuedEvent, shrunk
from edgewatch.integrations.home_assistant.discovery import Discovery
from edgewatch.integrations.topics import OFFLINE, ONLINE, STATUS, topic
from edgewatch.storage.journal.journal import OUTBOX, STALE_SNAPSHOTS, Changes, Journal, Record

logger = logging.getLogger(__name__)

_REFUSED = f"{OUTBOX}/mqtt-refused/"
"""With a topic, the queue of the events that the broker refused on it. There they hold up no other topic."""
_LATE_AFTER_SECONDS = 10
_RETRY_REFUSED_SECONDS = 30.0
_LONGEST_BACK_OFF_SECONDS = 10
_HOME_ASSISTANT_RETURNS_SECONDS = 15.0
"""It tries to reconnect every 10 s, and misses what is published before it has."""
_SMALL_PICTURES_SECONDS = 3600.0


class Publisher(threading.Thread):
    """The thread that keeps a connection to the broker, and sends it all that waits."""

    def __init__(self, settings: MqttSettings, journal: Journal, base_url: str, status: str = STATUS) -> None:
        super().__init__(name="mqtt", daemon=True)
        tls_context(settings)  # A missing certificate is a mistake in the config, not an outage.
        self.settings, self._journal, self._base_url, self._status = settings, journal, base_url, status
        self._news = journal.has_news[OUTBOX]
        self._stopping = threading.Event()
        self._retained: dict[str, str] = {}
        self._last_late = journal.newest_number(OUTBOX)
        """An event's number. A time would make all that follow late once the clock has stepped back."""
        self._picture_limit = (0, 0.0)
        """A size in bytes, and until when it holds, learnt from a broker that does not announce its limit."""
        self._outage: str | None = None
        self._has_warned = self._is_unechoed = False
        self.refused: dict[str, str] = {}
        """The broker's reason, by topic."""
        self.connected = False
        self.discovery = Discovery(settings, journal, base_url, self._news.set, status)

    @property
    def problem(self) -> str | None:
        """Why something does not reach the broker."""
        if self._outage or not (refused := self.refused):
            return self._outage or (no_echo([self._whole("#")]) if self._is_unechoed else None)
        (first, reason), others = next(iter(refused.items())), len(refused) - 1
        more = f" and {others} more" if others else ""
        remedy = "Raise its limit" if reason == TOO_LARGE else "Check its access list"
        return f"The MQTT broker refuses the topic {first}{more} ({reason}). {remedy}."

    @property
    def waiting(self) -> int:
        return sum(map(self._journal.waiting, [OUTBOX, *self._refused_queues()]))

    def retain(self, payloads: dict[str, str]) -> None:
        """The whole retained state by topic. Only changes are sent, and a topic that is left out is cleared."""
        if payloads != self._retained:
            self._retained = payloads
            self._news.set()

    def stop(self, timeout: float) -> None:
        self._stopping.set()
        self._news.set()
        if self.is_alive():
            self.join(timeout)

    def run(self) -> None:
        client_id, will = f"edgewatch-{self._journal.runner_id[:12]}", (self._whole(self._status), OFFLINE)
        failures = 0
        while not self._stopping.is_set():
            try:
                with closing(connect(self.settings, client_id, will)) as connection:
                    logger.info("Connected to the MQTT broker at %s:%s.", *address(self.settings))
                    self._last_late = self._journal.newest_number(OUTBOX) if failures else self._last_late
                    after_outage, failures, self._outage, self.connected = bool(failures), 0, None, True
                    self._serve(connection, after_outage=after_outage)
            except Exception as error:
                if str(error) != self._outage:
                    is_bug = not isinstance(error, BrokerError)
                    logger.warning("%s Alerts are kept until it is back.", error, exc_info=is_bug)
                failures, self._outage = failures + 1, str(error)
            self.connected = False
            self._stopping.wait(min(0.5 * failures, _LONGEST_BACK_OFF_SECONDS))

    def _serve(self, connection: Connection, *, after_outage: bool) -> None:
        connection.on_lost = self._news.set
        self.discovery.connected(connection)
        holds_events = after_outage and self.settings.home_assistant
        held_until, retry_at = monotonic() + _HOME_ASSISTANT_RETURNS_SECONDS * holds_events, 0.0
        sent: dict[str, str | None] = {}
        probe_at = 0.0
        while connection.is_open:
            stopping, is_retry = self._stopping.is_set(), monotonic() >= retry_at
            self._news.clear()
            if is_retry and self.refused:
                self.refused, sent = {}, dict.fromkeys(sent)
                self.discovery.repeat()
            # Home Assistant ignores an alert whose entity is unknown or unavailable, so the state goes first.
            self.discovery.announce(partial(self._publish, connection, retain=True))
            sent = self._send_state(connection, sent, ONLINE)
            self._clear_stale_snapshots(connection)
            is_held = monotonic() < held_until and not self.discovery.has_heard_birth
            if not is_held and (is_retry or self._journal.waiting(OUTBOX)):
                self._send_refused_events(connection)
                self._send_events(connection)
                retry_at = monotonic() + _RETRY_REFUSED_SECONDS if is_retry else retry_at
            self._is_unechoed = bool(connection.unechoed())
            if not connection.is_v5 and monotonic() >= probe_at and (self._is_unechoed or not probe_at):
                connection.probe([probe_topic(self.settings)])
                probe_at = monotonic() + _RETRY_REFUSED_SECONDS
            self._warn_of_refusals()
            if stopping:
                self._send_state(connection, sent, OFFLINE)
                return
            self._news.wait(1 if is_held else 5)
        raise BrokerError("The connection to the MQTT broker was lost.")

    def _send_state(self, connection: Connection, sent: dict[str, str | None], status: str) -> dict[str, str | None]:
        wanted = self._retained | {self._status: status}
        changes = [(key, value) for key, value in (dict.fromkeys(sent, "") | wanted).items() if sent.get(key) != value]
        self._publish(connection, [(self._whole(key), value) for key, value in changes], retain=True)
        return {**wanted}

    def _clear_stale_snapshots(self, connection: Connection) -> None:
        while stale := self._journal.oldest(STALE_SNAPSHOTS, 100):
            self._publish(connection, [(self._snapshot_topic(one.body["camera"]), b"") for one in stale], retain=True)
            self._journal.remove(stale)

    def _send_events(self, connection: Connection) -> None:
        while records := self._journal.oldest(OUTBOX, 1):
            record, event = records[0], QUEUED_EVENT.load(records[0].body)
            # The picture goes first, so that whoever acts on the alert finds it there.
            if record.data:
                self._send_picture(connection, self._snapshot_topic(event.payload["camera"]), record.data)
            late = record.number <= self._last_late or event.age > _LATE_AFTER_SECONDS
            if not self._send_event(connection, event, late=late):
                kept = Record(record.kind, record.body, queue=_REFUSED + event.topic)
                self._journal.commit({event.payload["camera"]: Changes(outbox=[kept])})
            self._journal.remove(records)

    def _send_refused_events(self, connection: Connection) -> None:
        """Oldest first across the topics, so that an alert still comes before its end."""
        queues = self._refused_queues()
        while heads := [record for queue in queues for record in self._journal.oldest(queue, 1)]:
            record = min(heads, key=lambda head: head.number)
            if self._send_event(connection, QUEUED_EVENT.load(record.body), late=True):
                self._journal.remove([record])
            else:
                queues.remove(record.queue)

    def _send_event(self, connection: Connection, event: QueuedEvent, *, late: bool) -> bool:
        payload = json.dumps(event.sent_payload(self._base_url, late=late))
        return not self._publish(connection, [(self._whole(event.topic), payload)], retain=False)

    def _send_picture(self, connection: Connection, whole_topic: str, jpeg: bytes) -> None:
        """One that cannot be made to fit is sent empty, or the picture of an earlier alert would pass for it."""
        while True:
            limit, until = self._picture_limit
            data = shrunk(jpeg, min(connection.room_on(whole_topic), limit if monotonic() < until else len(jpeg)))
            smaller = len(data) // 2, monotonic() + _SMALL_PICTURES_SECONDS
            try:
                refused = self._publish(connection, [(whole_topic, data)], retain=True)
            except BrokerError:
                # Hanging up is how MQTT 3 says that a packet is too large.
                self._picture_limit = smaller
                raise
            if not data or refused.get(whole_topic) != TOO_LARGE:
                return
            self._picture_limit = smaller

    def _publish(self, connection: Connection, messages: Sequence[Publication], *, retain: bool) -> dict[str, str]:
        refused = connection.publish(messages, retain=retain)
        if refused or self.refused:
            accepted = {key for key, _ in messages} - refused.keys()
            self.refused = {key: why for key, why in (self.refused | refused).items() if key not in accepted}
        return refused

    def _warn_of_refusals(self) -> None:
        if (problem := self.problem) and not self._has_warned:
            logger.error("%s%s", problem, " Refused alerts are kept, and tried again." if self.refused else "")
        self._has_warned = bool(problem)

    def _refused_queues(self) -> list[str]:
        return [queue for queue in self._journal.queues() if queue.startswith(_REFUSED)]

    def _snapshot_topic(self, camera: str) -> str:
        return self._whole(topic(camera, "snapshot"))

    def _whole(self, key: str) -> str:
        return f"{self.settings.topic_prefix}/{key}"
