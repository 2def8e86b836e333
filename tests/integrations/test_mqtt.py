import subprocess
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest

from edgewatch.config import MqttSettings
from edgewatch.integrations.alerts import event_record
from edgewatch.integrations.broker import BrokerError, connect, hang_up
from edgewatch.integrations.mqtt import Publisher
from edgewatch.integrations.topics import topic
from edgewatch.storage.journal.journal import OUTBOX, Changes, Journal
from tests.support import needs
from tests.support.broker import mosquitto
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


def alert(journal, message):
    journal.commit({"yard": Changes(outbox=[event_record("yard", ("alert", "far"), datetime.now(UTC), message)])})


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
            events = [event for event in inbox.events("site/a/yard/alert/far") if event["message"] != "on time"]
            assert [(event["message"], event["late"]) for event in events] == [("first", True), ("second", True)]
            assert events[0]["id"] != events[1]["id"]
            inbox.wait_for_state("site/a/status", "online")


def test_tls_and_a_login_work_and_each_mistake_is_named(tmp_path):
    certificate, key, tls_port = tmp_path / "certificate.pem", tmp_path / "key.pem", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -days 1"
    subprocess.run([needs.program("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True)
    lines = [f"listener {tls_port} 127.0.0.1", f"certfile {certificate}", f"keyfile {key}"]
    with mosquitto(tmp_path, login=("me", "hunter2"), extra_lines=lines) as broker:
        good = broker.settings | {"host": "localhost", "port": tls_port, "tls": True, "ca_file": certificate}
        hang_up(connect(MqttSettings(**good), "test"))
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
