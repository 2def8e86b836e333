"""Publishing the outbox and the retained state. An event leaves the outbox only once the broker has acknowledged it."""

import json
import logging
import threading
import time
from contextlib import suppress
from functools import partial

from paho.mqtt.client import Client, MQTTMessageInfo

from edgewatch.config import MqttSettings
from edgewatch.integrations.broker import BrokerError, address, connect, hang_up, tls_context
from edgewatch.integrations.home_assistant.discovery import Discovery
from edgewatch.integrations.topics import OFFLINE, ONLINE, STATUS, topic
from edgewatch.storage.journal.journal import OUTBOX, STALE_SNAPSHOTS, Journal, Record

logger = logging.getLogger(__name__)

_LATE_AFTER_SECONDS = 10
_ACKNOWLEDGE_SECONDS = 30
_LONGEST_BACK_OFF_SECONDS = 10
_EVENTS_AT_ONCE = 10


class Publisher(threading.Thread):
    def __init__(self, settings: MqttSettings, journal: Journal, base_url: str, status: str = STATUS) -> None:
        super().__init__(name="mqtt", daemon=True)
        tls_context(settings)  # A missing certificate is a mistake in the config, not an outage.
        self._settings, self._journal, self._base_url, self._status = settings, journal, base_url, status
        self._news = journal.has_news[OUTBOX]
        self._stopping = threading.Event()
        self._retained: dict[str, str] = {}
        self._last_late = journal.newest_number(OUTBOX)
        """An event's number. A time would make all that follow late once the clock has stepped back."""
        self.connected = False
        self.discovery = Discovery(settings, journal, base_url, self._news.set, status)

    def retain(self, payloads: dict[str, str]) -> None:
        """The whole retained state by topic. Only changes are sent, and a topic that is left out is cleared."""
        if payloads != self._retained:
            self._retained = payloads
            self._news.set()

    def stop(self, timeout: float) -> None:
        self._stopping.set()
        self._news.set()
        self.join(timeout)

    def run(self) -> None:
        failures, said = 0, ""
        while not self._stopping.is_set():
            try:
                client = connect(self._settings, f"edgewatch-{self._journal.runner_id[:12]}", self._will())
                logger.info("Connected to the MQTT broker at %s:%s.", *address(self._settings))
                self._last_late = self._journal.newest_number(OUTBOX) if failures else self._last_late
                failures, said, self.connected = 0, "", True
                try:
                    self._serve(client)
                finally:
                    self.connected = False
                    hang_up(client)
            except Exception as error:
                if str(error) != said:
                    logger.warning("%s Alerts are kept until it is back.", error, exc_info=_is_unexpected(error))
                failures, said = failures + 1, str(error)
                self._stopping.wait(min(0.5 * failures, _LONGEST_BACK_OFF_SECONDS))

    def _will(self) -> tuple[str, str]:
        return f"{self._settings.topic_prefix}/{self._status}", OFFLINE

    def _serve(self, client: Client) -> None:
        client.on_disconnect = lambda *_: self._news.set()
        self.discovery.connected(client)
        sent: dict[str, str] = {}
        while True:
            stopping = self._stopping.is_set()
            self._news.clear()
            while stale := self._journal.oldest(STALE_SNAPSHOTS, _EVENTS_AT_ONCE):
                keys = [topic(record.body["camera"], "snapshot") for record in stale]
                self._await(client, [self._publish(client, key, b"", retain=True) for key in keys])
                self._journal.remove(stale)
            while events := self._journal.oldest(OUTBOX, _EVENTS_AT_ONCE):
                self._await(client, [info for event in events for info in self._send(client, event)])
                self._journal.remove(events)
            wanted = self._retained | {self._status: OFFLINE if stopping else ONLINE}
            changes = {
                key: value for key, value in (dict.fromkeys(sent, "") | wanted).items() if sent.get(key) != value
            }
            self._await(client, [self._publish(client, key, value, retain=True) for key, value in changes.items()])
            sent = wanted
            self.discovery.announce(partial(self._retain_whole_topics, client))
            if stopping:
                return
            self._news.wait(5)

    def _send(self, client: Client, event: Record) -> list[MQTTMessageInfo]:
        payload, raised = event.body["payload"], event.body["raised"]
        payload["late"] = event.number <= self._last_late or abs(time.time() - raised) > _LATE_AFTER_SECONDS
        if "item" in payload:
            payload["url"] = f"{self._base_url}/#/items/{payload['item']}"
        # The picture goes first, so that whoever acts on the alert finds it there.
        pictures = [(topic(payload["camera"], "snapshot"), event.data)] if event.data else []
        infos = [self._publish(client, key, data, retain=True) for key, data in pictures]
        return [*infos, self._publish(client, event.body["topic"], json.dumps(payload), retain=False)]

    def _publish(self, client: Client, key: str, payload: str | bytes, *, retain: bool) -> MQTTMessageInfo:
        return client.publish(f"{self._settings.topic_prefix}/{key}", payload, qos=1, retain=retain)

    def _retain_whole_topics(self, client: Client, messages: list[tuple[str, str]]) -> None:
        self._await(client, [client.publish(key, payload, qos=1, retain=True) for key, payload in messages])

    def _await(self, client: Client, infos: list[MQTTMessageInfo]) -> None:
        deadline = time.monotonic() + _ACKNOWLEDGE_SECONDS
        with suppress(RuntimeError):  # paho's word for having no connection.
            for info in infos:
                while not info.is_published() and client.is_connected() and time.monotonic() < deadline:
                    info.wait_for_publish(0.2)
            if client.is_connected() and all(info.is_published() for info in infos):
                return
        raise BrokerError("The connection to the MQTT broker was lost.")


def _is_unexpected(error: Exception) -> bool:
    return not isinstance(error, BrokerError)
