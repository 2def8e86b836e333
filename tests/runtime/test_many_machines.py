"""Runners, a web app and a Ray cluster around one PostgreSQL and one bucket."""

import json
import os
import sys
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest
from onnx import TensorProto, helper, load, save
from sqlalchemy import select
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.cli.daemon.service import run_daemon
from edgewatch.config import Settings
from edgewatch.core.pictures import ArrayPicture, decode_image
from edgewatch.core.types import Sample
from edgewatch.corpus.opening import open_corpus
from edgewatch.errors import EdgewatchError
from edgewatch.inference.graphs.builder import IMAGE, SCORES
from edgewatch.sources.simulator import CarPark, SimulatedSource
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import TrainingRow
from edgewatch.storage.database.tables.watching import DistanceRow, ItemRow
from tests.support import learning, needs
from tests.support.broker import mosquitto
from tests.support.cable import cable_to
from tests.support.daemon import daemon
from tests.support.learning import CAR, PERSON, add_version, fixed_detector, review
from tests.support.postgres import postgres
from tests.support.processes import free_port, running, wait_until
from tests.support.ray_cluster import ray_cluster
from tests.support.review import api_token
from tests.support.seaweedfs import ACCESS_KEY, SECRET_KEY, seaweedfs

COPY = [sys.executable, "-c", "import shutil, sys; shutil.copytree(*sys.argv[1:], dirs_exist_ok=True)"]


@pytest.fixture(scope="module")
def new_site():
    """A function that gives the settings of an empty database and bucket."""
    with postgres() as new_database, seaweedfs() as new_bucket:
        yield lambda: {"database_url": new_database(), "bucket": new_bucket(), "timezone": "UTC"}


class Wall:
    """A white patch shows on it while the file VISITOR exists."""

    def sample(self, time):
        pixels = np.random.default_rng(0).integers(60, 160, (64, 64, 3), np.uint8)
        if Path(os.environ["VISITOR"]).exists():
            pixels[20:45, 38:46] = 255
        return Sample(time, ArrayPicture(pixels), "wall")


def sources():
    step = timedelta(seconds=0.25)
    return {name: SimulatedSource(Wall(), datetime.now(UTC), lambda time: (step, 0.25)) for name in ("gate", "yard")}


def detector_of_white(folder, **boxes):
    card = fixed_detector(folder, **boxes)
    model = load(folder / "model.onnx")
    model.graph.node[-1].output[0] = "when_white"
    model.graph.node.extend(
        [
            helper.make_node("Constant", [], ["bright"], value_float=220.0),
            helper.make_node("Cast", [IMAGE], ["numbers"], to=TensorProto.FLOAT),
            helper.make_node("ReduceMax", ["numbers"], ["brightest"], keepdims=0),
            helper.make_node("Greater", ["brightest", "bright"], ["is_white"]),
            helper.make_node("Cast", ["is_white"], ["factor"], to=TensorProto.FLOAT),
            helper.make_node("Mul", ["when_white", "factor"], [SCORES]),
        ]
    )
    save(model, folder / "model.onnx")
    return card


