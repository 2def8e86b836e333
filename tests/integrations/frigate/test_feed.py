import json
from contextlib import contextmanager

import pytest

from edgewatch.config import MqttSettings, Settings
from edgewatch.config.frigate import FrigateSettings
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.camera_state import CameraState
from edgewatch.integrations.frigate.feed import FrigateFeed
from edgewatch.runtime.check import _check_events
from tests.support.broker import mosquitto
from tests.support.frigate import event, frigate_api, publish
from tests.support.processes import wait_until


@pytest.fixture
def broker(tmp_path):
    with mosquitto(tmp_path) as running:
        for topic, payload in [("yard/detect/state", "ON"), ("old/detect/state", "ON"), ("available", "online")]:
            publish(running, f"frigate/{topic}", payload, retain=True)
        yield running


@contextmanager
def listening(broker, **frigate):
    feed = FrigateFeed(MqttSettings(**broker.settings), FrigateSettings(**frigate))
    feed.start()
    try:
        wait_until(lambda: feed.is_online)
        yield feed
    finally:
        feed.stop()


def stats(**fps):
    return json.dumps({"cameras": {name: {"camera_fps": value} for name, value in fps.items()}, "service": {}})


def test_each_way_in_which_frigate_stops_looking_is_a_problem_until_it_ends(broker):
    with listening(broker) as feed:
        for topic, off, on, words in [
            ("yard/enabled/state", "OFF", "ON", "turned off"),
            ("yard/detect/state", "OFF", "ON", "Detection is turned off"),
            ("yard/status/detect", "disabled", "online", "turned off"),
            ("stats", stats(yard=0), stats(yard=5.0), "no pictures"),
            ("available", "stopped", "online", "offline"),
            ("yard/status/detect", "offline", "online", "no pictures"),
        ]:
            publish(broker, f"frigate/{topic}", off)
            assert words in wait_until(lambda: feed.problem("yard"))
            publish(broker, f"frigate/{topic}", on)
            wait_until(lambda: not feed.problem("yard"))


def test_a_name_that_frigate_lacks_is_a_problem_even_if_it_had_it_once(broker):
    with listening(broker) as feed:
        assert feed.problem("Yard") == "Frigate has no camera named Yard. It has old, yard."
        assert feed.problem("old") is None
        publish(broker, "frigate/stats", stats(yard=5.0))
        assert "no camera named old" in wait_until(lambda: feed.problem("old"))


def test_a_stream_that_frigate_keeps_restarting_is_not_watched_in_between():
    camera = CameraState()
    for now, status, is_watched in [(0, "offline", False), (10, "online", True), (30, "offline", False)]:
        camera.hear_status(status, now)
        assert (camera.problem(now) is None) == is_watched
    camera.hear_status("online", 40)
    assert camera.problem(60) and not camera.problem(71)


def test_a_class_is_trusted_once_frigate_is_known_to_report_it(broker):
    with listening(broker, labels="package") as feed:
        silent = [x for x in ("person", "package", "face", "truck", "deer") if feed.why_not_reported("yard", x)]
        assert silent == ["face", "truck", "deer"]
        publish(broker, "frigate/events", event(label="deer"))
        wait_until(lambda: not feed.why_not_reported("yard", "deer"))
    with frigate_api() as api, listening(broker, timeline_url=api.url) as feed:
        api.tracked = {"yard": ["deer", "face"]}
        feed.ask_api()
        assert [x for x in ("person", "face", "deer") if feed.why_not_reported("yard", x)] == ["person", "face"]


def test_check_names_each_camera_and_class_that_would_be_blind(broker):
    camera = {"source": "", "look_for": ["face"], "frigate_events": {"thresholds": {"face": 0.7}}}
    settings = Settings(cameras={"yard": camera, "gate": camera}, mqtt=broker.settings)
    with pytest.raises(EdgewatchError, match=r"yard, gate: .*attribute.* gate: Frigate has no camera named gate"):
        _check_events(settings, settings.mqtt)
