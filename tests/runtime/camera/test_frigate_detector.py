import time
from contextlib import closing

import numpy as np
import pytest

from edgewatch.config import Settings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.feed import FrigateFeed
from edgewatch.runtime.camera.frigate_detector import FrigateDetector, FrigateModel
from edgewatch.storage.database.store import Store
from edgewatch.training.versions import load_live_detector
from tests.support.broker import mosquitto
from tests.support.frigate import event, publish
from tests.support.learning import add_version
from tests.support.processes import wait_until

YARD = {
    "source": "",
    "crop": [0, 0, 0.5, 1],
    "look_for": ["person", "car", "fox"],
    "frigate_events": {"thresholds": {"person": 0.7, "car": 0.7, "dog": 0.7}},
}


def test_events_need_a_broker():
    with pytest.raises(EdgewatchError, match="needs an `mqtt` section"):
        Settings(cameras={"yard": YARD})


def test_a_taught_model_takes_over_its_classes_and_frigate_keeps_the_rest(tmp_path, monkeypatch):
    with mosquitto(tmp_path) as broker, closing(Store(tmp_path)) as store:
        settings = Settings(cameras={"yard": YARD}, mqtt=broker.settings, frigate={"topic_prefix": "home/nvr"})
        camera, feed = settings.cameras["yard"], FrigateFeed(settings.mqtt, settings.frigate)
        feed.start()
        publish(broker, "home/nvr/available", "online", retain=True)
        wait_until(lambda: not feed.problem("yard"))
        boxes = [("person", 0), ("person", 300), ("car", 100), ("dog", 150)]
        for label, left in boxes:
            publish(broker, "home/nvr/events", event(id=f"{left}", label=label, box=(left, 0, left + 40, 100)))
        wait_until(lambda: len(feed.sightings("yard", utc_now().timestamp())) == len(boxes))

        def lefts():
            stock = FrigateModel(tuple(camera.frigate_events.thresholds))
            model = FrigateDetector(
                load_live_detector(store, settings, "yard", camera, stock=stock), camera, feed, "yard"
            )
            found = model.detect_sample(Sample(utc_now(), ArrayPicture(np.zeros((200, 400, 3), np.uint8)), ""))
            return sorted(zip(found.labels, found.xyxy[:, 0].astype(float).round(2).tolist(), strict=True))

        assert lefts() == [("car", 0.25), ("person", 0)]
        sample = Sample(utc_now(), ArrayPicture(np.zeros((200, 400, 3), np.uint8)), "")
        worded = camera.model_copy(update={"look_for": ["People"]})
        found = FrigateDetector(FrigateModel(("person",)), worded, feed, "yard").detect_sample(sample)
        assert (found.labels, found.track_ids) == (["People"], ("0",))
        add_version(store, car=(0.8, 0.5, 1, 1), fox=(0.2, 0.6, 0.4, 1))
        assert lefts() == [("car", 0.4), ("fox", 0.1), ("person", 0)]

        real = time.time
        for step in (-3600, 3600, -real()):
            monkeypatch.setattr(time, "time", lambda step=step: real() + step)
            assert lefts() == [("car", 0.4), ("fox", 0.1), ("person", 0)]
        feed.stop()
