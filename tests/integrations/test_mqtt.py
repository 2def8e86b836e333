import socket
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager

import pytest

from edgewatch.config import MqttSettings
from edgewatch.core.pictures import decode_image
from edgewatch.integrations import broker as broker_module
from edgewatch.integrations import mqtt
from edgewatch.integrations.broker import BrokerError, Connection, check_broker, connect
from edgewatch.integrations.mqtt import Publisher
from edgewatch.integrations.router import BrokerSink, Router
from edgewatch.integrations.topics import topic
from edgewatch.storage.journal.journal import OUTBOX, Journal
from tests.support import events, needs
from tests.support.broker import mosquitto
from tests.support.events import raise_events
from tests.support.processes import free_port, wait_until


@contextmanager
def publishing(folder, **settings):
    with closing(Journal(folder)) as journal:
        publisher = Publisher(MqttSettings(host="127.0.0.1", **settings), journal, "http://pages")
        publisher.start()
        try:
            yield publisher, journal
        finally:
            publisher.stop(30)


def alert(journal, message, **fields):
    raise_events(journal, Router([BrokerSink()]), events.alert(message=message, **fields))


def access_list(folder, *topics):
    (folder / "acl").write_text("".join(f"topic {line}\n" for line in ("read #", *topics)))
    return [f"acl_file {folder / 'acl'}"]


def test_a_name_stays_one_level():
    assert topic("a/b", "+", "#1", "$SYS", "100%", "Tür 2") == "a%2Fb/%2B/%231/%24SYS/100%25/Tür 2"


def test_an_alert_raised_while_the_broker_is_down_comes_later_and_says_so(tmp_path):
    port, keeping = free_port(), ("persistence true", f"persistence_location {tmp_path}/")
    with publishing(tmp_path, port=port, topic_prefix="site/a/") as (publisher, journal):
        with mosquitto(tmp_path, port=port, extra_lines=keeping) as broker, broker.subscribed(lasting=True) as inbox:
            publisher.retain({"yard/state": "1", "yard/rule/old": "clear"})
            inbox.wait_for_state("site/a/yard/rule/old", "clear")
            publisher.retain({"yard/state": "1"})
            inbox.wait_for_state("site/a/yard/rule/old", "")
            alert(journal, "on time")
            assert not inbox.wait_for("site/a/yard/alert/far")[0]["late"]
            wait_until(lambda: not journal.waiting(OUTBOX))
        wait_until(lambda: not publisher.connected)
        alert(journal, "first")
        alert(journal, "second")
        with mosquitto(tmp_path, port=port, extra_lines=keeping) as broker, broker.subscribed(lasting=True) as inbox:
            wait_until(lambda: "second" in str(inbox.payloads("site/a/yard/alert/far")))
            heard = [event for event in inbox.events("site/a/yard/alert/far") if event["message"] != "on time"]
            assert [(event["message"], event["late"]) for event in heard] == [("first", True), ("second", True)]
            assert heard[0]["id"] != heard[1]["id"]
            inbox.wait_for_state("site/a/status", "online")


