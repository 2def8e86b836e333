import json
import re
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from edgewatch.config import MqttSettings
from edgewatch.core.types import FAULTS
from edgewatch.integrations.home_assistant.device import device_id, device_payload
from edgewatch.integrations.mqtt import Publisher
from edgewatch.integrations.report import CameraReport
from edgewatch.integrations.topics import retained_state
from edgewatch.review.corrections import CorrectionRate
from edgewatch.review.rate import Share
from edgewatch.storage.database.cameras import CameraStatus
from edgewatch.storage.journal.journal import Journal
from tests.support.broker import mosquitto
from tests.support.frigate import publish
from tests.support.home_assistant import devices, states
from tests.support.processes import wait_until

CONFIGS = "homeassistant/device/+/config"
UP = CameraStatus(up=True, faults=[], distance=3, threshold=2, counts={"": {"car": 2}}, rules={"Night": "active"})
YARD = CameraReport("yard/1", UP, look_for=["car"], zones=["bays"], open_items=4)
GATE = replace(YARD, name="gate")
RATE = CorrectionRate(Share(0.125, 0, 1, 8), None, None, {}, 0.5, False)


@pytest.fixture
def broker(tmp_path):
    with mosquitto(tmp_path) as started:
        yield started


@contextmanager
def announcing(folder, broker, home_assistant=True):
    with closing(Journal(folder)) as journal:
        publisher = Publisher(MqttSettings(**broker.settings, home_assistant=home_assistant), journal, "http://pages")

        def describe(*cameras, loading=()):
            publisher.retain({key: text for camera in cameras for key, text in retained_state(camera).items()})
            publisher.discovery.describe({camera.name: camera for camera in cameras} | dict.fromkeys(loading))

        publisher.start()
        try:
            yield describe
        finally:
            publisher.stop(30)


def test_ids_are_valid_and_differ_whatever_the_names():
    names = ["a b", "a_b", "A b", "前门", "后门", "{{ 1 }}"]
    payloads = [device_payload(CameraReport(name, UP, look_for=names, zones=names), "x", "http://p") for name in names]
    ids = [one["unique_id"] for payload in payloads for one in payload["components"].values()]
    assert len(set(ids)) == len(ids) == 6 * (7 + 6 * 7)
    assert all(re.fullmatch(r"[a-z0-9_]+", one) for one in ids)
    assert device_id("site-a", "yard") != device_id("site-b", "yard")


def test_entities_follow_the_camera_and_the_daemon(tmp_path, broker):
    with broker.subscribed() as inbox:

        def shows(expected):
            wait_until(lambda: expected.items() <= states(inbox, "edgewatch yard/1").items(), str(expected))

        with announcing(tmp_path, broker) as describe:
            describe(YARD)
            shows({"Novelty": "1.5", "Car count": "2", "Car count in bays": "unknown", "Open items": "4"})
            shows({"Health": "ok", "Night": "ON", "Correction rate": "unknown", "Alert": "unknown"})
            describe(replace(YARD, rate=RATE))
            shows({"Correction rate": "12.5"})
            for fault in FAULTS:
                describe(replace(YARD, status=CameraStatus(up=False, faults=[fault], rules=UP.rules)))
                shows({"Health": fault.value, "Novelty": "unavailable", "Car count": "unavailable", "Open items": "4"})
            assert len(inbox.payloads(CONFIGS)) == 1
            publish(broker, "homeassistant/status", "online")
            inbox.wait_for(CONFIGS, 2)
        shows({"Health": "unavailable", "Open items": "unavailable"})


def test_what_is_removed_while_stopped_leaves_home_assistant(tmp_path, broker):
    with broker.subscribed() as inbox:
        with announcing(tmp_path, broker) as describe:
            describe(YARD, GATE)
            inbox.wait_for(CONFIGS, 2)
        with announcing(tmp_path, broker) as describe:
            describe(loading=[YARD.name])
            inbox.wait_for_state("edgewatch/gate/snapshot", "")
            assert list(devices(inbox)) == ["edgewatch yard/1"]
            assert "Car count in bays" in states(inbox, "edgewatch yard/1")

            describe(replace(YARD, zones=[]))
            wait_until(lambda: len(inbox.payloads(CONFIGS)) == 6)
            removing, final = (json.loads(payload)["components"] for payload in inbox.payloads(CONFIGS)[-2:])
            assert [one for key, one in removing.items() if key not in final] == [{"platform": "sensor"}]
        with announcing(tmp_path, broker, home_assistant=False) as describe:
            describe(YARD)
            wait_until(lambda: not devices(inbox))