@contextmanager
def web_app(folder, site, store):
    (config := folder / "web.yaml").write_text(json.dumps(site | {"data_dir": "web"}))
    port, headers = free_port(), {"Authorization": f"Bearer {api_token(store)}"}
    with (
        running([needs.EDGEWATCH, "web", "--config", config, "--port", port], port=port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api", headers=headers, timeout=60, trust_env=False) as api,
    ):
        api.event_hooks["response"] = [httpx.Response.raise_for_status]
        yield api


def test_two_runners_and_one_web_app_through_an_outage(new_site, tmp_path, monkeypatch):
    site, visitor = new_site(), tmp_path / "visitor"
    monkeypatch.setenv("VISITOR", str(visitor))
    camera = {"source": "", "look_for": ["car"], "detector": str(fixed_detector(tmp_path / "stock", car=PERSON))}
    fixed_detector(tmp_path / "trained", car=CAR)
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store.open(Settings(**site, data_dir=tmp_path / "test"))))
        broker = stack.enter_context(mosquitto(tmp_path))
        inbox = stack.enter_context(broker.subscribed())
        database, bucket = (
            stack.enter_context(cable_to(u)) for u in (site["database_url"], site["bucket"]["endpoint"])
        )
        web = stack.enter_context(web_app(tmp_path, site, store))

        def runner(name, camera_name, ready=True, **more):
            (tmp_path / name).mkdir(exist_ok=True)
            mqtt, training = broker.settings | {"home_assistant": True}, [*COPY, str(tmp_path / "trained"), "{out}"]
            own = {"runner_name": name, "cameras": {camera_name: camera}, "mqtt": mqtt}
            settings = site | own | {"learning": {"command": training, "niceness": 0}} | more
            return daemon(tmp_path / name, settings, sources=f"{__name__}:sources", store=store, ready=ready)

        cabled = {"database_url": database.url, "bucket": site["bucket"] | {"endpoint": bucket.url}}
        south = stack.enter_context(runner("south", "yard"))
        with runner("north", "gate", **cabled) as north:
            # One web app has both, and a third runner cannot have either.
            def runners():
                return [(one["status"]["runner"] or " ").split(" ")[0] for one in web.get("/cameras").json()]

            wait_until(lambda: runners() == ["north", "south"], "both cameras in the web app")
            with pytest.raises(EdgewatchError, match=r"north on .* also has a camera named gate"):
                run_daemon(Settings(**site, data_dir=tmp_path / "third", cameras={"gate": camera}, web={"port": 0}))
            for device in inbox.wait_for("homeassistant/device/#", 2):
                owner = "north" if "gate" in device["device"]["name"] else "south"
                assert device["availability"][0] == {"topic": f"edgewatch/status/{owner}"}

            # South alone retrains its camera, once.
            for day in range(9):
                review(store, days_ago=day)
            for api, prefix in ((web, ""), (north.api, "/api")):
                api.post(f"{prefix}/cameras/yard/training").raise_for_status()

            # A version and a rule that are made elsewhere reach north.
            monkeypatch.setattr(learning, "fixed_detector", detector_of_white)
            version = add_version(store, "gate", "waiting", person=PERSON)
            web.post("/cameras/gate/rules", json={"name": "visitor", "label": "person"})
            web.post("/cameras/gate/versions/1/promote")
            wait_until(lambda: web.get("/cameras/gate/status").json()["status"]["model"] == version.id, "the swap")
            inbox.wait_for_state("edgewatch/gate/rule/visitor", "clear")

            # Without the bucket it alerts, and is still seen to be watching.
            bucket.fault = "closed"
            visitor.touch()
            inbox.wait_for("edgewatch/gate/alert/rule")
            north.wait_for(lambda: "cannot be reached" in north.log, "the bucket to be missed")
            assert web.get("/items", params={"camera": "gate", "reason": "rule"}).json()["items"] == []

            # Nor does a database that has gone silent hold it up.
            database.fault = "silent"
            visitor.unlink()
            inbox.wait_for("edgewatch/gate/cleared/rule")
            north.process.kill()
        inbox.wait_for_state("edgewatch/status/north", "offline")
        assert inbox.payloads("edgewatch/status/south") == [b"online"]

        database.fault = "closed"
        with runner("north", "gate", ready=False, **cabled) as restarted:
            inbox.wait_for_state("edgewatch/status/north", "online")
            restarted.wait_for(lambda: restarted.metric("detector_runs_total", camera="gate"), "the detector")
            visitor.touch()
            alerts = inbox.wait_for("edgewatch/gate/alert/rule", 2)
            assert restarted.api.get("/readyz").status_code == 503

            database.fault = bucket.fault = None
            restarted.wait_for(lambda: restarted.api.get("/readyz").is_success, "north to catch up")
            items = web.get("/items", params={"camera": "gate", "reason": "rule"}).json()["items"]
            assert sorted(item["id"] for item in items) == sorted(alert["item"] for alert in alerts)
            for item in items:
                frame = web.get(f"/items/{item['id']}").json()["frames"][0]
                assert decode_image(web.get(f"/frames/{frame['id']}/image").content)[30, 42].min() > 220
            web.post(f"/items/{items[0]['id']}/verdict", json={"kind": "right"})
            command = web.post("/cameras/gate/capture").json()
            assert wait_until(lambda: web.get(f"/commands/{command['id']}").json()["result"], "north")["item_id"]

        assert inbox.wait_for("edgewatch/yard/model/promoted")[0]["version"] == 1
        south.wait_for(lambda: "with its own model" in south.log, "south to take its new version")
        with store.reading() as session:
            assert [(row.camera, row.crashes) for row in session.scalars(select(TrainingRow))] == [("yard", 0)]
        logs = north.log + restarted.log + south.log
        assert not any(word in logs for word in ("Traceback", ACCESS_KEY, SECRET_KEY))
        assert not any((tmp_path / name / "data" / "files").exists() for name in ("north", "south"))


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster() as address:
        yield address