def test_tls_and_a_login_work_and_each_mistake_is_named(tmp_path):
    certificate, key, tls_port = tmp_path / "certificate.pem", tmp_path / "key.pem", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -days 1"
    subprocess.run([needs.program("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True)
    lines = [f"listener {tls_port} 127.0.0.1", f"certfile {certificate}", f"keyfile {key}"]
    with mosquitto(tmp_path, login=("me", "hunter2"), extra_lines=lines) as broker:
        good = broker.settings | {"host": "localhost", "port": tls_port, "tls": True, "ca_file": certificate}
        connect(MqttSettings(**good)).close()
        for change, words in [
            ({"password": "hunter3"}, "refused the login"),
            ({"ca_file": None}, "not trusted"),
            ({"host": "127.0.0.1"}, "not trusted"),
            ({"ca_file": key}, "Cannot read mqtt.ca_file"),
            ({"port": broker.port}, "did not complete TLS"),
            ({"tls": False, "ca_file": None}, "did not answer as MQTT"),
        ]:
            with pytest.raises(BrokerError, match=words) as caught:
                connect(MqttSettings(**good | change), "test")
            assert "hunter" not in str(caught.value)


def test_waiting_alerts_follow_the_status_and_far_ones_say_what_happened(tmp_path):
    with closing(Journal(tmp_path)) as journal:
        alert(journal, "waited", title="Bag left", change="appeared", priority=2.5)
    with mosquitto(tmp_path) as broker, broker.subscribed() as inbox, publishing(tmp_path, port=broker.port):
        (heard,) = inbox.wait_for("edgewatch/yard/alert/far")
        topics = [message.topic.removeprefix("edgewatch/") for message in inbox.heard]
    assert topics == ["status", "yard/snapshot", "yard/alert/far"]
    assert (heard["title"], heard["change"], heard["priority"], heard["late"]) == ("Bag left", "appeared", 2.5, True)


@pytest.mark.parametrize(
    ("limit", "is_v5", "has_picture"),
    [
        ("max_packet_size 30000", True, True),
        ("max_packet_size 1000", True, False),
        ("message_size_limit 30000", True, True),
        ("max_packet_size 30000", False, True),
    ],
)
def test_a_picture_over_the_brokers_limit_holds_up_no_alert(tmp_path, monkeypatch, limit, is_v5, has_picture):
    monkeypatch.setattr(mqtt, "connect", lambda *given: Connection(*given, is_v5=is_v5))
    with (
        mosquitto(tmp_path, extra_lines=[limit]) as broker,
        broker.subscribed() as inbox,
        publishing(tmp_path, port=broker.port) as (publisher, journal),
    ):
        for message in ("first", "second"):
            alert(journal, message, frame=events.noisy_frame())
        assert [one["message"] for one in inbox.wait_for("edgewatch/yard/alert/far", 2)] == ["first", "second"]
        picture = inbox.payloads("edgewatch/yard/snapshot")[-1]
        assert decode_image(picture).shape[1] >= 160 if has_picture else picture == b""
        assert publisher.problem is None


def test_alerts_that_an_access_list_denies_are_kept_and_hold_up_no_other(tmp_path):
    port, gate_only = free_port(), access_list(tmp_path, "write edgewatch/gate/#", "write edgewatch/status")
    with publishing(tmp_path, port=port) as (publisher, journal):
        with mosquitto(tmp_path, port=port, extra_lines=gate_only) as broker, broker.subscribed() as inbox:
            with pytest.raises(BrokerError, match=r"Not authorized.*write edgewatch/# in its access list"):
                check_broker(MqttSettings(**broker.settings))
            alert(journal, "denied", kind="rule")
            alert(journal, "over", kind="rule", type="cleared")
            alert(journal, "allowed", camera="gate")
            inbox.wait_for("edgewatch/gate/alert/far")
            assert "refuses the topic edgewatch/yard/" in publisher.problem
            wait_until(lambda: publisher.waiting == 2)
        publisher.stop(30)
    with (
        mosquitto(tmp_path, extra_lines=access_list(tmp_path, "write edgewatch/#")) as broker,
        broker.subscribed() as inbox,
        publishing(tmp_path, port=broker.port) as (publisher, _),
    ):
        heard = inbox.wait_for("edgewatch/yard/+/rule", 2)
        assert [(one["message"], one["late"]) for one in heard] == [("denied", True), ("over", True)]
        assert publisher.problem is None and check_broker(MqttSettings(**broker.settings)).startswith("Connected")
        with pytest.raises(BrokerError, match="homeassistant/device/#"):
            check_broker(MqttSettings(**broker.settings, home_assistant=True))


def test_an_mqtt_3_broker_that_discards_our_messages_is_found_out(tmp_path, monkeypatch):
    for module in (mqtt, broker_module):
        monkeypatch.setattr(module, "connect", lambda settings, *_: Connection(settings, "", None, is_v5=False))
    with mosquitto(tmp_path) as broker:
        assert check_broker(MqttSettings(**broker.settings, home_assistant=True)).startswith("Connected")
    monkeypatch.setattr(broker_module, "_ECHO_SECONDS", 0.05)
    with mosquitto(tmp_path, extra_lines=access_list(tmp_path, "write other/#")) as broker:
        with pytest.raises(BrokerError, match="write and read edgewatch/# in its access list"):
            check_broker(MqttSettings(**broker.settings))
        with publishing(tmp_path, port=broker.port) as (publisher, journal):
            problem = wait_until(lambda: alert(journal, "lost") or publisher.problem)
    assert "may be discarding" in problem


def test_a_broker_that_has_no_mqtt_5_is_spoken_to_in_3():
    def answer(server):
        for _ in range(2):
            with server.accept()[0] as client:
                is_v5 = b"MQTT\x05" in client.recv(1000)
                client.sendall(bytes([0x20, 2, 0, is_v5]))
                client.recv(1000)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, args=[server], daemon=True).start()
        with closing(connect(MqttSettings(host="127.0.0.1", port=server.getsockname()[1]))) as connection:
            assert connection.is_open and not connection.is_v5


def test_a_ca_made_as_mosquittos_manual_says_is_trusted_under_python_3_13s_defaults(tmp_path, monkeypatch):
    def as_in_3_13(default=ssl.create_default_context, **given):
        context = default(**given)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(broker_module.ssl, "create_default_context", as_in_3_13)
    for command in (
        "req -new -x509 -days 1 -extensions v3_ca -nodes -subj /CN=ca -keyout ca.key -out ca.crt",
        "req -new -nodes -subj /CN=localhost -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -days 1 -out server.crt",
    ):
        subprocess.run([needs.program("openssl"), *command.split()], check=True, cwd=tmp_path, capture_output=True)
    port = free_port()
    lines = [f"listener {port} 127.0.0.1", f"certfile {tmp_path}/server.crt", f"keyfile {tmp_path}/server.key"]
    with mosquitto(tmp_path, extra_lines=lines):
        for trusted in ({"ca_file": tmp_path / "ca.crt"}, {"ca_certificate": (tmp_path / "ca.crt").read_text()}):
            assert "over TLS" in check_broker(MqttSettings(host="localhost", port=port, tls=True, **trusted))
