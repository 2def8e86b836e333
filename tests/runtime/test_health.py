"""A knocked camera in the running daemon: from the alert, through the metrics, to accepting its new view."""

from datetime import timedelta

import numpy as np
import pytest

from edgewatch.core.pictures import ArrayPicture
from edgewatch.sources.simulator import CarPark
from edgewatch.sources.simulator.demo import SimulatedSource
from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.novelty import MINUTE, utc

START = utc(2026, 6, 1, 12)
SOURCES = "tests.runtime.test_health:sources"


class KnockedCarPark(CarPark):
    def render(self, time):
        picture, truth = super().render(time)
        left = 0 if time >= START + 5 * MINUTE else 16
        return ArrayPicture(np.ascontiguousarray(picture.bgr((336, 180))[:, left : left + 320])), truth


def sources():
    return {"park": SimulatedSource(KnockedCarPark(), START, lambda time: (timedelta(seconds=15), 0.1))}


def test_a_move_is_alerted_counted_and_accepted(tmp_path):
    camera = {"source": "", "zones": {"bay": [0.25, 0.5, 0.5, 1]}}
    with (
        mosquitto(tmp_path) as broker,
        broker.subscribed() as inbox,
        daemon(tmp_path, {"cameras": {"park": camera}, "mqtt": broker.settings}, sources=SOURCES) as running,
    ):

        def wait_for_metric(value):
            running.wait_for(
                lambda: running.metric("camera_fault", camera="park", fault="moved") == value, "the metric"
            )

        (alert,) = inbox.wait_for("edgewatch/park/alert/fault")
        assert (alert["fault"], alert["shift"]) == ("moved", [16, 0])
        wait_for_metric(1)

        running.api.post("/api/cameras/park/view", json={"how": "realign"}).raise_for_status()
        (cleared,) = inbox.wait_for("edgewatch/park/cleared/fault")
        assert cleared["item"] == alert["item"]
        wait_for_metric(0)
        running.wait_for(lambda: running.api.get("/api/cameras/park/health").json()["faults"][0]["end"], "its end")
        running.wait_for_samples("park", 8)
        corner = running.api.get("/api/cameras/park/status").json()["configured"]["zones"]["bay"][0]
        assert corner == pytest.approx([96, 90], abs=1)
        assert len(inbox.events("edgewatch/park/alert/fault")) == 1
