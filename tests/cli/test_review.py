import json
import re
import subprocess

import httpx
import pytest
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.core.types import Reason
from edgewatch.corpus.api import make_map
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import ItemRow
from tests.support import needs
from tests.support.corpus import opened, texture_folder
from tests.support.processes import running
from tests.support.review import add_item, client_of, detection


def queue_list(data_dir, *words):
    return (
        CliRunner().invoke(app, ["queue", "list", "--data-dir", str(data_dir), *words], catch_exceptions=False).stdout
    )


def test_queue_list_gives_all_open_items(tmp_path):
    store = Store(tmp_path)
    assert (queue_list(tmp_path, "--json"), queue_list(tmp_path)) == ("[]\n", "Nothing to review.\n")
    item_id = add_item(store, "[red]yard", reasons=[Reason.FAR, Reason.DOUBT])
    client_of(store).post(f"/api/items/{add_item(store)}/verdict", json={"kind": "normal"})
    times = {"time": "2026-03-02T12:00:00+00:00", "last_seen": "2026-03-02T12:05:00+00:00"}
    expected = {"id": item_id, "camera": "[red]yard", **times, "reasons": ["far", "doubt"], "novelty": 1.5}
    regions = [{"xyxy": [40, 20, 120, 100], "novelty": 1.5}]
    expected |= {"priority": 1.5, "change": None, "title": None, "regions": regions}
    assert json.loads(queue_list(tmp_path, "--json")) == [expected]
    cells = [item_id, "[red]yard", *times.values(), "far,doubt", "1.5", "1.5", "-", "-", "40,20,120,100"]
    assert queue_list(tmp_path).splitlines()[1].split() == cells
    assert queue_list(tmp_path, "--json", "--camera", "yard") == "[]\n"


def test_queue_list_filters_by_weather_day_class_and_change(tmp_path):
    store = Store(tmp_path)
    car = add_item(store, detections=[detection("car", (0, 0, 1, 1))])
    gone, fog = add_item(store, days_ago=1), add_item(store)
    with store.writing() as session:
        session.get(ItemRow, gone).change, session.get(ItemRow, fog).state = "removed", "weather"
    filters = ["--weather", "--class car", "--change removed", "--since 2026-03-02", "--until 2026-03-01"]
    listed = [[row["id"] for row in json.loads(queue_list(tmp_path, "--json", *words.split()))] for words in filters]
    assert listed == [[fog], [car], [gone], [car], [gone]]


def test_a_mistyped_directory_or_camera_is_an_error(tmp_path):
    with pytest.raises(EdgewatchError, match="holds no edgewatch data"):
        queue_list(tmp_path)
    Store(tmp_path)
    with pytest.raises(EdgewatchError, match="no camera named 'yrad'"):
        queue_list(tmp_path, "--camera", "yrad")


def test_web_serves_a_mapped_set_on_loopback_and_prints_a_way_in(tmp_path):
    make_map(opened(texture_folder(tmp_path / "set", ["a.png", "b.png"]), tmp_path), "pca")
    with running(
        [needs.EDGEWATCH, "web", "--data-dir", tmp_path, "--port", 0], stderr=subprocess.PIPE, text=True
    ) as web:
        links = (re.search(r"(http://127\.0\.0\.1:\d+)/#/welcome/(\S+)", line) for line in web.stderr)
        url, secret = next(filter(None, links)).groups()
        answer = httpx.post(f"{url}/api/link", json={"secret": secret}, timeout=60, trust_env=False)
    assert answer.json() == {"name": None}