def record(folder, seed, minutes):
    """A car park, in which a skip is left in the twelfth minute."""
    folder.mkdir(exist_ok=True)
    start, park = datetime(2026, 6, 1 + seed, 11, tzinfo=UTC), CarPark()
    park.add("skip", start + timedelta(minutes=11))
    for sample in park.samples(*(start + timedelta(minutes=m) for m in minutes), timedelta(seconds=30)):
        cv2.imwrite(str(folder / f"{sample.time:%Y%m%dT%H%M%SZ}.jpg"), sample.picture.bgr((320, 180)))


def edgewatch(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def findings(settings):
    with closing(Store.open(settings)) as store, store.reading() as session:
        distances = session.scalars(select(DistanceRow).order_by(DistanceRow.camera, DistanceRow.time))
        items = session.scalars(select(ItemRow).order_by(ItemRow.camera, ItemRow.time))
        return [(row.camera, row.time, row.distance, row.threshold) for row in distances], [
            (i.camera, i.time, i.last_seen, i.reasons, i.novelty, [store.files.get(f.image) for f in i.frames])
            for i in items
        ]


def test_replays_on_ray_find_what_one_machine_finds(new_site, cluster, tmp_path):
    site, cameras = new_site() | {"data_dir": tmp_path / "spread"}, {"gate": 0, "yard": 1}
    (config := tmp_path / "site.yaml").write_text(json.dumps(site, default=str))
    alone = {"data_dir": tmp_path / "alone", "timezone": "UTC"}
    (own_config := tmp_path / "alone.yaml").write_text(json.dumps(alone, default=str))
    replay = ["replay", *(f"{name}={tmp_path / name}" for name in cameras), "--config"]
    # The second round goes on from the references that the first brought back.
    for minutes in ((0, 9), (9, 12)):
        for name, seed in cameras.items():
            record(tmp_path / name, seed, minutes)
        here, there = edgewatch(*replay, own_config), edgewatch(*replay, config, "--ray", cluster)
        assert there.exit_code == 0 and sorted(there.stdout.splitlines()) == sorted(here.stdout.splitlines())
    assert "Replayed 6 samples, and passed over 18" in there.stdout
    distances, items = findings(Settings(**site))
    assert (distances, items) == findings(Settings(**alone))
    assert len(distances) == 48 and {item[0] for item in items} == set(cameras)

    failed = edgewatch("replay", f"lost={tmp_path / 'nowhere'}", "--config", config, "--ray", cluster)
    assert failed.exit_code == 1 and "lost failed" in failed.stderr and "nowhere" in failed.stderr


def test_a_corpus_embedded_on_ray_has_the_same_vectors(cluster, tmp_path):
    record(tmp_path / "images", 0, (0, 9))
    here, there = (
        open_corpus(
            tmp_path / "images", embedder="resnet18", settings=Settings(data_dir=tmp_path / name, inference=how)
        )
        for name, how in (("here", {}), ("there", {"ray_address": cluster}))
    )
    assert here.vectors.shape[0] == 18 and np.array_equal(here.vectors, there.vectors)
    assert "embedder" not in vars(there.network), "this machine never loaded the model"


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["."], "Give one SOURCE with --camera"),
        (["a=.", "b=.", "--camera", "c"], "Give one SOURCE with --camera"),
        (["rtsp://me:hunter2@camera/live?a=b"], "Give one SOURCE with --camera"),
        (["a=.", "a=.."], "named twice"),
        (["a=.", "--ray", "local"], "HOST:PORT"),
        (["a=.", "--ray", "127.0.0.1:1"], "needs `database_url` and `bucket`"),
    ],
)
def test_a_replay_that_cannot_work_says_why(words, why):
    with pytest.raises(EdgewatchError, match=why):
        edgewatch("replay", *words)
