"""Detectors in the running daemon: rules, counts, drift, and versions coming and going."""

import subprocess
from datetime import UTC, datetime, timedelta

import numpy as np
from onnx import TensorProto, helper, load, numpy_helper, save
from sqlalchemy import select

from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Sample
from edgewatch.inference.graphs.builder import IMAGE, SCORES
from edgewatch.sources.simulator import SimulatedSource
from edgewatch.storage.database.tables.watching import DistanceRow
from edgewatch.training.versions import roll_back
from tests.support import learning, needs
from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.learning import CAR, PERSON, add_version, fixed_detector, review

STEP = timedelta(seconds=1)


class WhiteWall:
    def sample(self, time):
        return Sample(time, ArrayPicture(np.full((64, 64, 3), 255, np.uint8)), "wall")


def sources():
    return {"yard": SimulatedSource(WhiteWall(), datetime(2026, 3, 2, 12, tzinfo=UTC), lambda time: (STEP, 0.2))}


def detector_that_fails_on_white(folder, **boxes):
    """It indexes a table by the darkest pixel, so it passes its trial on noise."""
    card = fixed_detector(folder, **boxes)
    model = load(folder / "model.onnx")
    scores = model.graph.node[-1]
    scores.output[0] = "table"
    scores.attribute[0].t.CopyFrom(numpy_helper.from_array(np.full((200, 1, 1, 1), 0.9, np.float32)))
    model.graph.node.extend(
        [
            helper.make_node("Cast", [IMAGE], ["numbers"], to=TensorProto.INT32),
            helper.make_node("ReduceMin", ["numbers"], ["darkest"], keepdims=0),
            helper.make_node("Gather", ["table", "darkest"], [SCORES]),
        ]
    )
    save(model, folder / "model.onnx")
    return card


def test_versions_are_swapped_between_samples_and_one_that_fails_is_rolled_back(tmp_path, monkeypatch):
    camera = {
        "source": "",
        "detector": str(fixed_detector(tmp_path / "stock", car=CAR, person=(0, 0, 0.1, 0.1))),
        "look_for": ["car"],
        "rules": [{"name": "gate", "label": "person", "zone": [0.5, 0, 1, 1]}],
    }
    with mosquitto(tmp_path) as broker, broker.subscribed() as inbox:
        settings = {"cameras": {"yard": camera}, "mqtt": broker.settings, "learning": {"command": ["false"]}}
        with daemon(tmp_path, settings, sources=f"{__name__}:sources") as running:
            inbox.wait_for_state("edgewatch/yard/count/car", "1")
            assert b"0" not in inbox.payloads("edgewatch/yard/count/car"), "unknown is never zero"
            assert running.metric("objects", zone="", **{"class": "car"}) == 1
            assert running.metric("correction_ratio") is None

            review(running.store, 14, truth={"car": PERSON}, model="card")
            assert "correction rate" in inbox.wait_for("edgewatch/yard/alert/drift")[0]["message"]
            assert running.metric("correction_ratio", reason="audit") == 1 == running.metric("drifting")

            version = add_version(running.store, car=CAR, person=PERSON)
            (alert,) = inbox.wait_for("edgewatch/yard/alert/rule")
            assert (alert["rule"], alert["label"], alert["regions"]) == ("gate", "person", [[38, 13, 45, 51]])
            assert inbox.wait_for("edgewatch/yard/model/promoted")[0]["version"] == 1
            inbox.wait_for_state("edgewatch/yard/rule/gate", "active")
            metrics = running.api.get("/metrics").text
            subprocess.run([needs.program("promtool"), "check", "metrics"], input=metrics, text=True, check=True)

            monkeypatch.setattr(learning, "fixed_detector", detector_that_fails_on_white)
            add_version(running.store)
            assert "It failed" in inbox.wait_for("edgewatch/yard/model/rolled_back")[0]["message"]
            assert running.metric("model_version") == 1

            with running.store.writing() as session:
                roll_back(session, "yard")
            inbox.wait_for("edgewatch/yard/cleared/rule")
            assert len(inbox.events("edgewatch/yard/alert/rule")) == 1
            running.process.terminate()
            inbox.wait_for_state("edgewatch/yard/count/car", "unavailable")
            running.process.wait(30)
            with running.store.reading() as session:
                rows = list(session.scalars(select(DistanceRow).order_by("time")))
    assert rows[-1].time - rows[0].time == (len(rows) - 1) * STEP, "no sample is lost"
    assert (rows[-1].model, {row.model for row in rows} - {None}) == ("card", {"card", version.id})
