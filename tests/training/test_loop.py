"""The whole loop on a running daemon, for a car across two bays, which is never far."""

import time
from itertools import groupby

from sqlalchemy import select

from edgewatch.config import load_settings
from edgewatch.core.geometry import iou, to_pixels
from edgewatch.storage.database.tables.watching import DistanceRow
from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.teaching import PARK, SITE, StraddledPark, copy_taught_park, label_truly, live_mistakes, open_items

CLASSES = ["car", "straddling_car"]


class Camera:
    def __init__(self, running, allowance):
        self.running, self.allowance, self.taken = running, allowance, 0

    def take(self, count):
        """Lets the daemon have that many more samples, one by one so that the detector sees each."""
        for _ in range(count):
            self.taken += 1
            self.allowance.write_text(str(self.taken))
            self.running.wait_for(lambda: self.running.metric("samples_total", camera="yard") == self.taken, "a sample")

    def answer(self):
        """The model's id and its confident boxes in a new sample, as the pages get them."""
        api = self.running.api
        self.take(1)
        command = api.post("/api/cameras/yard/capture").json()["id"]
        item_id = self.running.wait_for(lambda: api.get(f"/api/commands/{command}").json()["result"], "it")["item_id"]

        def detected():
            frame = api.get(f"/api/items/{item_id}").json()["frames"][0]
            return frame["model"] and (
                frame["model"],
                {box["label"] for box in frame["detections"] if box["confident"]},
            )

        return self.running.wait_for(detected, "the frame's boxes")

    def wait_for_model(self, version_id):
        def swapped():
            return self.running.api.get("/api/cameras/yard/status").json()["status"]["model"] == version_id

        self.running.wait_for(swapped, "the swap")


def test_a_new_class_is_learnt_promoted_and_rolled_back_with_no_sample_lost(tmp_path_factory, tmp_path, monkeypatch):
    assert "Version 1 is live" in copy_taught_park(tmp_path_factory, tmp_path)
    (allowance := tmp_path / "samples").write_text("0")
    monkeypatch.setenv("SAMPLES", str(allowance))
    scene, later = StraddledPark().scene, StraddledPark.times[-30::5]
    picture, truth = scene.render(later[0])
    straddling = to_pixels(truth.xyxy[truth.labels.index("straddling_car")], picture.size_wh)
    with (
        mosquitto(tmp_path) as broker,
        broker.subscribed() as inbox,
        daemon(
            tmp_path,
            SITE | {"cameras": {"yard": PARK}, "mqtt": broker.settings},
            sources="tests.support.teaching:straddled_park",
        ) as running,
    ):
        api, camera, settings = running.api, Camera(running, allowance), load_settings(running.config)

        def models():
            return api.get("/api/cameras/yard/models").json()

        def mistakes():
            return live_mistakes(running.store, settings, scene, later, CLASSES)

        first, first_mistakes = models()["versions"][0]["id"], mistakes()
        assert all("straddling_car" in wrong for wrong in first_mistakes)
        camera.wait_for_model(first)
        camera.take(18)
        assert running.metric("correction_ratio", camera="yard", reason="all") is None

        def new_items():
            return [item for item in open_items(api) if item["time"] >= StraddledPark.times[18].isoformat()[:13]]

        while len(new_items()) < 9:
            camera.take(3)
            assert camera.taken < 150
        for item in new_items():
            # A passer-by may be far to so young a reference. The car may not.
            for frame in api.get(f"/api/items/{item['id']}").json()["frames"] if "far" in item["reasons"] else []:
                assert not (iou([region["xyxy"] for region in frame["regions"]], straddling) > 0.1).any()
            label_truly(api, scene, item, CLASSES)

        [alert] = inbox.wait_for("edgewatch/yard/alert/drift")
        assert alert["version"] == 1
        running.wait_for(
            lambda: (running.metric("correction_ratio", camera="yard", reason="all") or 0) > 0.5, "the rate's metric"
        )
        before_training, deadline = camera.taken, time.monotonic() + 500
        while api.get("/api/cameras/yard/status").json()["status"]["model"] == first:
            training = api.get("/api/cameras/yard/training").json()
            assert time.monotonic() < deadline
            assert not training["ended_at"] or models()["live"] == 2, models()
            camera.take(1)
            time.sleep(0.1 if training["progress"] > 0.95 else 2)
        assert camera.taken > before_training + 1
        inbox.wait_for("edgewatch/yard/model/promoted")
        inbox.wait_for("edgewatch/yard/cleared/drift")
        second = models()["versions"][0]["id"]
        assert camera.answer() == (second, set(CLASSES))
        assert sum(map(bool, mistakes())) <= 1

        assert api.post("/api/cameras/yard/versions/2/rollback").json()["live"] == 1
        camera.wait_for_model(first)
        # The word detector takes the other class over as soon as it has loaded.
        assert camera.answer() in [(first, {"car"}), (first, set(CLASSES))]
        assert mistakes() == first_mistakes

        def stamps():
            with running.store.reading() as session:
                rows = session.scalars(select(DistanceRow).order_by(DistanceRow.time)).all()
            return len(rows) == camera.taken and rows

        rows = running.wait_for(stamps, "every sample to be stored")
        assert [row.time for row in rows] == StraddledPark.times[: camera.taken]
        assert [model for model, _ in groupby(row.model for row in rows)] == [first, second, first]
