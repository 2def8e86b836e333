"""A name full of characters that mean something elsewhere, from the config to topics, metrics, the API and CSV."""

import csv
import io
from urllib.parse import quote

from edgewatch.config import Settings
from edgewatch.corpus.api import open_corpus
from edgewatch.corpus.export import as_csv
from tests.support.broker import mosquitto
from tests.support.corpus import texture, write_image
from tests.support.daemon import daemon

NAME = '=1+1/../#<b>"a\\'
LEVEL = '=1%2B1%2F..%2F%23<b>"a\\'


def test_a_name_stays_text(tmp_path):
    write_image(tmp_path / "recorder" / "1.jpg", texture(0, (320, 240)))
    camera = {"source": "recorder", "follow": True, "zones": {NAME: [0, 0, 0.5, 0.5]}}
    with (
        mosquitto(tmp_path) as broker,
        broker.subscribed() as inbox,
        daemon(tmp_path, {"cameras": {NAME: camera}, "mqtt": broker.settings}) as running,
    ):
        running.wait_for(lambda: running.metric("samples_total", camera=NAME), "a sample")
        inbox.wait_for_state(f"edgewatch/{LEVEL}/availability", "online")
        running.api.post(f"/api/cameras/{quote(NAME, safe='')}/capture").raise_for_status()
        [item] = running.wait_for(running.items, "the item")
        assert item["camera"] == NAME

    table = open_corpus(camera=NAME, settings=Settings(data_dir=tmp_path / "data")).table
    [row] = csv.DictReader(io.StringIO(as_csv(table).decode()))
    assert row["camera"] == f"'{NAME}"
