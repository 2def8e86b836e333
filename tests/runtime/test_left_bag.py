"""A man walks in, puts a bag down and leaves: real footage over RTSP, the stock detector and a real broker."""

import subprocess
from datetime import UTC, datetime, timedelta

import av
import cv2
import numpy as np

from edgewatch.core.geometry import intersections
from tests.support import needs
from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.hall import BAG, SIZE_WH, hall_frames
from tests.support.streams import mediamtx, write_clip

ROAD = [0.85, 0, 1, 0.45]
"""A scooter passes there."""


class InTurn(list):
    """Plays each clip once, and the last again and again."""

    def __iter__(self):
        while True:
            yield self.pop(0) if len(self) > 1 else self[0]


def walk():
    with av.open(needs.footage("clips/left-bag.avi")) as video:
        frames = (frame for number, frame in enumerate(video.decode(video=0)) if number % 3 == 0)
        return [frame.reformat(*SIZE_WH, "bgr24").to_ndarray() for frame in frames if 7 <= frame.time < 24]


def lasting(frames):
    """A short loop would repeat its pictures exactly, as a frozen camera does."""
    rng = np.random.default_rng(0)
    return [cv2.add(image, rng.integers(3, size=image.shape, dtype=np.uint8)) for image in frames * 15]


def is_the_bag(alert):
    return any(intersections(box, BAG).any() and box[3] - box[1] < 60 for box in alert["regions"])


def test_the_man_and_his_bag_are_two_items_that_each_alert_and_the_bag_outlasts_his_verdict(tmp_path):
    empty, with_bag = hall_frames()
    playlist = InTurn([write_clip(tmp_path / "empty.mp4", empty, gop=5)])
    later = [
        write_clip(tmp_path / "walk.mp4", walk(), gop=5),
        write_clip(tmp_path / "bag.mp4", lasting(with_bag), gop=5),
    ]
    (recordings := tmp_path / "recordings").mkdir()
    for number, image in enumerate(empty[::2]):
        time = datetime.now(UTC) - timedelta(minutes=30 - number)
        cv2.imwrite(str(recordings / f"{time:%Y-%m-%dT%H-%M-%S}Z.jpg"), image)
    subprocess.run(
        [needs.EDGEWATCH, "replay", recordings, "--camera", "hall", "--data-dir", tmp_path / "data"], check=True
    )

    with (
        mediamtx(tmp_path) as server,
        server.publish(playlist, loop=False) as url,
        mosquitto(tmp_path) as broker,
        broker.subscribed() as inbox,
    ):
        camera = {"source": url, "interval": 1, "ignore": [ROAD], "rules": [{"name": "Someone", "label": "person"}]}
        with daemon(tmp_path, {"cameras": {"hall": camera}, "mqtt": broker.settings}) as running:
            inbox.wait_for_state("edgewatch/hall/count/person", "0")
            playlist += later
            (man,) = inbox.wait_for("edgewatch/hall/alert/rule")
            inbox.wait_for("edgewatch/hall/cleared/rule")

            def alerts_of_the_bag():
                return [one for one in inbox.events("edgewatch/hall/alert/far") if one["item"] != man["item"]]

            (bag,) = running.wait_for(alerts_of_the_bag, "the bag's alert", 60)
            assert is_the_bag(bag) and bag["change"] == "appeared"
            running.api.post(f"/api/items/{man['item']}/verdict", json={"kind": "nothing"}).raise_for_status()
            running.wait_for_samples("hall", 5)
            (item,) = [item for item in running.items() if {"far", "rule"} & set(item["reasons"])]
            assert (item["id"], item["reasons"], item["ongoing"]) == (bag["item"], ["far"], True)
            assert {alert["item"] for alert in inbox.events("edgewatch/hall/alert/#")} == {man["item"], bag["item"]}
