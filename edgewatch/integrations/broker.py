"""One connection to the MQTT broker, and why it could not be made."""

import socket
import ssl
import threading
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edgewatch.config import MqttSettings
from edgewatch.errors import EdgewatchError

_TIMEOUT_SECONDS = 5
_KEEP_ALIVE_SECONDS = 20


class BrokerError(EdgewatchError):
    """The broker cannot be used for now."""


def address(settings: MqttSettings) -> tuple[str, int]:
    return settings.host, settings.port or (8883 if settings.tls else 1883)


def tls_context(settings: MqttSettings) -> ssl.SSLContext | None:
    if not settings.tls:
        return None
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            key = "cert_file or key_file"
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise BrokerError(f"Cannot read mqtt.{key} as PEM: {error.strerror}.") from None
    return context


def connect(settings: MqttSettings, client_id: str, will: tuple[str, str] | None = None) -> Client:
    """A client that runs on its own thread and never reconnects: paho would resend old alerts as if on time."""
    client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
    client.connect_timeout = _TIMEOUT_SECONDS
    if settings.username:
        client.username_pw_set(settings.username, settings.password.get_secret_value() if settings.password else None)
    if context := tls_context(settings):
        client.tls_set_context(context)
    if will:
        client.will_set(*will, qos=1, retain=True)
    answered, answers = threading.Event(), []

    def on_connect(_client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        answers.append(reason)
        answered.set()

    client.on_connect = on_connect
    client.on_disconnect = lambda *_: answered.set()
    host, port = address(settings)
    broker = f"The MQTT broker at {host}:{port}"
    try:
        client.connect(host, port, _KEEP_ALIVE_SECONDS)
    except OSError as error:
        raise BrokerError(f"{broker} {_unreachable(error)}.") from None
    client.loop_start()
    answered.wait(_TIMEOUT_SECONDS)
    if answers and not answers[0].is_failure:
        return client
    hang_up(client)
    if answers:
        raise BrokerError(f"{broker} refused the login ({answers[0]}). Check mqtt.username and mqtt.password.")
    raise BrokerError(f"{broker} did not answer as MQTT. Check mqtt.port, mqtt.tls and any client certificate.")


def hang_up(client: Client) -> None:
    client.disconnect()
    client.loop_stop()


def _unreachable(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"has a certificate that is not trusted ({error.verify_message}). Check mqtt.ca_file and mqtt.host"
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return "did not complete TLS. Check mqtt.port and mqtt.tls"
    if isinstance(error, socket.gaierror):
        return "has a name that is not known. Check mqtt.host"
    if isinstance(error, ConnectionRefusedError):
        return "refused the connection. Check that it is running, and mqtt.port"
    return f"cannot be reached ({error.strerror or 'no answer'})"
