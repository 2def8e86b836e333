"""One connection to the MQTT broker, what the broker refuses on it, and why it could not be made."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edgewatch.config import MqttSettings
from edgewatch.core.types import new_id
from edgewatch.errors import EdgewatchError

Publication = tuple[str, str | bytes]
"""A whole topic and its payload."""
TOO_LARGE = "Packet too large"
"""MQTT's own name for that refusal."""
_TIMEOUT_SECONDS = 5
_KEEP_ALIVE_SECONDS = 20
_ACKNOWLEDGE_SECONDS = 30
_ECHO_SECONDS = 3.0
_LARGEST_PACKET = 268_435_455
_HEADER_BYTES = 10
"""The most that a PUBLISH packet holds besides its topic and payload."""


class BrokerError(EdgewatchError):
    """The broker cannot be used for now."""


class _ProtocolError(BrokerError):
    """The broker does not speak this version of MQTT."""


class Connection:
    """A client that runs on its own thread and never reconnects: paho would resend old alerts as if on time."""

    def __init__(self, settings: MqttSettings, client_id: str, will: tuple[str, str] | None, *, is_v5: bool) -> None:
        self.is_v5 = is_v5
        """Before MQTT 5, a broker acknowledges even what it discards."""
        self.on_lost: Callable[[], None] = lambda: None
        self._largest_packet = _LARGEST_PACKET
        self._answered = threading.Condition()
        self._greeting: ReasonCode | None = None
        self._acknowledged: dict[int, ReasonCode] = {}
        self._unechoed: dict[str, float] = {}
        """When each probe that has not come back was first sent, by topic."""
        self._is_lost = False
        protocol = MQTTProtocolVersion.MQTTv5 if is_v5 else MQTTProtocolVersion.MQTTv311
        client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False)
        client.connect_timeout = _TIMEOUT_SECONDS
        if settings.username:
            client.username_pw_set(
                settings.username, (settings.password and settings.password.get_secret_value()) or None
            )
        if context := tls_context(settings):
            client.tls_set_context(context)
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.on_connect, client.on_publish, client.on_disconnect = self._on_connect, self._on_publish, self._on_lost
        self._client = client
        self._open(*address(settings))

    @property
    def is_open(self) -> bool:
        return not self._is_lost

    def room_on(self, topic: str) -> int:
        """The largest payload that the broker says it takes."""
        return self._largest_packet - len(topic.encode()) - _HEADER_BYTES

    def publish(self, messages: Sequence[Publication], *, retain: bool) -> dict[str, str]:
        """Sends at QoS 1 and waits for the broker. Returns its reason for each topic that it refused."""
        refused, sent = {}, {}
        for topic, payload in messages:
            data = payload.encode() if isinstance(payload, str) else payload
            if len(data) > self.room_on(topic):
                refused[topic] = TOO_LARGE
            else:
                sent[self._client.publish(topic, data, qos=1, retain=retain).mid] = topic
        deadline = time.monotonic() + _ACKNOWLEDGE_SECONDS
        with self._answered:
            for number, topic in sent.items():
                while number not in self._acknowledged:
                    if self._is_lost or not self._answered.wait(deadline - time.monotonic()):
                        raise BrokerError("The connection to the MQTT broker was lost.")
                if (reason := self._acknowledged.pop(number)).is_failure:
                    refused[topic] = str(reason)
        return refused

    def subscribe(self, topics: Sequence[str], on_message: Callable[[MQTTMessage], None]) -> None:
        self._client.on_message = lambda _client, _data, message: on_message(message)
        self._client.subscribe([(topic, 1) for topic in topics])

    def probe(self, topics: Sequence[str]) -> dict[str, str]:
        """Publish an empty message on each topic, and return the refusals. In MQTT 3, `unechoed` tells of those."""
        for topic in () if self.is_v5 else topics:
            with self._answered:
                self._unechoed.setdefault(topic, time.monotonic())
            self._client.message_callback_add(topic, self._on_echo)
            self._client.subscribe(topic, 1)
        return self.publish([(topic, "") for topic in topics], retain=False)

    def unechoed(self, *, wait: bool = False) -> list[str]:
        """Return the topics whose probes are overdue: the broker discards them, or does not let us read them."""
        with self._answered:
            if wait:
                self._answered.wait_for(lambda: not self._unechoed, _ECHO_SECONDS)
            return [topic for topic, sent in self._unechoed.items() if wait or time.monotonic() > sent + _ECHO_SECONDS]

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _open(self, host: str, port: int) -> None:
        broker = f"The MQTT broker at {host}:{port}"
        try:
            self._client.connect(host, port, _KEEP_ALIVE_SECONDS)
        except (OSError, UnicodeError) as error:
            raise BrokerError(f"{broker} {_unreachable(error)}.") from None
        self._client.loop_start()
        with self._answered:
            self._answered.wait_for(lambda: self._greeting is not None or self._is_lost, _TIMEOUT_SECONDS)
        if self._greeting is not None and not self._greeting.is_failure:
            return
        self.close()
        if self._greeting is None or str(self._greeting) == "Unsupported protocol version":
            raise _ProtocolError(
                f"{broker} did not answer as MQTT. Check mqtt.port, mqtt.tls and any client certificate."
            )
        raise BrokerError(f"{broker} refused the login ({self._greeting}). Check mqtt.username and mqtt.password.")

    def _on_connect(self, _: Client, _data: Any, _flags: Any, reason: ReasonCode, limits: Properties | None) -> None:
        with self._answered:
            self._greeting, self._largest_packet = reason, getattr(limits, "MaximumPacketSize", _LARGEST_PACKET)
            self._answered.notify_all()

    def _on_publish(self, _: Client, _data: Any, number: int, reason: ReasonCode, _properties: Any) -> None:
        with self._answered:
            self._acknowledged[number] = reason
            self._answered.notify_all()

    def _on_echo(self, _: Client, _data: Any, message: MQTTMessage) -> None:
        with self._answered:
            self._unechoed.pop(message.topic, None)
            self._answered.notify_all()

    def _on_lost(self, *_: Any) -> None:
        with self._answered:
            self._is_lost = True
            self._answered.notify_all()
        self.on_lost()


def connect(settings: MqttSettings, client_id: str = "", will: tuple[str, str] | None = None) -> Connection:
    """Speaks MQTT 5, in which a broker says what it refuses, or else 3.1.1."""
    client_id = client_id or f"edgewatch-{new_id()[:12]}"
    with suppress(_ProtocolError):
        return Connection(settings, client_id, will, is_v5=True)
    return Connection(settings, client_id, will, is_v5=False)


def check_broker(settings: MqttSettings) -> str:
    """Logs in, and publishes an empty message below each prefix that edgewatch writes to."""
    probes = {probe_topic(settings): f"{settings.topic_prefix}/#"}
    if settings.home_assistant:
        probes[f"{settings.discovery_prefix}/device/edgewatch_check/config"] = f"{settings.discovery_prefix}/device/#"
    with closing(connect(settings)) as connection:
        refused, unechoed = connection.probe(list(probes)), connection.unechoed(wait=True)
    host, port = address(settings)
    if refused:
        needed = " and ".join(probes[topic] for topic in refused)
        raise BrokerError(
            f"The MQTT broker at {host}:{port} takes the login but refuses our messages"
            f" ({next(iter(refused.values()))}). Let this user write {needed} in its access list."
        )
    if unechoed:
        raise BrokerError(no_echo([probes[topic] for topic in unechoed]))
    return f"Connected to {host}:{port}{' over TLS' if settings.tls else ''}."


def probe_topic(settings: MqttSettings) -> str:
    return f"{settings.topic_prefix}/check"


def no_echo(patterns: Sequence[str]) -> str:
    """Return what to tell the user when probes below these topics did not come back."""
    return (
        "The MQTT broker did not pass a test message back, so it may be discarding ours: MQTT 3 does not say."
        f" Let this user write and read {' and '.join(patterns)} in its access list."
    )


def address(settings: MqttSettings) -> tuple[str, int]:
    return settings.host, settings.port or (8883 if settings.tls else 1883)


def tls_context(settings: MqttSettings) -> ssl.SSLContext | None:
    if not settings.tls:
        return None
    key = "ca_file" if settings.ca_file else "ca_certificate"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file, cadata=settings.ca_certificate or None)
        if settings.cert_file:
            key = "cert_file or key_file"
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except (OSError, TypeError) as error:
        raise BrokerError(f"Cannot read mqtt.{key} as PEM: {getattr(error, 'strerror', 'it is not ASCII')}.") from None
    # Python 3.13 asks for extensions that certificates made as mosquitto-tls(7) describes do not have.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _unreachable(error: OSError | UnicodeError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"has a certificate that is not trusted ({error.verify_message}). Check mqtt.ca_file and mqtt.host"
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return "did not complete TLS. Check mqtt.port and mqtt.tls"
    if isinstance(error, socket.gaierror | UnicodeError):
        return "has a name that is not known. Check mqtt.host"
    if isinstance(error, ConnectionRefusedError):
        return "refused the connection. Check that it is running, and mqtt.port"
    return f"cannot be reached ({error.strerror or 'no answer'})"
